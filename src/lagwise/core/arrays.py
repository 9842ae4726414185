"""Names for the array types in signatures, and division that allows for empty cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def known_mean(values: Floats, axis: int) -> Floats:
    """Of the values that are not NaN, and NaN (without a warning) where there are none."""
    return ratio(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))
