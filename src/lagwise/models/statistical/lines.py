"""One target of one series, with the times and covariates that a local model may read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.forecasts import Term
from lagwise.core.outcome import LEVEL, LEVEL_DRIVER
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.core.words import Words
from lagwise.features.calendar import calendar
from lagwise.features.drivers import calendar_driver


@dataclass(frozen=True)
class Covariate:
    """`values` is by predicted position, and known at every origin that predicts it."""

    name: str
    source: str
    values: Floats
    labels: tuple[str, ...] | None = None
    lag: float = np.nan
    driver: str | None = None  # by default its source

    def term(self, positions: Ints, contribution: Floats) -> Term:
        value = self.values[positions]
        return Term(
            self.name,
            self.source,
            self.driver or self.source,
            contribution,
            value,
            self.labels,
            self.lag,
        )


class Timeline:
    """What the lines of a panel share. It runs `reach` positions past the data."""

    def __init__(self, panel: Panel, config: ModelConfig, reach: int, fitted_on: Clock) -> None:
        self.panel, self.reach, self.words = panel, reach, Words(panel.clock.step_seconds)
        length = panel.targets.values.shape[1] + reach
        # Steps on the clock of the fit, since newer data may begin at another time.
        self.ticks = (
            np.arange(length) + _shift(fitted_on, panel.clock) + _local(panel.clock, length)
        )
        fields = calendar(panel.clock, length, config.encoders, config.holidays)
        self.calendar = [
            Covariate(name, "calendar", values, driver=calendar_driver(name))
            for name, values in fields.items()
        ]


@dataclass(frozen=True)
class Line:
    timeline: Timeline
    series: int
    target: int

    @property
    def name(self) -> str:
        return self.timeline.panel.targets.names[self.target]

    def before(self, at: int, length: int, first: int = 0) -> tuple[Ints, Floats]:
        """Up to `length` positions before `at` and their values. Neither end is a gap."""
        values = self.timeline.panel.targets.values[self.series, :at, self.target]
        seen = first + np.flatnonzero(np.isfinite(values[first:]))
        if len(seen):
            seen = np.arange(seen[seen > seen[-1] - length][0], seen[-1] + 1)
        return seen, values[seen]

    def level(self, how: str, values: Floats | float) -> Term:
        """The term that a forecast starts from, named as the report expects."""
        return Term(f"{self.name}, {LEVEL} ({how})", self.name, LEVEL_DRIVER, values, values)

    @cached_property
    def covariates(self) -> list[Covariate]:
        """A past covariate is read so far back that the last step's value precedes the origin."""
        timeline, found = self.timeline, []
        for role, lag in ((timeline.panel.future, 0), (timeline.panel.past, timeline.reach)):
            for column, values in zip(role.columns, role.values[self.series].T, strict=True):
                padded = np.pad(values, (lag, timeline.reach - lag), constant_values=np.nan)
                name = f"{column.name}, {timeline.words.offset(lag)}"
                found.append(Covariate(name, column.name, padded, column.labels, lag or np.nan))
        return found + timeline.calendar


def _shift(old: Clock, new: Clock) -> int:
    """The position of `new`'s first time on `old`."""
    if old.first == new.first:
        return 0
    if not old.has_dates:
        return (int(new.first) - int(old.first)) // int(old.freq)
    first = new.times(np.zeros(1, dtype=int))[0]
    guess = int((first - pd.Timestamp(old.first)).total_seconds() / (old.step_seconds or 1))
    around = np.arange(-5 * abs(guess) - 10, 5 * abs(guess) + 10)  # steps may be uneven
    return int(around[old.times(around).searchsorted(first)])


def _local(clock: Clock, length: int) -> Floats:
    """Steps by which the wall clock is ahead of UTC: daily habits follow a clock change."""
    times = clock.times(np.arange(length))
    if not isinstance(times, pd.DatetimeIndex) or times.tz is None:
        return np.zeros(length)
    ahead = (times.tz_localize(None) - times.tz_convert(None)).total_seconds()
    return np.asarray(ahead) / (clock.step_seconds or 1)
