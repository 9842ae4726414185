"""Shares `search.time_limit` among the stages of a run. Nothing else depends on the clock."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from lagwise.core.trial import Trial
from lagwise.forecasting.blend import MOST_MEMBERS

FITS_EACH = 2  # the fewest for a member of the winner: before the holdout, and on everything
_CLOSING_SECONDS = 1.5  # to explain, draw and save
_LEAST_SEARCHED, _LEAST_KEPT = 0.5, 0.15  # shares of the limit: for the search, and for after it


@dataclass(frozen=True)
class Budget:
    limit: float | None
    began: float = field(default_factory=lambda: time.monotonic())

    def search_deadline(self, fit_seconds: float, workers: int) -> float | None:
        """Leaves time to confirm a full blend, as far as the search keeps its own share."""
        if self.limit is None:
            return None
        fitting = math.ceil(MOST_MEMBERS * FITS_EACH / workers) * fit_seconds
        kept = max(fitting + _CLOSING_SECONDS, _LEAST_KEPT * self.limit)
        return max(self.began + self.limit - kept, time.monotonic() + _LEAST_SEARCHED * self.limit)

    def fits_left(self, finalists: Sequence[Trial], workers: int) -> float:
        """How many more fits like these there is time for."""
        if self.limit is None:
            return math.inf
        timed = [score.seconds for trial in finalists for score in trial.scores.values()]
        if not any(timed):
            return 0
        left = self.began + self.limit - _CLOSING_SECONDS - time.monotonic()
        return workers * max(0, round(left * len(timed) / sum(timed)))
