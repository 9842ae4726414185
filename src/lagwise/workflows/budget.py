"""Shares `search.time_limit` among the stages of a run. Nothing else depends on the clock."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from lagwise.core.trial import Candidate, Trial
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.selection import MOST_MEMBERS

FITS_EACH = 2  # the fewest for a member of the winner: before the holdout, and on everything
_CLOSING_SECONDS = 1.5  # to explain, draw and save
_LEAST_SEARCHED, _LEAST_KEPT = 0.5, 0.15  # shares of the limit: for the search, and for after it


@dataclass(frozen=True)
class Budget:
    limit: float | None
    began: float
    job: Backtest
    workers: int

    def search_deadline(self, default: Candidate | None) -> float | None:
        """Leaves time to confirm a full blend, as far as the search keeps its own share."""
        if self.limit is None:
            return None
        each = self._final.cost(default) if default else 0
        fitting = math.ceil(MOST_MEMBERS * FITS_EACH / self.workers) * each
        kept = max(fitting + _CLOSING_SECONDS, _LEAST_KEPT * self.limit)
        return max(self.began + self.limit - kept, time.monotonic() + _LEAST_SEARCHED * self.limit)

    def fits_left(self, finalists: Sequence[Trial]) -> float:
        """How many more fits there is time for."""
        if self.limit is None:
            return math.inf
        timed = [self._final_seconds(trial) for trial in finalists if trial.scores]
        if not any(timed):
            return 0
        left = self.began + self.limit - _CLOSING_SECONDS - time.monotonic()
        return self.workers * max(0, round(left / fmean(timed)))

    def _final_seconds(self, trial: Trial) -> float:
        """Its newest fold's time, scaled up to all the data, which may be several times as long."""
        newest = max(trial.scores)
        then = self.job.sample.before(self.job.splits.folds[newest]).cost(trial.candidate)
        return trial.scores[newest].seconds * self._final.cost(trial.candidate) / max(then, 1e-9)

    @cached_property
    def _final(self) -> Backtest:
        return self.job.before(self.job.splits.final)
