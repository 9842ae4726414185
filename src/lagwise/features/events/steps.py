"""A panel's positions as days of the calendar."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.words import DAY
from lagwise.features.calendar import step_days, years_around

HOURS, YEAR = 24, 365.25


def weekday(days: Ints) -> Ints:
    """0 is Monday."""
    return (days + 3) % 7


@dataclass(frozen=True)
class Steps:
    """Positions 0 to `length`. `by_end` says whether a step's label is its last day."""

    clock: Clock
    length: int
    by_end: bool

    @cached_property
    def days(self) -> float:
        """The length of a step. Without dates it is 0."""
        return (self.clock.step_seconds or 0) / DAY

    @property
    def is_fine(self) -> bool:
        """Whether a day has several steps."""
        return 0 < self.days < 0.9

    @property
    def is_daily(self) -> bool:
        """Whether each step lies in one day, as a working day does too."""
        return 0 < self.days < 1.5

    @property
    def is_monthly(self) -> bool:
        """Whether a fixed date always falls in the same step of the year."""
        return self.days > 28

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        first, stop = step_days(self.clock, self.length, self.by_end)
        return first, first + 1 if self.is_daily else stop

    @cached_property
    def years(self) -> range:
        return years_around(*self.spans)

    @cached_property
    def units(self) -> Ints:
        """The number of each step's day, or of the step itself if that is no shorter."""
        if not self.is_fine:
            return np.arange(self.length)
        return np.cumsum(np.diff(self.spans[0], prepend=self.spans[0][0]) > 0)

    @property
    def slots(self) -> int:
        """How many parts of the day have an effect of their own."""
        return HOURS if self.is_fine else 1

    @cached_property
    def slot(self) -> Ints:
        if not self.is_fine:
            return np.zeros(self.length, dtype=np.int64)
        return np.asarray(pd.DatetimeIndex(self.clock.times(np.arange(self.length))).hour)

    @property
    def weekdays(self) -> int:
        return 7 if self.is_daily else 1

    @cached_property
    def weekday(self) -> Ints:
        return weekday(self.spans[0]) if self.is_daily else self.slot

    @cached_property
    def phase(self) -> Ints:
        """The slot of the week."""
        return self.weekday * self.slots + self.slot

    def cycle(self, seen: int, season: int) -> int:
        """The steps between values that are alike, in a history of `seen` steps."""
        if not self.days:
            return season
        spans = (7, 1) if self.is_daily else (YEAR,) if self.is_monthly else ()
        lengths = (max(1, round(span / self.days)) for span in spans)
        return next((steps for steps in lengths if seen >= 2.5 * steps), 1)

    def covered(self, days: Ints, length: int) -> Floats:
        """How much of an event that lasts `length` days each step holds. `days` are sorted."""
        first, stop = self.spans
        inside = np.searchsorted(days, stop) - np.searchsorted(days, first)
        return np.minimum(inside / np.minimum(length, stop - first), 1)


@lru_cache(maxsize=8)  # what an instance has worked out is then shared by every fit
def steps_of(clock: Clock, length: int, by_end: bool) -> Steps:
    return Steps(clock, length, by_end)
