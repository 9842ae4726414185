"""A time that the user typed in a setting, compared with the data's times."""

import re

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.errors import LagwiseError


def compare_times(times: pd.Index, text: str, key: str) -> Ints:
    """For each time, -1 if it is before `text`, 0 if within it and 1 if after it.

    A day, month, quarter or year counts in full, and a time of day is an instant. A time with no
    UTC offset is local. `key` names the setting in errors.
    """
    try:
        comparable, first, last = _span(times, text.strip())
    except (ValueError, OverflowError):
        raise LagwiseError(
            f"{key}={text} is not a time like the data's. Write it like {times[-1]}."
        ) from None
    return np.asarray(comparable > last, dtype=np.int64) - np.asarray(comparable < first)


def _span(times: pd.Index, text: str) -> tuple[pd.Index, pd.Timestamp | int, pd.Timestamp | int]:
    if not isinstance(times, pd.DatetimeIndex):
        return times, int(text), int(text)
    if not re.search(r"\d{4}", text) or _reads_two_ways(text):
        raise ValueError(text)
    instant = pd.Timestamp(text)
    if instant.tz and times.tz:
        return times, instant, instant
    if ":" in text:
        return times.tz_localize(None), instant.tz_localize(None), instant.tz_localize(None)
    period = pd.Period(text)
    return times.tz_localize(None), period.start_time, period.end_time


def _reads_two_ways(text: str) -> bool:
    """Whether day and month could change places, as in 01/02/2024."""
    found = re.match(r"(\d\d?)[./-](\d\d?)[./-]", text)
    return (
        found is not None and int(found[1]) != int(found[2]) and max(map(int, found.groups())) < 13
    )
