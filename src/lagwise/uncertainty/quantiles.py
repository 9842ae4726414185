"""Quantiles for a model with no view of its own errors, and every forecast's final form."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats, known_mean, ratio
from lagwise.core.forecasts import Forecasts, Origins, Task
from lagwise.core.history import History, read
from lagwise.uncertainty.bounds import limits

_SKEW_EVIDENCE = 4  # times the variance of the mean, which chance seldom reaches
_NEIGHBOURS, _LONGEST_SEASON = 15, 48
_UNEXPLAINED = 0.9  # of the distances; groups of mere noise leave about 0.96
_SKEW_STEPS = 120  # of history, that show whether values are skewed


@dataclass(frozen=True)
class Final:
    """Forecasts as users get them. `quantiles` adds an axis of levels to `point`."""

    point: Floats
    quantiles: Floats
    mean: Floats


def finished(
    forecasts: Forecasts,
    factors: Floats,
    history: History,
    origins: Origins,
    task: Task,
    bounds: tuple[Floats, Floats] | None = None,
) -> Final:
    """Calibrated, ordered and within bounds. `factors` is (step, level), or has origins too."""
    low, high = bounds or limits(history, origins, task)
    offsets = np.sort(forecasts.offsets * factors[..., None, :], axis=-1)
    if task.shapes_bands and offsets.size:
        offsets = np.where(
            _wanders(history, origins)[:, None, :, None], _widening(offsets), offsets
        )
    quantiles = forecasts.median[..., None] + offsets
    quantiles = (quantiles.round() if task.counts else quantiles).clip(
        low[..., None], high[..., None]
    )
    return Final(forecasts.point.clip(low, high), quantiles + 0.0, forecasts.mean.clip(low, high))


def sampled(
    quantiles: Floats,
    history: History,
    origins: Origins,
    task: Task,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Independent draws at each step, on a new last axis. Between and beyond its quantiles, the
    distribution is taken as logistic."""
    knots, draws = shape(task.levels), shape(rng.random((*quantiles.shape[:-1], count)))
    above = np.searchsorted(knots, draws).clip(1, len(knots) - 1)
    low, high = (np.take_along_axis(quantiles, index, axis=-1) for index in (above - 1, above))
    values = low + (high - low) * (draws - knots[above - 1]) / (knots[above] - knots[above - 1])
    floor, ceiling = limits(history, origins, task)
    return np.asarray(
        (values.round() if task.counts else values).clip(floor[..., None], ceiling[..., None])
    )


def _wanders(history: History, origins: Origins) -> Bools:
    """By origin and target: whether changes pile up as a random walk's do (a variance ratio)."""
    lag = history.panel.season if history.panel.season > 1 else 4
    window = _window(history, origins, max(_SKEW_STEPS, 4 * lag))
    return np.asarray(_mean_change(window, lag) > 0.7 * np.sqrt(lag) * _mean_change(window, 1))


def _widening(offsets: Floats) -> Floats:
    """Offsets that never shrink from one step to the next, and stay near the given ones."""
    sizes = np.abs(offsets)
    below = np.minimum.accumulate(sizes[:, ::-1], axis=1)[:, ::-1]
    return np.sort(np.sign(offsets) * (np.maximum.accumulate(sizes, axis=1) + below) / 2, axis=-1)


def with_history_band(
    point: Floats,
    history: History,
    origins: Origins,
    task: Task,
    is_mean: bool,
    follows_last: bool = False,
) -> Forecasts:
    """The band and the skew that the series' own recent values suggest."""
    skew = (
        recent_skew(history, origins)[:, None, :, None]
        * np.array([-is_mean, not is_mean])
        * task.shapes_bands
    )
    offsets = from_volatility(history, origins, task, follows_last)
    return Forecasts(point, offsets, np.broadcast_to(skew, (*point.shape, 2)))


