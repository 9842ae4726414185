"""Classical seasonal decomposition of many windows at once, with indices that may drift."""

import numpy as np
from scipy.ndimage import convolve1d

from lagwise.core.arrays import Floats, ratio
from lagwise.features.windows import carried, mean

_DECAYS = (0.95, 0.8, 0.6, 0.4)  # a cycle's weight against the next one's
_SHRINKAGE = 1.5  # times the indices' noise; James and Stein's rule allows up to 2
_MOST_CYCLES = 10  # that count as evidence for one decay over another


def seasonal_indices(values: Floats, season: int) -> Floats:
    """Additive indices, shaped (row, phase), for rows that hold whole cycles and may have gaps.

    Each phase's index is a fading mean of its distances from a centred moving average. Rates of
    fading are weighted by how well they predict a cycle that is left out, and the indices are
    shrunk toward zero as far as they are noise (Miller and Williams).
    """
    if season == 1:
        return np.zeros((len(values), 1))
    by_cycle = (values - _moving_average(values, season)).reshape(len(values), -1, season)
    indices, errors = zip(*(_faded(by_cycle, decay) for decay in _DECAYS), strict=True)
    count = np.minimum(np.isfinite(by_cycle).sum(axis=(1, 2)), _MOST_CYCLES * season)
    weights = likelihood_weights(np.array(errors), count / 4)
    return np.asarray((weights[..., None] * np.array(indices)).sum(axis=0))


def likelihood_weights(mean_squares: Floats, count: Floats) -> Floats:
    """Akaike weights along the first axis, for fits to `count` values with these mean errors."""
    logs = np.nan_to_num(np.log(mean_squares + np.finfo(float).tiny))
    weights = np.exp(-count / 2 * (logs - logs.min(axis=0)))
    return np.asarray(weights / weights.sum(axis=0))


def _moving_average(values: Floats, season: int) -> Floats:
    """Over a whole cycle. Near an end or a gap it keeps its nearest complete value."""
    kernel = (np.ones(season) if season % 2 else np.r_[0.5, np.ones(season - 1), 0.5]) / season
    seen = np.isfinite(values)
    total, share = (
        convolve1d(a, kernel, mode="constant") for a in (np.where(seen, values, 0), seen * 1.0)
    )
    # Where some phases never have a value, the rest make a whole cycle.
    whole = share >= 0.99 * share.max(axis=1, keepdims=True)
    return carried(carried(ratio(total, share * whole))[:, ::-1])[:, ::-1]


def _faded(by_cycle: Floats, decay: float) -> tuple[Floats, Floats]:
    """The shrunk indices, and the mean squared error of predicting each cycle from the others."""
    seen, (rows, cycles, season) = np.isfinite(by_cycle) * 1.0, by_cycle.shape
    known, ages = np.nan_to_num(by_cycle), np.arange(cycles)[::-1]
    others = decay ** np.abs(ages[:, None] - ages) * (1 - np.eye(cycles))
    misses = (by_cycle - ratio(others @ known, others @ seen)).reshape(rows, -1)
    error = mean(misses**2, np.repeat(0.9**ages, season))

    weights = decay**ages
    indices = ratio(weights @ known, weights @ seen)
    indices = np.nan_to_num(indices - mean(indices)[:, None])
    count = mean(ratio((weights @ seen) ** 2, weights**2 @ seen))
    noise = ratio(error / (count + 1), (indices**2).sum(axis=1) / (season - 1))
    return indices * np.nan_to_num(1 - _SHRINKAGE * noise).clip(0, 1)[:, None], error
