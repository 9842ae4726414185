"""Exponential smoothing of many windows at once.

No parameter is optimised. Each method is run on a small grid of them, whose forecasts are averaged
by their likelihood, which is steadier on short series.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from lagwise.core.arrays import Bools, Floats, ratio
from lagwise.features.decomposition import likelihood_weights, seasonal_indices
from lagwise.features.windows import mean, often_zero

_ALPHAS = (0.03, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8, 1.0)
_DAMPING = 0.9
_MEMORY, _CYCLES_REMEMBERED = 33, 3  # errors fade over so many steps, or cycles if that is longer
_LARGEST_LESSON = 2  # mean changes; a larger error moves the trend no further


@dataclass(frozen=True)
class Method:
    """A level, with `drift` of the window's linear slope, or else with a damped local trend."""

    drift: float = 0.0
    betas: tuple[float, ...] = (0.0,)


THETA = Method(drift=0.5)  # in Hyndman and Billah's form
DRIFT, DAMPED = Method(drift=1.0), Method(betas=(0.05, 0.2, 0.5))


@dataclass(frozen=True)
class Smoothed:
    """Forecasts by row and step. A positive row is seasonally adjusted by division, and smoothed
    on the scale of its square root, where `level`, `path` and `deviation` then are."""

    positive: Bools
    level: Floats
    path: Floats
    deviation: Floats
    indices: Floats

    def adjusted(self, values: Floats) -> Floats:
        """In the target's units, without the season."""
        return np.where(self.positive, values.clip(0) ** 2, values)

    def at(self, deviations: float) -> Floats:
        """So many standard errors above the median."""
        return self._with_season(self.adjusted(self.path + deviations * self.deviation))

    @property
    def mean(self) -> Floats:
        return self._with_season(self.adjusted(self.path) + self.positive * self.deviation**2)

    def _with_season(self, values: Floats) -> Floats:
        return np.where(
            self.positive, values * np.exp(self.indices * self.positive), values + self.indices
        )


def window_length(season: int) -> int:
    """Whole cycles: a dozen or more of a short one, and at least four of a long one."""
    return season * int(np.clip(220 // season, 4, max(12, 64 // season)))


def smoothed(values: Floats, season: int, n: int, methods: Sequence[Method]) -> Smoothed:
    """The mean of some methods' forecasts of `n` steps. Rows of `values` hold whole cycles."""
    positive = ~np.any(values <= 0, axis=1, keepdims=True)
    logs = np.log(values, out=values.copy(), where=positive)
    indices = seasonal_indices(logs, season)
    rest = logs - np.tile(indices, values.shape[1] // season)
    rest = np.exp(rest / 2, out=rest, where=positive)
    rest = rest[:, np.isfinite(rest).any(axis=0).argmax() :]

    is_sparse = often_zero(values)
    fading = 1 - 1 / max(_MEMORY, _CYCLES_REMEMBERED * season)
    levels, paths, variances = map(
        np.array, zip(*(_run(rest, n, one, fading, is_sparse) for one in methods), strict=True)
    )
    count = np.isfinite(rest).sum(axis=1, keepdims=True)
    # Errors in the sample understate later ones, by more the more that was estimated from it.
    variance = variances.mean(axis=0) * (1 + ratio(np.array(season + 2), count)) + paths.var(axis=0)
    indices = indices[:, np.arange(n) % season]
    return Smoothed(positive, levels.mean(axis=0), paths.mean(axis=0), np.sqrt(variance), indices)


def _run(
    values: Floats, n: int, method: Method, fading: float, is_sparse: Bools
) -> tuple[Floats, Floats, Floats]:
    """The last level, and each step's forecast and variance."""
    alpha, beta = np.array(list(product(_ALPHAS, method.betas))).T[..., None]
    slope, damping = _slope(values), _DAMPING * any(method.betas)
    drift, trend = method.drift * slope, slope * any(method.betas)
    level, trend, squares = _filter(
        values, alpha, alpha * beta, damping, drift, trend, fading, is_sparse
    )
    count = np.maximum(np.isfinite(values).sum(axis=1), 1)
    weights, steps = likelihood_weights(squares, count), np.arange(1, n + 1)

    reach, errors = np.cumsum(damping**steps), weights * squares
    level, trend = ((weights * part).sum(axis=0)[:, None] for part in (level, trend))
    echoes = (alpha * (1 + beta * reach)) ** 2
    variance = errors.T @ (1 + echoes.cumsum(axis=1) - echoes)
    variance += ((errors * alpha**2).sum(axis=0) / count)[:, None] * steps**2  # of the slope
    return level, level + trend * reach + drift[:, None] * steps, variance


def _filter(
    values: Floats,
    alpha: Floats,
    gain: Floats,
    damping: float,
    drift: Floats,
    trend: Floats,
    fading: float,
    is_sparse: Bools,
) -> tuple[Floats, Floats, Floats]:
    """Holt's recursion in its error-correction form, by parameter and row: the last level and
    trend, and the errors' variance.

    The variance comes from absolute errors, which an outlier moves less than squares. But where
    many values are zero the others are no outliers, and absolute errors would favour a zero level.
    """
    seen = np.isfinite(values)
    begun, first = np.maximum.accumulate(seen, axis=1), seen.argmax(axis=1)[:, None]
    start = mean(
        np.take_along_axis(values, np.minimum(first + np.arange(3), values.shape[1] - 1), 1)
    )
    ones = np.ones_like(alpha)
    level, trend = ones * (np.nan_to_num(start) - 2 * (drift + trend)), ones * trend
    sizes, count = np.zeros_like(level), np.zeros(len(values))
    largest = _LARGEST_LESSON * mean(np.abs(np.diff(values, axis=1)))
    largest[is_sparse | np.isnan(largest)] = np.inf
    for value, is_seen, is_on in zip(
        *(np.ascontiguousarray(a.T) for a in (np.nan_to_num(values), seen, begun)), strict=True
    ):
        level += drift * is_on
        if damping:
            trend *= np.where(is_on, damping, 1.0)
            level += trend * is_on
        error = (value - level) * is_seen
        level += alpha * error
        kept = np.where(is_seen, fading, 1.0)
        sizes, count = (
            kept * sizes + np.where(is_sparse, error**2, np.abs(error)),
            kept * count + is_seen,
        )
        if damping:
            trend += gain * error.clip(-largest, largest)
    sizes /= np.maximum(count, 1)
    return level, trend, np.where(is_sparse, sizes, np.pi / 2 * sizes**2)


def _slope(values: Floats) -> Floats:
    times = np.arange(values.shape[1]) + 0 * values
    centred = times - mean(times)[:, None]
    return np.nan_to_num(ratio(mean(centred * values), mean(centred**2)))
