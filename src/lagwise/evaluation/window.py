"""A fold's forecasts beside its actuals: which origins it has, their final form, their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Forecasts, Origins, Task
from lagwise.core.history import History, read
from lagwise.core.horizons import inside
from lagwise.core.metrics import METRICS, Scored
from lagwise.uncertainty.bounds import limits
from lagwise.uncertainty.calibration import Block, Calibration
from lagwise.uncertainty.quantiles import Final, finished


@dataclass(frozen=True, eq=False)
class EvaluationWindow:
    """Origins to forecast from, and the truth, which models are never handed."""

    history: History
    task: Task
    origins: Origins
    offsets: Ints  # of each origin in the splits
    stop: int | None = None  # the offset from which nothing is scored

    def __getitem__(self, rows: Ints | Bools) -> "EvaluationWindow":
        return replace(self, origins=self.origins[rows], offsets=self.offsets[rows])

    @cached_property
    def positions(self) -> Ints:
        return self.origins.at[:, None] + self.task.gap + np.arange(self.task.horizon)

    @cached_property
    def inside(self) -> Bools:
        return inside(self.task, self.history.panel.clock, self.origins.at)

    @cached_property
    def has_history(self) -> Bools:
        """By origin and target. A target with no value yet is neither forecast nor scored."""
        return np.isfinite(self.history.last(self.origins.series, self.origins.at))

    @cached_property
    def actual(self) -> Floats:
        values = read(self.history.panel.targets.values, self.origins.series, self.positions)
        flags = self.history.panel.excluded
        excluded = flags[self.origins.series[:, None], self.positions.clip(0, flags.shape[1] - 1)]
        excluded |= ~self.inside
        if self.stop is not None:
            excluded |= self.positions >= (self.origins.at - self.offsets + self.stop)[:, None]
        scored = self.has_history[:, None] & ~excluded[..., None]
        return np.where(scored, values, np.nan)

    @cached_property
    def scale(self) -> Floats:
        scale = self.history.scale(self.origins.series, self.origins.at)
        return np.broadcast_to(scale[:, None], self.actual.shape)

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        return limits(self.history, self.origins, self.task)

    def bounded(self, point: Floats) -> Floats:
        return np.clip(point, *self.limits)

    def miss(self, final: Final) -> Floats:
        """How far off each forecast was; NaN where there is nothing to compare."""
        return np.abs(self.actual - final.point)

    def explained(self, cells: Ints) -> Ints:
        """The flat indices into `actual` that explain the forecasts at these."""
        return cells

    def block(self, forecasts: Forecasts) -> Block:
        return Block(self.offsets, forecasts, self.actual, self.scale, self.origins.series)

    def calibrated(self, forecasts: Forecasts, earlier: Sequence[Block] = ()) -> Final:
        """Each origin's band is sized by what was known at it: `earlier`, and this window so
        far."""
        if not forecasts.offsets.shape[-1]:
            return self.finished(forecasts, np.empty((self.task.horizon, 0)))
        calibration = Calibration(
            [*earlier, self.block(forecasts)], self.task.gap, self.task.levels
        )
        offsets, which = np.unique(self.offsets, return_inverse=True)
        factors = np.array([calibration.factors(offset) for offset in offsets])
        return self.finished(forecasts, factors[which])

    def finished(self, forecasts: Forecasts, factors: Floats) -> Final:
        return finished(forecasts, factors, self.history, self.origins, self.task, self.limits)

    def scored(self, final: Final) -> Scored:
        levels = self.task.levels[: final.quantiles.shape[-1]]
        quantiles = final.quantiles.reshape(final.point.size, len(levels))
        return Scored(
            self.actual.ravel(),
            final.point.ravel(),
            self.scale.ravel(),
            quantiles,
            levels,
            **self._by_line,
        )

    def score(self, forecasts: Forecasts) -> float:
        """The task's metric alone, or NaN. It is asked for hundreds of blends."""
        metric = METRICS[self.task.metric]
        if metric.needs_quantiles:
            final = self.calibrated(forecasts)
        else:
            point = self.bounded(forecasts.point)
            final = Final(point, np.empty((*point.shape, 0)), point)
        rows = self.scored(final)
        seen = np.isfinite(rows.actual)
        return float(metric.compute(rows if seen.all() else rows[seen])) if seen.any() else np.nan

    @cached_property
    def _by_line(self) -> dict[str, Any]:
        """What the rows of one target from one origin have in common."""
        panel, series = self.history.panel, self.origins.series
        parts = {
            "squared_scale": self._squared_scale(),
        }
        if panel.weight:
            parts["weights"] = np.array(panel.attribute(panel.weight), dtype=float)[series, None]
        return {
            name: np.broadcast_to(part[:, None], self.actual.shape).ravel()
            for name, part in parts.items()
        }

    def _squared_scale(self) -> Floats:
        """RMSSE's denominator: the mean squared change over a season, or else over a step."""
        history, series, at = self.history, self.origins.series, self.origins.at
        seasonal = history.squared_change(series, at, history.panel.season)
        if np.isfinite(seasonal).all():
            return seasonal
        return np.where(np.isnan(seasonal), history.squared_change(series, at, 1), seasonal)