def recent_skew(history: History, origins: Origins) -> Floats:
    """The mean less the median of recent values' distances from their usual one.

    Growth or a peaked season would pass for skew. So the usual value is that of the neighbouring
    steps, or that of the same point of a short season, whichever leaves less. Such small
    groups understate skew, so where neither explains the values, it is the median of them all.
    """
    season = history.panel.season if history.panel.season <= _LONGEST_SEASON else 1
    window = _window(
        history, origins, _NEIGHBOURS * season * max(1, _SKEW_STEPS // _NEIGHBOURS // season)
    )
    rows, _, targets = window.shape
    whole, neighbours = window[:, :, None], window.reshape(rows, -1, _NEIGHBOURS, targets)
    skew, left = _skew(neighbours.swapaxes(1, 2)), _distance(neighbours.swapaxes(1, 2))
    if season > 1:
        phases = window.reshape(rows, -1, season, targets)
        by_phase, left = _skew(phases), np.minimum(left, _distance(phases))
        skew = np.where(np.abs(by_phase) < np.abs(skew), by_phase, skew)
    skew = np.where(left > _UNEXPLAINED * _distance(whole), _skew(whole), skew)
    count = np.isfinite(window).sum(axis=1)
    # A smooth peak, such as an epidemic's, is no skewed noise: its steps are small beside it.
    skew = skew * (count * _mean_change(window, 1) > _distance(neighbours.swapaxes(1, 2)))
    is_sparse = ((window == 0).sum(axis=1) > count / 2) & (skew != 0)
    return np.where(is_sparse, ratio(np.nansum(window, axis=1), count), skew)


def _skew(groups: Floats) -> Floats:
    """Of values shaped (row, member, group, target), about their group's median."""
    rest = (groups - _median(groups)[:, None]).reshape(len(groups), -1, groups.shape[3])
    count = np.isfinite(rest).sum(axis=1)
    mean = ratio(np.nansum(rest, axis=1), count)
    skew, noise = (
        mean - _median(rest),
        ratio(np.nansum((rest - mean[:, None]) ** 2, axis=1), count**2),
    )
    is_clear = (skew**2 > _SKEW_EVIDENCE * noise) | ((groups == 0).sum(axis=(1, 2)) > count / 2)
    return np.where(is_clear, np.nan_to_num(skew), 0.0)


def _distance(groups: Floats) -> Floats:
    """The summed distance of such values from their group's median."""
    return np.asarray(np.nansum(np.abs(groups - _median(groups)[:, None]), axis=(1, 2)))


def _median(values: Floats) -> Floats:
    """Along the second axis, ignoring NaN."""
    middle = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True) - 1, 0) / 2
    ends = np.concatenate([np.floor(middle), np.ceil(middle)], axis=1).astype(int)
    return np.asarray(np.take_along_axis(np.sort(values, axis=1), ends, axis=1).mean(axis=1))


def _window(history: History, origins: Origins, span: int) -> Floats:
    return read(
        history.panel.targets.values, origins.series, origins.at[:, None] + np.arange(-span, 0)
    )


def _mean_change(window: Floats, lag: int) -> Floats:
    changes = np.abs(window[:, lag:] - window[:, :-lag])
    return known_mean(changes, 1)


def shape(levels: tuple[float, ...] | Floats) -> Floats:
    """Each quantile's distance from the median, where the 0.9 quantile's is 1.

    It is the logistic distribution's, since forecast errors have heavier tails than the normal.
    """
    shares = np.asarray(levels)
    return np.asarray(np.log(shares / (1 - shares)) / np.log(9))


def laplace_shape(levels: tuple[float, ...]) -> Floats:
    """As `shape`, with a sharper peak and heavier tails: for errors whose size is itself unsure."""
    apart = np.asarray(levels) - 0.5
    return np.asarray(-np.sign(apart) * np.log1p(-2 * np.abs(apart)) / np.log(5))


def from_volatility(
    history: History, origins: Origins, task: Task, follows_last: bool = False
) -> Floats:
    """Offsets for a model with no view of its own errors: the recent size of seasonal changes,
    growing with each season ahead as a random walk's would.

    One that `follows_last`, the latest value, misses its first steps by no more than a walk of
    single steps would.
    """
    season = history.panel.season
    span = season + max(2 * season, task.horizon, 12)
    window = _window(history, origins, span)
    guess = 0.5 * np.abs(history.last(origins.series, origins.at))  # where no change was seen yet

    def walk(lag: int, overall: Floats) -> Floats:
        local = _mean_change(window, lag)
        sizes = [0.7 * local + 0.3 * overall, overall, guess]
        size = np.select([np.isfinite(one) for one in sizes], sizes, 0.0)
        growth = np.sqrt(1 + (task.gap + np.arange(task.horizon)) // lag)
        return np.asarray(size[:, None] * growth[:, None])

    size = walk(season, history.scale(origins.series, origins.at))
    if follows_last:
        size = np.minimum(size, walk(1, history.change(origins.series, origins.at)))
    # For errors of this shape, the 0.9 quantile is about 1.6 mean absolute errors.
    return 1.6 * size[..., None] * shape(task.levels)
