"""A fold's forecasts beside its actuals: which origins it has, their final form, their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Forecasts, Origins, Task
from lagwise.core.history import History, read
from lagwise.core.metrics import Scored
from lagwise.uncertainty.bounds import limits
from lagwise.uncertainty.calibration import Block, Calibration


@dataclass(frozen=True)
class Final:
    """Forecasts as users get them. `quantiles` adds an axis of levels to `point`."""

    point: Floats
    quantiles: Floats


@dataclass(frozen=True, eq=False)
class EvaluationWindow:
    """Origins to forecast from, and the truth, which models are never handed."""

    history: History
    task: Task
    origins: Origins
    offsets: Ints  # of each origin in the plan

    def __getitem__(self, rows: Ints | Bools) -> "EvaluationWindow":
        return type(self)(self.history, self.task, self.origins[rows], self.offsets[rows])

    @cached_property
    def positions(self) -> Ints:
        return self.origins.at[:, None] + self.task.gap + np.arange(self.task.horizon)

    @cached_property
    def has_history(self) -> Bools:
        """By origin and target. A target with no value yet is neither forecast nor scored."""
        return np.isfinite(self.history.last(self.origins.series, self.origins.at))

    @cached_property
    def actual(self) -> Floats:
        values = read(self.history.panel.targets.values, self.origins.series, self.positions)
        flags = self.history.panel.excluded.astype(float)
        scored = (
            self.has_history[:, None]
            & (read(flags, self.origins.series, self.positions) != 1)[..., None]
        )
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
        return Block(self.offsets, forecasts, self.actual, self.scale)

    def calibrated(self, forecasts: Forecasts, earlier: Sequence[Block] = ()) -> Final:
        """Each origin's band is sized by what was known at it: `earlier`, and this exam so far."""
        if not forecasts.offsets.shape[-1]:
            return Final(self.bounded(forecasts.point), forecasts.offsets)
        calibration = Calibration(
            [*earlier, self.block(forecasts)], self.task.gap, self.task.levels
        )
        offsets, which = np.unique(self.offsets, return_inverse=True)
        factors = np.array([calibration.factors(offset) for offset in offsets])
        return self.finished(forecasts, factors[which])

    def finished(self, forecasts: Forecasts, factors: Floats) -> Final:
        """`factors` is (step, level), or (origin, step, level)."""
        quantiles = forecasts.point[..., None] + forecasts.offsets * factors[..., None, :]
        low, high = self.limits
        quantiles = np.sort(quantiles, axis=-1).clip(low[..., None], high[..., None])
        return Final(self.bounded(forecasts.point), quantiles)

    def scored(self, final: Final) -> Scored:
        levels = self.task.levels[: final.quantiles.shape[-1]]
        quantiles = final.quantiles.reshape(final.point.size, len(levels))
        return Scored(
            self.actual.ravel(), final.point.ravel(), self.scale.ravel(), quantiles, levels
        )


def mix(weights: Sequence[float], parts: Sequence[Forecasts]) -> Forecasts:
    """A blend's forecasts. The weights sum to one."""
    pairs = list(zip(weights, parts, strict=True))
    point = sum(weight * part.point for weight, part in pairs)
    return Forecasts(np.asarray(point), np.asarray(sum(w * part.offsets for w, part in pairs)))


def join(parts: Sequence[Forecasts]) -> Forecasts:
    return Forecasts(
        *(np.concatenate([getattr(p, n) for p in parts]) for n in ("point", "offsets"))
    )
