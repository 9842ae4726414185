"""The spans of time that a forecast's steps are added up over."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.horizons import inside
from lagwise.core.words import DAY, Words

# pandas' name for each period, and the most days that it has.
_PERIODS = {"week": ("W", 7), "month": ("M", 31), "quarter": ("Q", 92), "year": ("Y", 366)}


@dataclass(frozen=True)
class Spans:
    """Back-to-back spans that cover the horizon. `start` and `stop` are positions."""

    steps: Ints  # the first step of the horizon in each
    start: Ints  # the first span's lies before the origin if its period has begun
    stop: Ints
    is_whole: Bools  # whether it covers all of its period

    @classmethod
    def of(cls, over: int | str | None, clock: Clock, at: int, task: Task) -> "Spans":
        """For a forecast from the origin `at`. A step counts in the period of its timestamp."""
        first, horizon = at + task.gap, int(inside(task, clock, np.array([at])).sum())
        positions, periods = _periods(over, clock, first, horizon)
        edges = positions[np.flatnonzero(np.diff(periods)) + 1]
        inner = edges[(edges > first) & (edges < first + horizon)]
        start, stop = np.r_[first, inner], np.r_[inner, first + horizon]
        steps = start - first
        if not task.gap:  # the steps of a gap have neither actuals nor forecasts
            start[0] = max(0, edges[edges <= first].max())
        return cls(steps, start, stop, np.isin(start, edges) & np.isin(stop, edges))


def check_span(over: int | str | None, clock: Clock, horizon: int) -> None:
    if isinstance(over, int) and over > horizon:
        raise LagwiseError(
            f"totals.over={over} is longer than the horizon of {horizon} steps. "
            f"Tune with horizon={over}, or use totals.over=horizon."
        )
    if over not in _PERIODS:
        return
    remedy = "totals.over=horizon, or a number of steps"
    if clock.step_seconds is None:
        raise LagwiseError(f"totals.over={over} needs dates, and the data has none. Use {remedy}.")
    if clock.step_seconds > _PERIODS[str(over)][1] * DAY:
        unit = Words(clock.step_seconds).unit
        step = f"{clock.step_seconds / DAY:.0f} days" if unit == "step" else f"a {unit}"
        raise LagwiseError(
            f"totals.over={over} is finer than the data's step of {step}. "
            f"Use a longer period, {remedy}."
        )


def _periods(over: int | str | None, clock: Clock, first: int, horizon: int) -> tuple[Ints, Ints]:
    """Positions from before the first period to just past the horizon, and each one's period."""
    if over not in _PERIODS:
        steps = np.arange(-1, horizon + 1)
        return first + steps, steps // (horizon if over == "horizon" else int(over or 1))
    name, days = _PERIODS[str(over)]
    longest = 2 * int(days * DAY / (clock.step_seconds or DAY)) + 2
    positions = np.arange(first - longest, first + horizon + 1)
    return positions, clock.wall_times(positions).to_period(name).asi8
