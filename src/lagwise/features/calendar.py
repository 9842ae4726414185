"""Calendar fields as covariates. They are read in the data's time zone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError, suggest

CYCLIC = "cyclic_"
_HOLIDAY_REACH = 7  # days; further away, a holiday is taken to have no effect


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
    """Each field's values at positions 0 to `length`, by its name in the report."""
    if not (encoders or country):
        return {}
    if not clock.has_dates:
        raise LagwiseError(
            "model.encoders and model.holidays need dates, and the time column holds integers. "
            "Set model.encoders=[] and model.holidays=null."
        )
    times = pd.DatetimeIndex(clock.times(np.arange(length))).tz_localize(None)
    fields = dict(field for name in encoders for field in _encode(times, name))
    return fields | (_holidays(times, country) if country else {})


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


def _holidays(times: pd.DatetimeIndex, region: str) -> dict[str, Floats]:
    import holidays

    country, _, part = region.upper().partition("-")
    years = range(times[0].year - 1, times[-1].year + 2)
    try:
        dates = holidays.country_holidays(country, subdiv=part or None, years=years)
    except NotImplementedError:
        raise LagwiseError(
            f"model.holidays={region} is not a known country or region. "
            "Give an ISO code, such as US, DE or AU-VIC."
        ) from None
    days = times.to_numpy().astype("datetime64[D]").astype(float)
    marked = np.array(sorted(dates), dtype="datetime64[D]").astype(float)
    marked = np.concatenate([[-np.inf], marked, [np.inf]])
    # A step of a week or a month counts the holidays inside it.
    ends = np.maximum(np.append(days[1:], 2 * days[-1] - days[-2]), days + 1)
    following = np.searchsorted(marked, days)
    previous = np.searchsorted(marked, days, side="right") - 1
    return {
        "public holiday": (np.searchsorted(marked, ends) - following).astype(float),
        "days to the next holiday": np.minimum(marked[following] - days, _HOLIDAY_REACH),
        "days since the last holiday": np.minimum(days - marked[previous], _HOLIDAY_REACH),
    }
