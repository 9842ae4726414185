"""Time columns as stamps. Only a column's different values are parsed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from lagwise.core.arrays import Bools, Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import folded
from lagwise.core.settings.data import DataSettings
from lagwise.core.words import DAY
from lagwise.data import periods, weeks
from lagwise.data.cells import as_text, distinct
from lagwise.data.date_text import THREE_NUMBERS, parse_times, respell, settle_order, without_offset
from lagwise.data.table import Table

# Integers that are dates: their pattern, and the same in a spelling that is read as one.
COMPACT = {
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)": r"\1-\2-\3",
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)([0-2]\d)": r"\1-\2-\3 \4:00",
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)([0-2]\d)(\d\d)(\d\d)?": r"\1-\2-\3T\4:\5",
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])": r"\1-\2-01",
    r"((?:19|20)\d\d)(0[1-9]|[1-4]\d|5[0-3])": r"\1-W\2",
}
EXCEL_DAY = r"[345]\d{4}([.,]\d+)?"  # 1982 to 2064, in a date column that lost its format
REMEDY = (
    "Each needs its year. Correct or remove those rows, or give the pattern, as in "
    "data.date_format=%d.%m.%Y (or excel, for day numbers)."
)


@dataclass(frozen=True, eq=False)
class Stamps:
    """Row i is at `written[codes[i]]`: integers, or dates and times with no zone."""

    codes: Ints
    written: pd.Index
    instants: pd.DatetimeIndex | None = None  # the same with a zone, if the column has offsets
    order: str | None = None  # of day, month and year, if the column had to show it
    retail: bool = False  # whether periods of whole weeks were named after their months

    def keep(self, rows: Bools) -> "Stamps":
        codes, used = pd.factorize(self.codes[rows])
        instants = None if self.instants is None else self.instants[used]
        return Stamps(codes, self.written[used], instants, self.order, self.retail)


def read_stamps(table: Table, names: tuple[str, ...], settings: DataSettings) -> Stamps:
    stamps = _read_parts(table, names, settings)
    if not isinstance(stamps.written, pd.DatetimeIndex) or settings.layout == "events":
        return stamps
    if stamps.instants is not None:
        return stamps
    written = periods.without_drift(stamps.written)
    stamps = replace(stamps, written=written)
    if settings.date_format == "retail" or periods.are_retail_periods(written):
        return _as_months(table, names[0], stamps)
    return stamps


def _as_months(table: Table, name: str, stamps: Stamps) -> Stamps:
    months = periods.nearest_months(stamps.written)
    if months.nunique() < stamps.written.nunique():
        raise table.fault(
            name,
            months.duplicated(keep=False)[stamps.codes],
            "has periods of four and five weeks that do not each lie in a month of their own",
            "Number them 1 to 12 in a column, and set data.time=[year,period].",
        )
    table.note(
        f"The periods of four and five weeks in {table.name} are twelve a year. Each is dated by "
        f"the nearest turn of the month, so {stamps.written[-1]:%Y-%m-%d} is {months[-1]:%Y-%m-%d}."
    )
    return replace(stamps, written=months, retail=True)


def _read_parts(table: Table, names: tuple[str, ...], settings: DataSettings) -> Stamps:
    if len(names) == 1:
        return _read_column(table, names[0], settings)
    if as_text(table.column(names[0]).head(20)).str.fullmatch(r"\d{4}").all():
        return _read_calendar_parts(table, names, settings)
    if len(names) > 3:
        raise LagwiseError("data.time takes [date,hour,minute] or [year,month,day,hour,minute].")
    return _add_time_of_day(table, _read_column(table, names[0], settings), names[1:])


def holds_dates(cells: pd.Series, settings: DataSettings) -> bool:
    """Whether a column's first cells are mostly dates. Plain numbers are not."""
    if is_datetime64_any_dtype(cells) or isinstance(cells.dtype, pd.PeriodDtype):
        return True
    text = as_text(cells.head(200)).drop_duplicates().head(12)
    if settings.date_format and "%" in settings.date_format:
        return bool(_by_pattern(text, settings.date_format).notna().mean() > 0.5)
    if len(text) and periods.fiscal_years(text, yearly=True) is not None:
        return True
    text = periods.span_starts(text)
    text = text[~text.str.fullmatch(r"[-+]?[\d,]*\.?\d*")]
    dated = text.str.match(THREE_NUMBERS)
    return len(text) > 0 and bool((dated | parse_times(respell(text)).notna()).mean() > 0.5)


