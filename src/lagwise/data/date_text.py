"""Dates written as text: their many spellings, and the order of day and month."""

import warnings

import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.data import periods
from lagwise.data.frequency import share_filled
from lagwise.data.months import in_english
from lagwise.data.table import Table

THREE_NUMBERS = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?:,? +|T|$)(.*)"
ORDERS = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}  # where year, month and day are
OFFSET = r"(?i)(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)$"
RESPELLINGS = {
    r"(?i)^(\d{4})[-/ ]?Q([1-4])$": lambda m: f"{m[1]}-{3 * int(m[2]) - 2:02}-01",
    r"(?i)^Q([1-4])[-/ ]?(\d{4})$": lambda m: f"{m[2]}-{3 * int(m[1]) - 2:02}-01",
    r"(?i)^(\d{4})(?:[-/.]|[- ]?M)(\d{1,2})$": r"\1-\2-01",
    r"^(\d{1,2})[-/.](\d{4})$": r"\2-\1-01",
    r"(?i)^([a-z]{3,9})[-/ ]'?(\d\d)$": lambda m: f"1 {m[1]} {_full_year(m[2])}",
    r"(?i)^(\d{1,2})[-/ ]([a-z]{3,9})[-/ ](\d\d)\b": lambda m: f"{m[1]} {m[2]} {_full_year(m[3])}",
    r"^(\d{4})年(\d{1,2})月(\d{1,2})日": r"\1-\2-\3",
}


def _full_year(year: str) -> str:
    return year if len(year) == 4 else ("20" if year < "69" else "19") + year.zfill(2)


def respell(text: pd.Series) -> pd.Series:
    if text.str.match(r"\d{4}-\d\d-\d\d").all():
        return text
    text = in_english(text)
    for pattern, spelling in RESPELLINGS.items():
        text = text.str.replace(pattern, spelling, regex=True)
    return text


def without_offset(text: pd.Series) -> pd.Series:
    return text.str.replace(OFFSET, r"\1", regex=True)


def parse_times(text: pd.Series) -> pd.Series:
    """Times as written, NaT where unreadable. The order of day and month must be settled."""
    text = without_offset(text)
    midnight = text.str.contains(r"[ T]24:00(?::00)?$").to_numpy(dtype=bool)
    text = text.str.replace(r"[ T]24:00(:00)?$", "", regex=True)
    # Without a full year, the parsers would take the missing parts from today's date.
    text = text.where(text.str.contains(r"\d{4}\D+\d|[\da-zA-Z]\D+\d{4}|^\d{8}T"), "")
    weekly = text.str.fullmatch(r"(?i)\d{4}[- ]?W\d\d?").to_numpy(dtype=bool)
    weeks = text[weekly].str.replace(r"[- ]?[wW]", " ", regex=True) + " 1"
    times = _to_times(text.mask(weekly, ""), "ISO8601")
    times[weekly] = _to_times(weeks, "%G %V %u").to_numpy()
    rest = (times.isna() & (text != "")).to_numpy(dtype=bool) & ~weekly
    rest &= ~text.str.match(r"\d{4}-(1[3-9]|[2-9]\d)-").to_numpy(dtype=bool)
    times[rest] = _to_times(text[rest], "mixed").to_numpy()
    return times + midnight.astype("timedelta64[D]")


def _to_times(text: pd.Series, pattern: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format=pattern, errors="coerce", utc=True)
    return times.dt.tz_localize(None).dt.as_unit("us").where(times.dt.year >= 1000)


def settle_order(
    table: Table, name: str, codes: Ints, text: pd.Series, order: str | None
) -> tuple[pd.Series, str | None]:
    """Rewrite the likes of 01/02/2024 with the year first, in the one order that fits all.

    That order is returned too, unless another gives the same dates.
    """
    open_ = text.str.match(THREE_NUMBERS).to_numpy(dtype=bool)
    if not open_.any():
        return text, None
    parts = text[open_].str.extract(THREE_NUMBERS)
    orders = [order] if order else ["dmy", "mdy"]
    if not order and (parts[2].str.len() == 2).all() and not text.str.contains(r"^\d+\.").any():
        orders.append("ymd")
    readings = {key: _year_first(parts, key) for key in orders}
    days = {key: _to_times(dates, "%Y-%m-%d") for key, dates in readings.items()}
    if (parts[2].str.len() == 2).all():
        days = {key: periods.in_century(dates) for key, dates in days.items()}
    fewest = min(dates.isna().sum() for dates in days.values())
    days = {key: dates for key, dates in days.items() if dates.isna().sum() == fewest}
    best = next(iter(days)) if fewest else _most_regular(days, text[open_].iloc[0])
    if best is None:
        remedy = f"Set data.date_order to {' or '.join(days)} (d is day, m month, y year)."
        raise table.fault(name, open_[codes], "has dates that read two ways", remedy)
    settled = (readings[best] + " " + parts[3]).str.strip().where(days[best].notna(), "")
    alone = sum(dates.equals(days[best]) for dates in days.values()) == 1
    return text.mask(open_, settled), best if alone else None


def _year_first(parts: pd.DataFrame, order: str) -> pd.Series:
    year, month, day = (parts[place] for place in ORDERS[order])
    return year.map(_full_year) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2)


def _most_regular(days: dict[str, pd.Series], example: str) -> str | None:
    """The reading that gives an even grid where the others do not."""
    filled = {key: share_filled(pd.DatetimeIndex(dates)) for key, dates in days.items()}
    # Slashes with a short year first are rare, so that reading must be clearly the better one.
    others = [share for key, share in filled.items() if key != "ymd"]
    if "/" in example and others and filled.get("ymd", 1) < max(others) + 0.01:
        filled.pop("ymd", None)
    best = max(filled, key=lambda key: filled[key])
    baselines = [filled[key] for key in filled if not days[key].equals(days[best])]
    clear = all(filled[best] == 1 > share or filled[best] > 2 * share for share in baselines)
    return best if clear else None
