"""Forecasts from a sample of past origins, made again with other values of some covariates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Origins
from lagwise.core.history import History
from lagwise.core.panel import Column, Panel
from lagwise.evaluation.backtest import Backtest
from lagwise.models.blend import Members

_EARLIEST = 0.12  # of a series' length: an origin has at least this much behind it
_MEMORY = 900  # steps after which a changed stretch of covariates no longer moves a forecast
_HELD_BEFORE = 7  # steps up to the origin for which a past covariate is held
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Covariate:
    role: Literal["future", "past"]
    index: int

    def column(self, panel: Panel) -> Column:
        return (panel.future if self.role == "future" else panel.past).columns[self.index]

    def values(self, panel: Panel) -> Floats:
        """By series and position."""
        return (panel.future if self.role == "future" else panel.past).values[..., self.index]

    def history(self, panel: Panel) -> Floats:
        """Its values where there is a target, and NaN elsewhere."""
        return np.where(np.isfinite(panel.targets.values).any(axis=2), self.values(panel), np.nan)


@dataclass(frozen=True)
class Change:
    """A covariate held at a value throughout a forecast, or only at its first step."""

    covariate: Covariate
    value: float
    once: bool = False


@dataclass(frozen=True)
class Cases:
    """Origins spread evenly over the history, and over the series from small to large."""

    job: Backtest
    models: Members
    origins: Origins

    @classmethod
    def of(cls, job: Backtest, models: Members, count: int, variants: int) -> "Cases":
        """Fewer than `count` if so many `variants` of them would fill too much memory."""
        panel = job.history.panel
        cases = cls(job, models, _origins(job, count))
        width = sum(role.values[0].size for role in (panel.targets, panel.past, panel.future))
        if count > 3 and (cases._copies.max() + 1) * variants * width > _MOST_CELLS:
            return cls.of(job, models, 2 * count // 3, variants)
        return cases

    def forecasts(self, variants: Sequence[Sequence[Change]]) -> Floats:
        """Shaped (variant, case, step, target). A classifier's is of its last class."""
        task, at, copies = self.job.task, self.origins.at, self._copies
        series = self.origins.series[np.unique(copies, return_index=True)[1]]
        panel = self.job.history.panel.take(np.tile(series, len(variants)))
        rows = copies + len(series) * np.arange(len(variants))[:, None]
        for own, changes in zip(rows, variants, strict=True):
            for change in changes:
                positions = (at[:, None] + self._offsets(change)).clip(0)
                change.covariate.values(panel)[own[:, None], positions] = change.value
        history, origins = History(panel), Origins(rows.ravel(), np.tile(at, len(variants)))
        point = self.models.predict(history, origins, False).point
        if panel.classes:
            point = point[..., -1:]
        else:
            point = self.job.kind.window(history, task, origins, 0 * origins.at).bounded(point)
        return np.nan_to_num(point).reshape(*rows.shape, *point.shape[1:])

    def settled(self, forecasts: Floats, covariate: Covariate) -> Floats:
        """The steps at which a held value has had its whole effect, as (variant, cell, target)."""
        horizon = self.job.task.horizon
        steps = slice(2 * horizon // 3, None) if covariate.role == "future" else slice(1)
        return forecasts[:, :, steps].reshape(len(forecasts), -1, forecasts.shape[-1])

    def _offsets(self, change: Change) -> Ints:
        task = self.job.task
        if change.covariate.role == "past":
            return np.arange(-_HELD_BEFORE, 0)
        return np.array([task.gap]) if change.once else np.arange(task.gap + task.horizon)

    @cached_property
    def _copies(self) -> Ints:
        """Each case's copy of its series. Cases that lie far enough apart share one."""
        latest: list[tuple[int, int]] = []
        copies, apart = [], _MEMORY + self.job.task.gap + self.job.task.horizon
        for series, at in zip(self.origins.series.tolist(), self.origins.at.tolist(), strict=True):
            free = (
                i for i, last in enumerate(latest) if last[0] == series and at - last[1] > apart
            )
            copies.append(copy := next(free, len(latest)))
            latest[copy : copy + 1] = [(series, at)]
        return np.array(copies)


def _origins(job: Backtest, count: int) -> Origins:
    panel, reach = job.history.panel, job.task.gap + job.task.horizon
    lengths = panel.end - panel.start - reach
    usable = np.flatnonzero(lengths >= min(lengths.max(), max(reach, np.median(lengths) / 2)))
    sizes = np.abs(np.nan_to_num(job.history.mean(usable, panel.end[usable]))).sum(axis=1)
    shares = (np.arange(count) + 0.5) / count
    series = usable[np.argsort(sizes, kind="stable")][(shares * len(usable)).astype(int)]
    # Steps of the golden ratio spread the times evenly, whichever series they fall to.
    times = _EARLIEST + (1 - _EARLIEST) * (1 - np.arange(count) * (5**0.5 - 1) / 2 % 1)
    at = panel.start[series] + np.maximum(times * lengths[series], 1).astype(int)
    return Origins(*np.unique([series, at], axis=1))