def _read_column(table: Table, name: str, settings: DataSettings) -> Stamps:
    codes, values = distinct(table.column(name))
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if not is_datetime64_any_dtype(values):
        return _read_text(table, name, codes, as_text(values), settings)
    times = pd.DatetimeIndex(values).as_unit("us")
    _require(table, name, times.notna()[codes])
    return Stamps(codes, times.tz_localize(None), times if times.tz else None)


def _require(table: Table, name: str, readable: Bools) -> None:
    if not readable.all():
        raise table.fault(name, ~readable, "has cells that are not times", REMEDY)


def _read_text(
    table: Table, name: str, codes: Ints, text: pd.Series, settings: DataSettings
) -> Stamps:
    pattern = (
        None if settings.date_format in ("retail", *weeks.NUMBERINGS) else settings.date_format
    )
    if pattern and pattern not in ("excel", "unix", "integer"):
        times = pd.DatetimeIndex(_by_pattern(text, pattern)).as_unit("us")
        _require(table, name, times.notna()[codes])
        return Stamps(codes, times.tz_localize(None), times if times.tz else None)
    whole = text.str.fullmatch(r"-?\d{1,18}(\.0*)?").to_numpy(dtype=bool)
    if not pattern and "dat" in folded(name) and text.str.fullmatch(EXCEL_DAY).all():
        pattern = "excel"
    if pattern in ("excel", "unix"):
        return _from_epoch(table, name, codes, text, pattern)
    if pattern or whole.mean() > 0.5:
        _require(table, name, whole[codes])
        text = text.str.replace(r"\.0*$", "", regex=True)
        dates = None if pattern else _expand_compact(text)
        if dates is None and not pattern and text.str.fullmatch(r"1\d{9}(000)?").all():
            return _from_epoch(table, name, codes, text, "unix")
        if dates is None:
            return Stamps(codes, pd.Index(text.to_numpy(dtype=np.int64)))
        text = dates
    years = periods.fiscal_years(text, "Y" in (settings.freq or "").split("-")[0].upper())
    if years is not None:
        table.note(
            f"Fiscal years are dated by their first number: {text.iloc[-1]} is {years.iloc[-1]}."
        )
    return _read_dates(
        table, name, codes, periods.span_starts(text) if years is None else years, settings
    )


def _by_pattern(text: pd.Series, pattern: str) -> pd.Series:
    if (starts := periods.span_starts(text)) is not text:
        pattern = (
            periods.span_starts(pd.Series([pattern.replace("%", "%0")])).iloc[0].replace("%0", "%")
        )
    try:
        times = pd.to_datetime(starts, format=pattern, errors="coerce", utc="%z" in pattern)
    except Exception as error:  # a repeated directive raises the regex module's own error
        raise LagwiseError(f"data.date_format={pattern!r} is not a pattern: {error}.") from error
    return periods.in_century(times) if "%y" in pattern else times


def _expand_compact(text: pd.Series) -> pd.Series | None:
    for pattern, spelling in COMPACT.items():
        if text.str.fullmatch(pattern).mean() > 0.9:
            seconds = (":" + text.str[12:]).where(text.str.len() == 14, "")
            return text.str.replace(f"^{pattern}$", spelling, regex=True) + seconds
    return None


def _from_epoch(table: Table, name: str, codes: Ints, text: pd.Series, kind: str) -> Stamps:
    count = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype("float64").to_numpy()
    if kind == "excel":
        seconds = np.round((count - 25_569) * DAY)  # Excel's day number of 1970-01-01
    else:
        seconds = np.where(count > 1e11, count / 1000, count)
    _require(table, name, (np.abs(seconds) < 9e9)[codes])
    times = pd.DatetimeIndex(np.round(seconds * 1e6).astype("int64").astype("datetime64[us]"))
    return Stamps(codes, times, times.tz_localize("UTC") if kind == "unix" else None)


