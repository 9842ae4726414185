"""The range that a forecast must keep to."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History, read
from lagwise.uncertainty.closures import closed

_RECENT = 400  # values in which a ceiling must show
_FEWEST_AT_TOP, _FEWEST_VISITS, _FEWEST_DISTINCT = 6, 3, 10


def limits(history: History, origins: Origins, task: Task) -> tuple[Floats, Floats]:
    """The lowest and highest forecast allowed. Both broadcast to (origin, step, target).

    The user's bounds replace those that the history shows, and a closure overrides both.
    """
    low = np.where(history.never_negative(origins.at), 0.0, -np.inf)[:, None]
    if history.panel.classes or not len(origins):
        return low, np.full_like(low, np.inf)
    key = ("limits", origins.series.tobytes(), origins.at.tobytes(), task.gap, task.horizon)
    ceiling, shut = history.cached(
        key, lambda: (_ceiling(history, origins)[:, None], closed(history, origins, task))
    )
    lowest, highest = history.panel.bounds
    high = ceiling if highest is None else np.full_like(low, highest)
    low = np.minimum(low, high) if lowest is None else np.full_like(low, lowest)
    high = np.maximum(low, high)
    return (np.where(shut, 0.0, low), np.where(shut, 0.0, high)) if shut.any() else (low, high)


def _ceiling(history: History, origins: Origins) -> Floats:
    """By origin and target: the highest value so far if values pile up at it, and else infinity.

    A price that rests at its peak has not come back to it, and a small count thins out below it.
    """
    values = history.panel.targets.values
    positions = origins.at[:, None] + np.arange(-min(_RECENT, values.shape[1]), 0)
    recent, top = (
        read(values, origins.series, positions),
        history.extremes(origins.series, origins.at)[1],
    )
    at_top = recent == top[:, None]
    count, visits = (
        at_top.sum(axis=1),
        (at_top[:, 1:] & (recent[:, :-1] < top[:, None])).sum(axis=1),
    )
    rows, targets = np.nonzero((count >= _FEWEST_AT_TOP) & (visits >= _FEWEST_VISITS))
    below = np.sort(np.where(at_top, np.nan, -recent)[rows, :, targets], axis=1)
    rank = np.cumsum(np.diff(below, axis=1, prepend=-np.inf) > 0, axis=1)
    next_three = ((rank <= 3) & np.isfinite(below)).sum(axis=1)
    piled = (rank[:, -1] >= _FEWEST_DISTINCT) & (count[rows, targets] > next_three)
    ceiling = np.full(top.shape, np.inf)
    ceiling[rows[piled], targets[piled]] = top[rows[piled], targets[piled]]
    return ceiling
