"""Statistics of windows of values that ignore what is missing."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio


class Window:
    """Consecutive values of one column, a row each, with means over any stretch of them."""

    def __init__(self, values: Floats) -> None:
        self.values, self.length = values, values.shape[1]
        seen = np.isfinite(values)
        self._sums = np.zeros((len(values), self.length + 1))
        self._counts = np.zeros(self._sums.shape, dtype=np.int32)
        np.cumsum(np.where(seen, values, 0), axis=1, out=self._sums[:, 1:])
        np.cumsum(seen, axis=1, out=self._counts[:, 1:])

    def at(self, rows: Ints, positions: Ints) -> Floats:
        found = self.values.ravel().take(rows * self.length + positions, mode="clip")
        return np.where((positions >= 0) & (positions < self.length), found, np.nan)

    def between(self, rows: Ints, start: Ints | int, stop: Ints | int) -> Floats:
        """The mean from `start` up to `stop`, ignoring what is missing."""
        start, stop = (
            rows * (self.length + 1) + np.minimum(np.maximum(end, 0), self.length)
            for end in (start, stop)
        )
        sums, counts = self._sums.ravel(), self._counts.ravel()
        return ratio(sums[stop] - sums[start], counts[stop] - counts[start])

    def trailing(self, n: int) -> Floats:
        """At every position, the mean of the `n` values up to it."""
        start = np.maximum(np.arange(1, self.length + 1) - n, 0)
        sums, counts = (a[:, 1:] - a[:, start] for a in (self._sums, self._counts))
        return ratio(sums, counts)

    def recent(self, n: int) -> Floats:
        """Each row's mean over its last `n` positions."""
        return self.between(np.arange(len(self.values)), self.length - n, self.length)


def mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Along the last axis, ignoring NaN, and NaN (without a warning) where all are missing."""
    seen = np.isfinite(values)
    weights = np.broadcast_to(weights, values.shape[-1:]).astype(values.dtype)
    totals = np.einsum("...i,i", np.where(seen, values, 0), weights)
    return ratio(totals, np.einsum("...i,i", seen, weights))


def quantiles(values: Floats, *levels: float) -> list[Floats]:
    """Along the last axis, ignoring NaN. Many times faster than numpy's on short rows."""
    ordered = np.sort(values, axis=-1)
    last = np.maximum(np.isfinite(values).sum(axis=-1, keepdims=True) - 1, 0)

    def at(positions: Floats) -> Floats:
        return np.take_along_axis(ordered, positions.astype(int), axis=-1)[..., 0]

    return [(at(np.floor(level * last)) + at(np.ceil(level * last))) / 2 for level in levels]


def latest(values: Floats) -> Floats:
    """Each row's last value that is not missing."""
    back = np.isfinite(values[:, ::-1]).argmax(axis=1)
    return np.asarray(values[np.arange(len(values)), -1 - back])


def often_zero(values: Floats) -> Bools:
    """Whether a quarter or more of each row's known values are zero."""
    return np.asarray(4 * (values == 0).sum(axis=1) >= np.isfinite(values).sum(axis=1))


def indicators(codes: Floats, wanted: Ints) -> Floats:
    """A new last axis that says which of `wanted` each code is; NaN where it is missing."""
    return np.where(np.isnan(codes)[..., None], np.nan, codes[..., None] == wanted)


def first_finite(*levels: Floats) -> Floats:
    return np.select([np.isfinite(level) for level in levels], levels, 0.0)


def carried(values: Floats) -> Floats:
    """Along the last axis, each gap takes the value before it."""
    latest_seen = np.maximum.accumulate(np.isfinite(values) * np.arange(values.shape[-1]), axis=-1)
    return np.take_along_axis(values, latest_seen, axis=-1)