def _read_dates(
    table: Table, name: str, codes: Ints, text: pd.Series, settings: DataSettings
) -> Stamps:
    text = weeks.from_weeknum(text) if settings.date_format == "weeknum" else text
    weeks.check_week_53(table, name, codes, text)
    cells, short = text, not text.str.contains(r"\d{4}").any()
    text, order = settle_order(table, name, codes, respell(text), settings.date_order)
    times = periods.in_century(parse_times(text)) if short else parse_times(text)
    monthly = (settings.freq or "D").lstrip("0123456789").upper().startswith(("M", "Q", "Y"))
    if short and not monthly and periods.lacks_year(cells, times):
        remedy = "Add the year. If they are months and years, set data.freq=MS, QS or YS."
        raise table.fault(name, codes >= 0, "has dates with no year, it seems", remedy)
    written = pd.DatetimeIndex(times)
    _require(table, name, written.notna()[codes])
    zoned = (without_offset(text) != text).to_numpy(dtype=bool)
    if not zoned.any():
        return Stamps(codes, written, order=order)
    if not zoned.all():
        odd = zoned if zoned.mean() < 0.5 else ~zoned
        what = "mixes times with and without a UTC offset"
        raise table.fault(name, odd[codes], what, "Write them all in one way.")
    parts = text.str.extract(r"([+-])(\d\d):?(\d\d)?$")
    minutes = parts[1].fillna("0").astype(int) * 60 + parts[2].fillna("0").astype(int)
    minutes = np.where(parts[0].fillna("+") == "-", -minutes, minutes)
    _require(table, name, (np.abs(minutes) < 24 * 60)[codes])
    instants = (written - minutes.astype("timedelta64[m]")).tz_localize("UTC")
    if minutes[0] and np.ptp(minutes) == 0:
        hours, rest = divmod(abs(int(minutes[0])), 60)
        instants = instants.tz_convert(f"{'+' if minutes[0] > 0 else '-'}{hours:02}:{rest:02}")
    return Stamps(codes, written, instants, order)


def _read_calendar_parts(table: Table, names: tuple[str, ...], settings: DataSettings) -> Stamps:
    """Year, then month, quarter or week, then day, hour and minute."""
    year, period, *rest = (as_text(table.column(name)) for name in names[:3])
    kind = folded(names[1])
    letter = "Q" if kind.startswith("q") else "W" if kind.startswith(("w", "isow", "iso_w")) else ""
    if letter:
        text = year + letter + period.str.lstrip("QqWw")
    else:
        text = year + "-" + period + "-" + (rest[0] if rest else "1")
    if len(names) > (2 if letter else 5):
        raise LagwiseError("data.time takes [year,week] or [year,month,day,hour,minute].")
    codes, values = distinct(text)
    stamps = _read_dates(table, names[1], codes, as_text(values), settings)
    return _add_time_of_day(table, stamps, names[3:])


def _add_time_of_day(table: Table, stamps: Stamps, names: tuple[str, ...]) -> Stamps:
    if not isinstance(stamps.written, pd.DatetimeIndex):
        raise LagwiseError("With several columns in data.time, the first holds the date or year.")
    for name, unit, most in zip(names, (3600, 60), (24, 59), strict=False):
        codes, values = distinct(table.column(name))
        seconds = _seconds(
            as_text(values).str.replace(r"(:\d\d) ?[-–] ?\d\d?:\d\d$", r"\1", regex=True),
            unit,
            most,
        )
        if np.isnan(seconds).any():
            remedy = f"Write them as 0 to {most}, or like 17:30."
            raise table.fault(name, np.isnan(seconds)[codes], "has unreadable times of day", remedy)
        times = stamps.written[stamps.codes] + seconds.astype("timedelta64[s]")[codes]
        codes, written = pd.factorize(times)
        stamps = replace(stamps, codes=codes, written=written, instants=None)
    return stamps


def _seconds(text: pd.Series, unit: int, most: int) -> np.ndarray:
    count = pd.to_numeric(text, errors="coerce").astype("float64")
    clock = parse_times("2000-01-01 " + text.str.replace("0 days ", "")) - pd.Timestamp(
        "2000-01-01"
    )
    spelled = clock.dt.total_seconds().where(count.isna() & (text != ""))
    return np.asarray((count.where(count.between(0, most)) * unit).fillna(spelled))
