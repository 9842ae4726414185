"""How a series goes with its own past."""

import numpy as np

from lagwise.core.arrays import Floats, ratio


def autocorrelation(values: Floats, lags: int) -> Floats:
    """The sample autocorrelation at lags 1 to `lags`, along the last axis.

    NaN marks a gap, and is the result for a series that does not vary. This equals statsmodels'
    `acf` with missing="conservative", which is slow to import and takes one series at a time.
    """
    seen = np.isfinite(values)
    total = np.where(seen, values, 0).sum(axis=-1, keepdims=True)
    centred = np.where(seen, values - ratio(total, seen.sum(axis=-1, keepdims=True)), 0)
    pairs = ((centred[..., lag:], centred[..., : -lag or None]) for lag in range(lags + 1))
    sums = np.stack([(later * earlier).sum(axis=-1) for later, earlier in pairs], axis=-1)
    return ratio(sums[..., 1:], sums[..., :1])
