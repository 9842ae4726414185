"""A horizon in calendar units, such as `1D` or `3MS`. Its steps may differ from origin to
origin."""

import re

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.settings.folds import CALENDAR_HORIZON, CALENDAR_UNITS
from lagwise.core.words import DAY

_MOST_STEPS, _YEAR = 10_000, 366 * DAY


def shifted(span: str, times: pd.DatetimeIndex, count: int = 1) -> pd.DatetimeIndex:
    """Wall-clock times, `count` spans later."""
    found = re.fullmatch(CALENDAR_HORIZON, span)
    assert found
    unit, size = CALENDAR_UNITS[found[2]]
    return times + pd.DateOffset(**{unit: count * size * int(found[1] or 1)})


def positions_of(clock: Clock, times: pd.DatetimeIndex) -> Ints:
    """The first position at or after each wall-clock time."""
    first, seconds = clock.wall_times(np.zeros(1, dtype=int))[0], clock.step_seconds or 1
    reach = (times.max() - first).total_seconds() / seconds
    grid = clock.wall_times(np.arange(max(0, int(1.2 * reach)) + 8))  # steps may be uneven
    return np.searchsorted(np.maximum.accumulate(grid.to_numpy()), times.to_numpy())


def steps_from(span: str, clock: Clock, firsts: Ints) -> Ints:
    """How many steps the span holds when it begins at each of these positions."""
    distinct, which = np.unique(firsts, return_inverse=True)
    ends = positions_of(clock, shifted(span, clock.wall_times(distinct)))
    return np.asarray(ends - distinct)[which]


def earlier_starts(span: str, clock: Clock, first: int, count: int) -> Ints:
    """Where the spans before one that begins at `first` begin, back to back and latest first."""
    start = clock.wall_times(np.array([first]))
    times = pd.DatetimeIndex([shifted(span, start, -back)[0] for back in range(1, count + 1)])
    inside = times[times >= clock.wall_times(np.array([0]))[0]]
    return positions_of(clock, inside.append(start))[:-1]


def resolve(span: str, clock: Clock, end: int) -> tuple[int, str | None]:
    """The most steps that the span holds, and the span itself unless it always holds as many."""
    if clock.step_seconds is None:
        raise LagwiseError(
            f"horizon={span} needs dates a regular step apart. Give a number of steps."
        )
    start = clock.wall_times(np.array([end]))
    length = (shifted(span, start) - start)[0].total_seconds() / clock.step_seconds
    if not 0.85 <= length <= _MOST_STEPS:
        raise LagwiseError(
            f"horizon={span} must hold from 1 to {_MOST_STEPS:,} of the data's steps "
            f"({clock.freq})."
        )
    coming = int(_YEAR / clock.step_seconds) if clock.step_seconds >= 300 else 0
    counts = steps_from(span, clock, np.arange(end + coming + 1))
    return int(counts.max()), span if np.ptp(counts) else None


def inside(task: Task, clock: Clock, at: Ints) -> Bools:
    """By origin and step: whether the step belongs to that origin's horizon."""
    if task.span is None or not len(at):
        return np.ones((len(at), task.horizon), dtype=bool)
    return np.arange(task.horizon) < steps_from(task.span, clock, at + task.gap)[:, None]
