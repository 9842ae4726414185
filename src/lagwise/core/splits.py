"""Which data each fit may see, and which origins it forecasts from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from lagwise.core.arrays import Ints

if TYPE_CHECKING:
    from lagwise.core.panel import Panel


@dataclass(frozen=True)
class Fold:
    """One fit and its block of origins, as offsets (zero or less) from `Splits.anchors`.

    An origin is the first position that a forecast may not see. The fit sees positions before
    the first origin: all of them, or the last `window`.
    """

    origins: tuple[int, ...]
    window: int | None = None
    stop: int | None = None  # on short data, the offset from which its forecasts are not scored

    @property
    def cutoff(self) -> int:
        return self.origins[0]


@dataclass(frozen=True)
class Splits:
    """The folds of a run, oldest first. Every candidate and baseline is scored on these.

    From origin `o`, positions `o + gap` to `o + gap + horizon - 1` are forecast.
    """

    horizon: int
    gap: int
    align: Literal["calendar", "end"]
    folds: tuple[Fold, ...]  # what the search scores
    holdout: tuple[Fold, ...]  # one for each refit of the winner

    @property
    def final(self) -> Fold:
        """The fit for the real forecast."""
        return Fold((0,), self.holdout[0].window)

    def anchors(self, panel: Panel) -> Ints:
        """The position that offset zero stands for, in each series."""
        return panel.end if self.align == "end" else np.full_like(panel.end, panel.end.max())

    def holdout_start(self, panel: Panel) -> Ints:
        """The first position that the search may not see, in each series."""
        return self.anchors(panel) + self.holdout[0].cutoff

    def steps_before_holdout(self, panel: Panel) -> Ints:
        """How long each series is, for the search."""
        return (np.minimum(self.holdout_start(panel), panel.end) - panel.start).clip(0)
