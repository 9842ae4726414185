"""What is known of each series before an origin: its values and running statistics."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.panel import Panel

T = TypeVar("T")
_ALL = slice(None)
_MOST_KEPT, _CELLS_KEPT = 200, 20_000_000
_CELLS_AT_ONCE = 2_000_000
_Sums = tuple[Floats, Ints]  # running totals, and how many values are in each


def read(
    values: Floats,
    series: Ints,
    positions: Ints,
    limit: Ints | None = None,
    column: int | None = None,
) -> Floats:
    """`values[series, positions]`, with NaN outside the data and from `limit` on.

    `values` is (series, position, ...), `positions` is (row, n); the result is (row, n, ...), or
    (row, n) for one `column`.
    """
    length = values.shape[1]
    top = length if limit is None else np.minimum(limit, length)[:, None]
    flat, index = values.reshape(-1, *values.shape[2:]), series[:, None] * length + positions
    if column is not None:
        flat, index = flat.ravel(), index * values.shape[-1] + column
    found = flat.take(index, axis=0, mode="clip")
    found[(positions < 0) | (positions >= top)] = np.nan
    return found


def extremes(values: Floats, series: Ints, origins: Ints) -> tuple[Floats, Floats]:
    """Of each column of `values` (series, position, column) before each origin."""
    low, high = np.empty((2, len(series), values.shape[2]))
    last = (origins - 1).clip(0, values.shape[1] - 1)
    for own, rows, which in _batches(values, series):
        low[rows] = np.fmin.accumulate(own, axis=1)[which, last[rows]]
        high[rows] = np.fmax.accumulate(own, axis=1)[which, last[rows]]
    return low, high


def _batches(values: Floats, series: Ints) -> Iterator[tuple[Floats, Ints, Ints]]:
    """The values of a few of `series` at a time, the rows that name them, and which each names."""
    unique, which = np.unique(series, return_inverse=True)
    size = max(1, _CELLS_AT_ONCE * len(values) // max(1, values.size))
    for first in range(0, len(unique), size):
        rows = np.flatnonzero((which >= first) & (which < first + size))
        yield values[unique[first : first + size]], rows, which[rows] - first


class History:
    """Statistics of each target over all positions before an origin, shaped (row, target).

    Running sums make each further question quick, and take several times the targets' memory.
    """

    def __init__(self, panel: Panel, keeps_sums: bool = True) -> None:
        self.panel, self._keeps_sums = panel, keeps_sums
        self._sums: dict[int, _Sums] = {}
        self._values = panel.targets.values
        self._kept: dict[bool, dict[Hashable, Any]] = {False: {}, True: {}}

    def cached(self, key: Hashable, compute: Callable[[], T], large: bool = False) -> T:
        """`compute()`, worked out once for all the candidates that share this history.

        A `large` result is about the size of the panel, so fewer of those are kept.
        """
        kept = self._kept[large]
        kept[key] = kept.pop(key) if key in kept else compute()
        if len(kept) > (np.clip(_CELLS_KEPT // self._values.size, 3, 30) if large else _MOST_KEPT):
            del kept[next(iter(kept))]
        return cast(T, kept[key])

    def mean(self, series: Ints, origins: Ints, targets: int | slice = _ALL) -> Floats:
        return self._mean(0, series, origins, targets)

    def scale(self, series: Ints, origins: Ints, targets: int | slice = _ALL) -> Floats:
        """MASE's denominator: the mean absolute seasonal change.

        Until half a season of those has been seen it would be mostly chance, and one near zero
        would swamp a panel's score, so the change from step to step stands in.
        """
        season = self.panel.season
        seasonal = self._mean(season, series, origins, targets, season // 2)
        if season == 1 or np.isfinite(seasonal).all():
            return seasonal
        return np.where(np.isnan(seasonal), self.change(series, origins, targets), seasonal)

    def change(self, series: Ints, origins: Ints, targets: int | slice = _ALL) -> Floats:
        """The mean absolute change from one step to the next."""
        return self._mean(1, series, origins, targets)

    def squared_change(self, series: Ints, origins: Ints, lag: int) -> Floats:
        """The mean squared change over `lag` steps."""
        return self._in_batches(lambda values: _changes(values, lag) ** 2, series, origins)

    def last(self, series: Ints, origins: Ints) -> Floats:
        """The latest value that is not missing."""
        positions = self._latest[series, (origins - 1).clip(0, self._values.shape[1] - 1)]
        found = self._values[series[:, None], positions, np.arange(positions.shape[1])]
        return np.where(origins[:, None] > 0, found, np.nan)

    def extremes(self, series: Ints, origins: Ints) -> tuple[Floats, Floats]:
        """The lowest and the highest value."""
        return extremes(self._values, series, origins)

    def never_negative(self, origins: Ints) -> Bools:
        """Whether the target has stayed at or above zero, in every series."""
        return np.asarray(self._first_negative >= origins[:, None])

    def _mean(
        self, lag: int, series: Ints, origins: Ints, targets: int | slice, fewest: int = 0
    ) -> Floats:
        """Of the absolute changes over `lag` steps, or with no lag of the values themselves."""

        def terms(values: Floats) -> Floats:
            return _changes(values, lag) if lag else values

        if not self._keeps_sums:
            return self._in_batches(terms, series, origins, fewest)[:, targets]
        if lag not in self._sums:
            self._sums[lag] = _running(terms(self._values))
        return _before(self._sums[lag], series, origins, targets, fewest)

    def _in_batches(
        self, terms: Callable[[Floats], Floats], series: Ints, origins: Ints, fewest: int = 0
    ) -> Floats:
        """The mean of the values' `terms`, with no array as large as the panel."""
        found = np.empty((len(series), self._values.shape[2]))
        for own, rows, which in _batches(self._values, series):
            found[rows] = _before(_running(terms(own)), which, origins[rows], _ALL, fewest)
        return found

    @cached_property
    def _latest(self) -> Ints:
        positions = np.arange(self._values.shape[1], dtype=np.int32)[:, None]
        return np.maximum.accumulate(np.isfinite(self._values) * positions, axis=1)

    @cached_property
    def _first_negative(self) -> Ints:
        negative = (self._values < 0).any(axis=0)
        return np.where(negative.any(axis=0), negative.argmax(axis=0), np.iinfo(np.int64).max)


def _changes(values: Floats, lag: int) -> Floats:
    """Absolute, and NaN for the first `lag` positions."""
    changes = np.full_like(values, np.nan)
    np.subtract(values[:, lag:], values[:, :-lag], out=changes[:, lag:])
    return np.abs(changes, out=changes)


def _running(values: Floats) -> _Sums:
    seen = np.isfinite(values)
    totals = np.where(seen, values, 0)
    return totals.cumsum(axis=1, out=totals), seen.cumsum(axis=1, dtype=np.int32)


def _before(sums: _Sums, series: Ints, origins: Ints, targets: int | slice, fewest: int) -> Floats:
    last = (origins - 1).clip(0, sums[0].shape[1] - 1)
    total, count = (part[series, last, targets] for part in sums)
    return ratio(total, (count.T * (origins > 0)).T * (count >= fewest))
