"""Innovations: the part of each date's newest error that the errors just before it do not predict.

They are nearly independent, and of one size at every step of a forecast. So every date of a
backtest is a reference for every live date, which a run with few series needs.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.evaluation.issued import Cells
from lagwise.features.windows import mean

_WILDEST = 8  # times a line's usual error
_USUAL_DATES = 10  # that count for one forecast's error saying nothing about the next one's
_PHASE_DATES = 10  # that count for a point of the season being as hard as any other


@dataclass(frozen=True, eq=False)
class Newest:
    """For each date, in order, the error of the last forecast that was issued for it."""

    errors: Floats  # signed, by line and date; NaN where there is none
    positions: Ints
    origins: Ints
    is_live: Bools

    @classmethod
    def of(cls, past: pd.DataFrame, live: pd.DataFrame, history: History, task: Task) -> "Newest":
        """The tables have the holdout's columns. Errors are scaled as in MASE."""
        rows = pd.concat([past.assign(is_live=False), live.assign(is_live=True)])
        rows = rows[rows["actual"].notna()]
        cells = Cells.of(rows, history.panel, task)
        at = cells.positions - rows["step"].to_numpy(int) + 1
        scale = history.scale(cells.series, at)[np.arange(len(at)), cells.targets]
        rows = rows.assign(error=ratio((rows["point"] - rows["actual"]).to_numpy(float), scale))
        rows = rows.assign(at=at, position=cells.positions).sort_values("at", kind="stable")
        rows = rows.drop_duplicates(["id", "target", "position"], keep="last")
        errors = rows.pivot(index=["id", "target"], columns="position", values="error")
        dates = rows.groupby("position")[["at", "is_live"]].max().reset_index()
        return cls(errors.to_numpy(), *(column.to_numpy() for _, column in dates.items()))

    def innovation_sizes(self, season: int) -> Floats:
        """By date: the mean absolute innovation, seasonally adjusted."""
        usual = mean(np.abs(self.errors[:, ~self.is_live]))[:, None]
        errors = ratio(self.errors, usual).clip(-_WILDEST, _WILDEST)
        sizes = mean(np.abs(errors - self._predicted(errors)).T)
        return sizes / self._seasonal_factors(sizes, season)

    def _predicted(self, errors: Floats) -> Floats:
        """By autoregression: on two earlier steps of one forecast, or else on the first step of
        the forecast before."""
        is_first = np.diff(self.origins, prepend=-1) != 0
        within = np.stack([self._lagged(errors, lag, origins=0) for lag in (1, 2)], axis=-1)
        across = self._lagged(errors * is_first, 1, origins=1)
        known, past = np.nan_to_num(errors), ~self.is_live
        slopes = np.linalg.lstsq(within[:, past].reshape(-1, 2), known[:, past].ravel())[0]
        slope = (across * known).sum() / ((across**2).sum() + _USUAL_DATES)
        # More persistence than the backtest had is a new bias, and must not be taken out.
        return np.asarray(within @ slopes + across * np.clip(slope, 0, max(slopes[0], 0)))

    def _lagged(self, errors: Floats, lag: int, origins: int) -> Floats:
        """The errors `lag` dates before, if their origin is so many earlier; else 0."""
        follows = self.positions - np.roll(self.positions, lag) == lag
        follows &= self.origins - np.roll(self.origins, lag) == origins
        return np.nan_to_num(np.roll(errors, lag, axis=1)) * follows

    def _seasonal_factors(self, sizes: Floats, season: int) -> Floats:
        past = ~self.is_live & np.isfinite(sizes)
        phases, relative = self.positions % season, ratio(sizes[past], mean(sizes[past]))
        totals, counts = (np.bincount(phases[past], one, season) for one in (relative, None))
        return np.asarray(((totals + _PHASE_DATES) / (counts + _PHASE_DATES))[phases])
