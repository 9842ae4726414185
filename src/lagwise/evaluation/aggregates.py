"""Direct forecasts of aggregates, by exponential smoothing.

Sums are smooth, so their errors come mostly from the trend. A steady drift and a damped local trend
are combined by how well each did from earlier origins (time series cross-validation). The fit one
step ahead says little about that.
"""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.features.smoothing import DAMPED, DRIFT, Method, smoothed

_METHODS = (DRIFT, DAMPED)
_HALF_HORIZONS = range(2, 9)  # how far back the earlier origins lie
_SHARPNESS = 5  # a method's weight goes by this inverse power of its mean squared error
_MOST_TESTED = 200  # aggregates; the others follow how the methods did on these


def direct_means(sums: Floats, season: int, n: int) -> Floats:
    """By aggregate and step, for `n` steps after the end of `sums`."""
    forecasts = np.array([_means(sums, season, n, method) for method in _METHODS])
    return np.asarray((_weights(sums, season, n)[..., None] * forecasts).sum(axis=0))


def _weights(sums: Floats, season: int, n: int) -> Floats:
    """By method and aggregate. Half of the evidence is an aggregate's own, and half that of all."""
    tested = np.argsort(-np.abs(sums).sum(axis=1), kind="stable")[:_MOST_TESTED]
    errors = _past_errors(sums[tested], season, n)
    # One aggregate that a method fits exactly must not decide for all.
    own = np.log(errors + errors.mean(axis=0) / 100 + np.finfo(float).tiny)
    logs = np.repeat(own.mean(axis=1, keepdims=True), len(sums), axis=1)
    logs[:, tested] = (logs[:, tested] + own) / 2
    weights = np.exp(-_SHARPNESS * (logs - logs.min(axis=0)))
    return np.asarray(weights / weights.sum(axis=0))


def _past_errors(sums: Floats, season: int, n: int) -> Floats:
    """The sum of squares, by method and aggregate. It is 0 where the history is too short."""
    length = sums.shape[1]
    stops = {length - n * halves // 2 for halves in _HALF_HORIZONS}
    stops = {stop for stop in stops if stop >= 2 * season + 2}
    if not stops:
        return np.zeros((len(_METHODS), len(sums)))
    pasts = np.vstack([_padded(sums[:, :stop], max(stops)) for stop in sorted(stops)])
    actual = np.vstack([sums[:, stop : stop + n] for stop in sorted(stops)])
    errors = np.array([_means(pasts, season, n, method) - actual for method in _METHODS])
    return np.asarray((errors**2).reshape(len(_METHODS), len(stops), len(sums), n).sum(axis=(1, 3)))


def _means(values: Floats, season: int, n: int, method: Method) -> Floats:
    whole_cycles = values.shape[1] + -values.shape[1] % season
    return smoothed(_padded(values, whole_cycles), season, n, [method]).mean


def _padded(values: Floats, length: int) -> Floats:
    return np.pad(values, ((0, 0), (length - values.shape[1], 0)), constant_values=np.nan)
