"""The coming steps at which a series is closed: by the user's flag, or as it always has been."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Ints, ratio
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.core.words import DAY

_FEWEST_PASSES = 3
_CHANCE = 0.001  # that any hour or weekday of a series has stayed empty by accident


def closed(history: History, origins: Origins, task: Task, flagged: bool = True) -> Bools:
    """By origin, step and target. Without `flagged`, only the closures that were inferred."""
    panel = history.panel
    positions = origins.at[:, None] + task.gap + np.arange(task.horizon)
    found = np.zeros((*positions.shape, len(panel.targets)), dtype=bool)
    if panel.classes or not len(origins):
        return found
    low, high = panel.bounds
    if (low or 0) <= 0 <= (high or 0):
        for period in _periods(panel):
            found |= _always_empty(history, origins, positions, period)
    if flagged and len(panel.closed):
        found |= read(panel.closed.values, origins.series, positions) == 1
    return found


@dataclass(frozen=True)
class _Period:
    """A day or a week, cut into slots of one step on the local clock."""

    slots: int
    seconds: int  # of a slot

    def slot(self, panel: Panel, positions: Ints) -> Ints:
        times = panel.clock.wall_times(positions.ravel())
        seconds = times.to_numpy("datetime64[s]").astype(np.int64).reshape(positions.shape)
        return np.asarray(seconds // self.seconds % self.slots)

    def first(self, panel: Panel, mask: Bools) -> Ints:
        """By series and slot: the first position at which `mask` holds."""
        positions = np.arange(mask.shape[1], dtype=np.int32)
        slots, never = self.slot(panel, positions), np.iinfo(np.int32).max
        order = np.argsort(slots, kind="stable")
        present, starts = np.unique(slots[order], return_index=True)
        first = np.full((len(mask), self.slots, mask.shape[2]), never)
        held = np.where(mask[:, order], positions[order, None], never)
        first[:, present] = np.minimum.reduceat(held, starts, axis=1)
        return first


def _periods(panel: Panel) -> list[_Period]:
    seconds = panel.clock.step_seconds or 0
    if seconds < 60 or DAY % seconds:
        return []
    return [_Period(int(n // seconds), int(seconds)) for n in (DAY, 7 * DAY) if n > seconds]


def _always_empty(history: History, origins: Origins, positions: Ints, period: _Period) -> Bools:
    """Slots that have had no row, or only zeros, too often for that to be chance."""
    panel, series, at = history.panel, origins.series, origins.at[:, None]
    active = history.cached("active", lambda: np.abs(panel.targets.values) > 0)
    opened = history.cached(("opened", period), lambda: period.first(panel, active))[series]
    cells = np.arange(len(series))[:, None], period.slot(panel, positions)
    empty = opened[cells] >= at[..., None]
    if not empty.any():
        return np.asarray(empty)
    if len(panel.closed) or len(panel.ignored):  # a flagged row says nothing of an unflagged one
        begun = np.logical_or.accumulate(active, axis=1) & ~panel.excluded[..., None]
        empty &= period.first(panel, begun)[series][cells] < at[..., None]
    counts = history.cached("active so far", lambda: active.cumsum(axis=1, dtype=np.int32))
    count = counts[series, (origins.at - 1).clip(0, counts.shape[1] - 1)]
    passes = (at - opened.min(axis=1)).clip(0) / period.slots
    chances = passes * (opened < at[..., None]).sum(axis=1)
    idle = (1 - ratio(count, chances + 1)).clip(0.01, 1)  # how often an open slot is empty
    sure = (passes >= _FEWEST_PASSES) & (period.slots * idle ** np.floor(passes) < _CHANCE)
    return np.asarray(empty & sure[:, None])
