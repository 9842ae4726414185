"""Calendar fields as covariates. They are read in the data's time zone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError, suggest
from lagwise.features.regions import holiday_dates, is_region

CYCLIC = "cyclic_"
_HOLIDAY_REACH = 7  # days; further away, a holiday is taken to have no effect
_MONTH_ENDS = {"ME", "BME", "QE", "BQE", "YE", "BYE"}
_MONTH_STARTS = {"MS", "BMS", "QS", "BQS", "YS", "BYS"}
_WEEK_ENDS = {"W-FRI", "W-SAT", "W-SUN"}


@dataclass(frozen=True)
class Field:
    title: str
    period: float
    of: Callable[[pd.DatetimeIndex], Any]


FIELDS = {
    "minute": Field("minute of the hour", 60, lambda t: t.minute),
    "hour": Field("hour of the day", 24, lambda t: t.hour + t.minute / 60),
    "dayofweek": Field("day of the week (0 is Monday)", 7, lambda t: t.dayofweek),
    "day": Field("day of the month", 31, lambda t: t.day),
    "dayofyear": Field("day of the year", 365.25, lambda t: t.dayofyear),
    "week": Field("week of the year", 52.18, lambda t: t.isocalendar().week),
    "month": Field("month", 12, lambda t: t.month),
    "quarter": Field("quarter", 4, lambda t: t.quarter),
    "year": Field("year", 1, lambda t: t.year),
}


@lru_cache(maxsize=8)  # every fit of a search asks for the same
def calendar(
    clock: Clock, length: int, encoders: tuple[str, ...], country: str | None
) -> Mapping[str, Floats]:
    """Each field's values at positions 0 to `length`, by its name in the report.

    A `country` that names a column of regions gives no field: its holidays differ by series.
    """
    if not (encoders or country):
        return {}
    if not clock.has_dates:
        raise LagwiseError(
            "model.encoders and model.holidays need dates, and the time column holds integers. "
            "Set model.encoders=[] and model.holidays=null."
        )
    times = clock.wall_times(np.arange(length))
    fields = dict(field for name in encoders for field in _encode(times, name))
    return fields | (_holidays(clock, length, country) if country and is_region(country) else {})


def _encode(times: pd.DatetimeIndex, name: str) -> Iterator[tuple[str, Floats]]:
    field = FIELDS.get(name.removeprefix(CYCLIC))
    if field is None:
        raise LagwiseError(
            f"model.encoders: {name!r} is not a calendar field.{suggest(name, FIELDS)} "
            f"Use {', '.join(FIELDS)}, or one of them after {CYCLIC!r}."
        )
    values = np.asarray(field.of(times), dtype=float)
    if name.startswith(CYCLIC):
        yield f"{field.title} (sine)", np.sin(2 * np.pi * values / field.period)
        yield f"{field.title} (cosine)", np.cos(2 * np.pi * values / field.period)
    else:
        yield field.title, values


def labelled_by_end(clock: Clock) -> bool:
    """Whether a step's time is its last day. A week's label does not say, so custom decides."""
    code = to_offset(clock.freq).rule_code
    return code in _WEEK_ENDS or code.partition("-")[0] in {*_MONTH_ENDS, "SME"}


def step_days(clock: Clock, length: int, by_end: bool) -> tuple[Ints, Ints]:
    """Each step's first day, and the day after its last, in days since 1970."""
    times = clock.wall_times(np.arange(length + 1) - by_end)
    monthly = not clock.has_events and (
        to_offset(clock.freq).rule_code.partition("-")[0] in _MONTH_ENDS | _MONTH_STARTS
    )
    # A month is whole even if its label is its first or last working day.
    labels = times.to_numpy().astype("datetime64[M]" if monthly else "datetime64[D]")
    edges = (labels + int(by_end)).astype("datetime64[D]").astype(np.int64)
    return edges[:-1], np.maximum(edges[1:], edges[:-1] + 1)


def years_around(first: Ints, stop: Ints) -> range:
    """The years of these days, and one more on each side."""
    ends = np.array([first[0], stop[-1]], dtype="datetime64[D]").astype("datetime64[Y]")
    low, high = ends.astype(int) + 1970
    return range(low - 1, high + 2)


def _holidays(clock: Clock, length: int, region: str) -> dict[str, Floats]:
    days, ends = step_days(clock, length, not clock.has_events and labelled_by_end(clock))
    named = holiday_dates(region, years_around(days, ends))
    marked = np.unique(np.concatenate([[-np.inf], *named.values(), [np.inf]]))
    following = np.searchsorted(marked, days)
    previous = np.searchsorted(marked, days, side="right") - 1
    return {
        # A step of a week or a month counts the holidays inside it.
        "public holiday": (np.searchsorted(marked, ends) - following).astype(float),
        "days to the next holiday": np.minimum(marked[following] - days, _HOLIDAY_REACH),
        "days since the last holiday": np.minimum(days - marked[previous], _HOLIDAY_REACH),
    }
