"""Times written as something else than a moment: spans, fiscal periods, and short years."""

import numpy as np
import pandas as pd

from lagwise.data.frequency import DAY, share_filled, ticks

_SPAN = r"^(.*?\d.*?)(?:\s+(?:-|to|bis|au)\s+|\s*[–—]\s*)(.*\d.*)$"
_ISO_INTERVAL = r"^(\d{4}-\d\d-\d\d[^/]*)/(\d{4}-.*)$"
_CLOCK_SPAN = r"^(.*\d:\d\d)-(\d\d?:\d\d)$"
_MOST_OFFSETS = 4  # more endings such as -01:00 than this are no UTC offsets
_TWO_YEARS = r"(?i)^(?:FY ?)?(\d{4}) ?[-/–] ?(\d\d|\d{4})$"
_YEARS_AHEAD = 15  # that a file's dates may run
_SECOND = 1_000_000


def span_starts(text: pd.Series) -> pd.Series:
    """The start of each span such as `01.01.2024 00:00 - 01.01.2024 01:00`."""
    for pattern in (_SPAN, _ISO_INTERVAL, _CLOCK_SPAN):
        if not text.head(20).str.match(pattern).any():
            continue
        start, end = (part for _, part in text.str.extract(pattern).items())
        date_and_time = (end.str.contains(":") & ~start.str.contains(":")).any()
        if not date_and_time and (pattern != _CLOCK_SPAN or end.nunique() > _MOST_OFFSETS):
            return start.fillna(text)
    return text


def fiscal_years(text: pd.Series, yearly: bool) -> pd.Series | None:
    """Years such as `2019-20` or `FY2019`, as the first day of the year that they name first."""
    if text.str.fullmatch(r"(?i)FY ?\d{4}").all():
        return text.str[-4:] + "-01-01"
    if not text.str.match(_TWO_YEARS).all():
        return None
    first, second = (part for _, part in text.str.extract(_TWO_YEARS).items())
    follows = ((first.astype(int) + 1) % 100 == second.astype(int) % 100).all()
    one_month = len(text) == 1 and 1 <= int(second.iloc[0]) <= 12 and not yearly
    return first + "-01-01" if follows and not one_month else None


def in_century(times: pd.Series) -> pd.Series:
    """Dates whose years had two digits, as one unbroken run that does not lie far ahead."""
    century = pd.DateOffset(years=100)
    times = times.mask(times.dt.year > pd.Timestamp.now().year + _YEARS_AHEAD, times - century)
    years = np.unique(times.dt.year.dropna())
    gaps = np.diff(years)
    if len(gaps) and gaps.max() > years[0] + 100 - years[-1]:
        return times.mask(times.dt.year > years[gaps.argmax()], times - century)
    return times


def lacks_year(text: pd.Series, times: pd.Series) -> bool:
    """Whether the likes of `Jan-05`, read as months in `times`, are days at least as likely."""
    if len(text) < 3 or times.hasnans or not text.str.fullmatch(r"[^\d]+[-/ ]\d\d").all():
        return False
    parts = {"year": 2000, "month": times.dt.month, "day": times.dt.year % 100}
    days = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    if days.hasnans:
        return False
    as_days, as_months = (share_filled(pd.DatetimeIndex(own)) for own in (days, times))
    stays_in_month = (times.dt.month.diff() == 0).mean() > 0.5
    return as_days >= as_months or (as_months < 0.95 and bool(stays_in_month))


def are_retail_periods(times: pd.DatetimeIndex) -> bool:
    """Whether these are twelve periods a year of whole weeks, as in a 4-4-5 calendar."""
    weeks = np.diff(np.unique(ticks(times))) / (7 * DAY)
    if len(weeks) < 5 or (weeks != weeks.round()).any() or weeks.min() < 4:
        return False
    return bool(np.mean(weeks <= 6) > 0.9 and 0.2 <= np.mean(weeks == 5) <= 0.5)


def nearest_months(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The nearest turn of the month. Retail weeks end on a Friday or Saturday."""
    starts = (times + pd.Timedelta(days=15)).to_period("M").to_timestamp().as_unit("us")
    return starts - pd.Timedelta(days=int(times[0].dayofweek in (4, 5)))


def without_drift(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Times that a spreadsheet's sums left just off the minute or second, put back on it."""
    counts = ticks(times)
    for unit, slack in ((60 * _SECOND, _SECOND), (_SECOND, _SECOND // 50)):
        drift = (counts + unit // 2) % unit - unit // 2
        if np.ptp(drift) and np.abs(drift).max() <= slack:
            gaps = np.diff(np.unique(counts - drift))
            if len(gaps) > 1:
                return times - drift.astype("timedelta64[us]")
    return times
