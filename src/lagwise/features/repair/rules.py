"""The kinds of bad value, and the spans that depend on the length of a step."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.panel import Panel
from lagwise.core.words import DAY

_YEAR = 365.25 * DAY


class Fault(IntEnum):
    NONE = 0
    PLACEHOLDER = 1
    BEFORE_LAUNCH = 2
    OUTAGE = 3
    OUTLIER = 4
    SLUMP = 5
    UNFINISHED = 6


@dataclass(frozen=True)
class Rules:
    """Spans, in steps."""

    seasons: tuple[int, ...]  # that are adjusted for; a year of days has too few cycles
    year: int  # zero for steps shorter than a day
    day: int  # at least one step
    week: int
    is_fine: bool  # whether a step is a day or less

    @classmethod
    def of(cls, panel: Panel) -> "Rules":
        seconds = panel.clock.step_seconds or np.inf
        is_fine, year = seconds < 2 * DAY, round(_YEAR / seconds)
        seasons = tuple(s for s in panel.seasons if not is_fine or s * seconds < _YEAR / 2)
        day = max(1, round(DAY / seconds))
        week, year = (5, 261) if panel.clock.freq == "B" else (7 * day, year)
        return cls(seasons, year if 1 < year < 400 else 0, day, week, is_fine)

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    @property
    def cycle(self) -> int:
        """The season whose peaks could be taken for outliers, even before it has shown."""
        return max((*self.seasons, self.week if self.is_fine else self.year, 1))

    @property
    def echoes(self) -> Ints:
        """The distances at which a repeat is a pattern. Dates slip against weekdays."""
        slack = 0 if self.year < 50 else 1 + self.year // 300
        yearly = range(self.year - slack, self.year + slack + 1) if self.year else ()
        return np.array(sorted({*self.seasons, self.cycle, *yearly} - {1}), dtype=int)

    @property
    def window(self) -> int:
        """How many values are judged together."""
        return max(800, 6 * max(self.seasons, default=0))

    @property
    def longest(self) -> int:
        """Of a slump, and of a new level that a model may not have caught up with."""
        return max(120, 14 * self.day)

    @property
    def patience(self) -> int:
        """How many zeros at the end are still an outage. A long step's is judged as a jump."""
        return max(3, self.day) if self.is_fine else 0

    @property
    def several(self) -> int:
        """How many agreeing values make a new level."""
        return max(4, 2 * self.day) if self.is_fine else 3

    @property
    def recent(self) -> int:
        """How far back a repair is worth a warning."""
        return max(7, self.day) if self.is_fine else 3
