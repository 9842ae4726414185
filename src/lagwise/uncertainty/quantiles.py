"""The shape of an interval before it is calibrated."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History, ratio, read


def shape(levels: tuple[float, ...]) -> Floats:
    """Each quantile's distance from the median, where the 0.9 quantile's is 1.

    It is the logistic distribution's, since forecast errors have heavier tails than the normal.
    """
    shares = np.asarray(levels)
    return np.asarray(np.log(shares / (1 - shares)) / np.log(9))


def from_volatility(
    history: History, origins: Origins, task: Task, follows_last: bool = False
) -> Floats:
    """Offsets for a model with no view of its own errors: the recent size of seasonal changes,
    growing with each season ahead as a random walk's would.

    One that `follows_last`, the latest value, misses its first steps by no more than a walk of
    single steps would.
    """
    panel, season = history.panel, history.panel.season
    span = season + max(2 * season, task.horizon, 12)
    window = read(panel.targets.values, origins.series, origins.at[:, None] + np.arange(-span, 0))
    guess = 0.5 * np.abs(history.last(origins.series, origins.at))  # where no change was seen yet

    def walk(lag: int, overall: Floats) -> Floats:
        changes = np.abs(window[:, lag:] - window[:, :-lag])
        local = ratio(np.nansum(changes, axis=1), np.isfinite(changes).sum(axis=1))
        sizes = [0.7 * local + 0.3 * overall, overall, guess]
        size = np.select([np.isfinite(one) for one in sizes], sizes, 0.0)
        growth = np.sqrt(1 + (task.gap + np.arange(task.horizon)) // lag)
        return np.asarray(size[:, None] * growth[:, None])

    size = walk(season, history.scale(origins.series, origins.at))
    if follows_last:
        size = np.minimum(size, walk(1, history.change(origins.series, origins.at)))
    # For errors of this shape, the 0.9 quantile is about 1.6 mean absolute errors.
    return 1.6 * size[..., None] * shape(task.levels)
