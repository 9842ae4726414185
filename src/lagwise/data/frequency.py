"""The step between stamps: inferred from them, or named by the user."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from lagwise.core.arrays import Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.words import MONTHS, WEEKDAYS

DAY = 86_400_000_000  # stamps are counted in microseconds
UNITS = {
    "s": ("s", "sec", "second", "seconds"),
    "min": ("t", "min", "minute", "minutes"),
    "h": ("h", "hour", "hours", "hourly"),
    "D": ("d", "day", "days", "daily"),
    "B": ("b",),
    "W": ("w", "week", "weeks", "weekly"),
    "MS": ("m", "month", "months", "monthly"),
    "QS": ("q", "quarter", "quarters", "quarterly"),
    "YS": ("y", "a", "year", "years", "yearly", "annual"),
}
ALIASES = {alias: unit for unit, aliases in UNITS.items() for alias in aliases}


def ticks(times: pd.Index) -> Ints:
    return np.asarray(times.as_unit("us").asi8 if isinstance(times, pd.DatetimeIndex) else times)


def step_ticks(freq: str | int) -> float:
    """The mean length of a step."""
    if isinstance(freq, int):
        return freq
    return (Clock("2001-01-01", freq).step_seconds or 0) * 1e6


def parse_freq(text: str, found: str | int | None) -> str | int:
    """`data.freq` as pandas spells it. `found` is the data's own step."""
    has = f" The data's own step is {found}." if found else ""
    if isinstance(found, int):
        if not text.isdecimal() or not 0 < int(text) < 2**62:
            raise LagwiseError(f"data.freq={text}, but the time column holds integers.{has}")
        return int(text)
    if re.fullmatch(r"\d+ ?m", text):
        count = text.rstrip(" m")
        raise LagwiseError(
            f"data.freq={text} could be minutes or months: write {count}min or {count}MS.{has}"
        )
    count, unit = re.findall(r"(?s)(\d*) ?(.*)", text.strip())[0]
    try:
        with warnings.catch_warnings(action="ignore"):
            offset = to_offset(count + ALIASES.get(unit.lower(), unit))
        # Business hours leave holes in the day that a regular grid cannot have.
        regular = not isinstance(offset, pd.offsets.BusinessHour)
        if regular and offset.n > 0 and step_ticks(offset.freqstr) >= 1:
            return str(offset.freqstr)
    except (ValueError, OverflowError, NotImplementedError):
        pass
    raise LagwiseError(
        f"data.freq={text} is not a usable frequency. Try 15min, h, D, B, W, MS, QS or YS.{has}"
    )


def usual_gap(gaps: Ints) -> int:
    """The shortest gap that is common: longer ones are missing rows, rare ones are faults."""
    lengths, counts = np.unique(gaps, return_counts=True)
    return int(lengths[counts >= counts.max() / 4][0])


def infer_freq(times: pd.Index, gaps: Ints) -> str | int:
    """`times` are sorted and different; `gaps` lie between neighbours within a series."""
    gap = usual_gap(gaps)
    if not isinstance(times, pd.DatetimeIndex):
        return gap
    if gap >= 28 * DAY and not (gap % (7 * DAY) == 0 and _mostly(gaps % gap == 0)):
        return _monthly(times, usual_gap(np.round(gaps / (30.44 * DAY)).astype(int)))
    if 13 * DAY <= gap <= 17 * DAY and len(times) > 4:
        if times.day.isin([1, 15]).all():
            return "SMS-15"
        if ((times.day == 15) | times.is_month_end).all():
            return "SME-15"
    if gap % (7 * DAY) == 0:
        weekday = WEEKDAYS[np.bincount(times.dayofweek).argmax()].upper()
        return str(to_offset(f"{gap // (7 * DAY)}W-{weekday}").freqstr)
    if gap == DAY and times.dayofweek.max() < 5 and (times[-1] - times[0]).days > 7:
        return "B"
    if gap % DAY == 0:
        return str(to_offset(f"{gap // DAY}D").freqstr)
    return str(to_offset(pd.Timedelta(microseconds=gap)).freqstr)


def _mostly(flags: np.ndarray) -> bool:
    return bool(np.mean(flags) > 0.9)


def _monthly(times: pd.DatetimeIndex, months: int) -> str:
    business, edge = "", "E" if np.median(times.day) > 28 else "S"
    if _mostly(times.is_month_end):
        edge = "E"
    elif times.day.nunique() > 1 and not _mostly(times.is_month_start):
        sample = times[:120]
        if all(map(pd.offsets.BMonthEnd().is_on_offset, sample)):
            business, edge = "B", "E"
        elif all(map(pd.offsets.BMonthBegin().is_on_offset, sample)):
            business, edge = "B", "S"
    month = int(np.bincount(times.month).argmax()) - 1
    if months % 12 == 0:
        name = f"{months // 12}{business}Y{edge}-{MONTHS[month].upper()}"
    elif months == 3:
        name = f"{business}Q{edge}-{MONTHS[month % 3 + (9 if edge == 'E' else 0)].upper()}"
    else:
        name = f"{months}{business}M{edge}"
    return str(to_offset(name).freqstr)


def share_filled(times: pd.DatetimeIndex) -> float:
    """How much of their own grid these dates fill, to two places."""
    times = times.unique().sort_values()
    if len(times) < 2:
        return 1.0
    step = step_ticks(infer_freq(times, np.diff(ticks(times))))
    steps = round(np.ptp(ticks(times)) / step) + 1
    return round(min(len(times) / steps, steps / len(times)), 2)
