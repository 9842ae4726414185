"""Statistics that skip NaN and withstand wild values. Those of rows reduce the last axis."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio

MAD_TO_DEVIATION = 1.4826
_FEWEST = 6  # values from which a spread is measured


def quantile(values: Floats, level: float) -> Floats:
    """The nearest value of each row. NumPy's `nanquantile` would loop over the rows."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    rank = np.rint(level * (np.isfinite(values).sum(axis=-1, keepdims=True) - 1)).astype(int)
    return np.take_along_axis(np.sort(values, axis=-1), rank, axis=-1)[..., 0]


def median(values: Floats) -> float:
    """Of a few values that are all known. NumPy's own spends most of its time on other cases."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def trimmed_mean(values: Floats) -> Floats:
    """Without each row's highest and lowest value, if it has more than two."""
    ordered, count = np.sort(values, axis=-1), np.isfinite(values).sum(axis=-1)
    cut, rank = (count > 2)[..., None], np.arange(values.shape[-1])
    kept = (rank >= cut) & (rank < count[..., None] - cut)
    return ratio(np.where(kept, ordered, 0).sum(axis=-1), count - 2 * cut[..., 0])


def around(values: Floats | Bools, cycle: int, reach: int, rows: Ints, positions: Ints) -> Floats:
    """The sum of the `reach` values on each side of these, a `cycle` apart."""
    padded = np.pad(values, ((0, 0), (cycle, -values.shape[1] % cycle)))
    sums = padded.reshape(len(values), -1, cycle).cumsum(axis=1)
    turn, phase = np.divmod(positions, cycle)
    low, high = (turn - reach).clip(0), (turn + reach + 1).clip(max=sums.shape[1] - 1)
    return np.asarray(sums[rows, high, phase] - sums[rows, low, phase] - values[rows, positions])


def winsorized(values: Floats, skewed: Bools) -> tuple[Floats, Floats]:
    """Each row's mean and deviation, with outliers pulled in. A `skewed` row keeps its tail."""
    middle, count = quantile(values, 0.5)[:, None], np.isfinite(values).sum(axis=1)
    away = np.abs(values - middle)
    reach = 3 * MAD_TO_DEVIATION * quantile(away, 0.5)
    reach[skewed] = np.maximum(reach[skewed], quantile(away[skewed], 0.99))
    pulled = np.clip(values - middle, -reach[:, None], reach[:, None])
    count = count * (count >= _FEWEST)
    mean = ratio(np.nansum(pulled, axis=1), count)
    variance = ratio(np.nansum((pulled - mean[:, None]) ** 2, axis=1), count - 1)
    return middle[:, 0] + mean, np.sqrt(variance)


def group_median(groups: Ints, values: Floats, size: int) -> Floats:
    """Of two middle values, the one nearer zero, so that one wild value of two does not count."""
    order, count = np.argsort(groups, kind="stable"), np.bincount(groups, minlength=size)
    rows, table = groups[order], np.full((size, count.max(initial=1)), np.nan)
    table[rows, np.arange(len(rows)) - (count.cumsum() - count)[rows]] = values[order]
    table.sort()
    every = np.arange(size)
    return np.clip(0, table[every, (count - 1) // 2], table[every, count // 2])


def group_mean(groups: Ints, values: Floats, weights: Floats, size: int) -> Floats:
    return ratio(np.bincount(groups, weights * values, size), np.bincount(groups, weights, size))
