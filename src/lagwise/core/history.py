"""What is known of each series before an origin: its values and running statistics."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.panel import Panel

T = TypeVar("T")
_ALL = slice(None)
_MOST_KEPT, _CELLS_KEPT = 200, 20_000_000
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
    unique, rows = np.unique(series, return_inverse=True)
    own, last = values[unique], (origins - 1).clip(0, values.shape[1] - 1)
    low, high = (pick.accumulate(own, axis=1)[rows, last] for pick in (np.fmin, np.fmax))
    return low, high


class History:
    """Statistics of each target over all positions before an origin, shaped (row, target)."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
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
        return self._before(self._totals, series, origins, targets)

    def scale(self, series: Ints, origins: Ints, targets: int | slice = _ALL) -> Floats:
        """MASE's denominator: the mean absolute seasonal change.

        Until half a season of those has been seen it would be mostly chance, and one near zero
        would swamp a panel's score, so the change from step to step stands in.
        """
        season = self.panel.season
        seasonal = self._before(self._seasonal_changes, series, origins, targets, season // 2)
        if season == 1 or np.isfinite(seasonal).all():
            return seasonal
        return np.where(np.isnan(seasonal), self.change(series, origins, targets), seasonal)

    def change(self, series: Ints, origins: Ints, targets: int | slice = _ALL) -> Floats:
        """The mean absolute change from one step to the next."""
        return self._before(self._step_changes, series, origins, targets)

    def last(self, series: Ints, origins: Ints) -> Floats:
        """The latest value that is not missing."""
        positions = self._latest[series, self._clip(origins - 1)]
        found = self._values[series[:, None], positions, np.arange(positions.shape[1])]
        return np.where(origins[:, None] > 0, found, np.nan)

    def extremes(self, series: Ints, origins: Ints) -> tuple[Floats, Floats]:
        """The lowest and the highest value."""
        return extremes(self._values, series, origins)

    def never_negative(self, origins: Ints) -> Bools:
        """Whether the target has stayed at or above zero, in every series."""
        return np.asarray(self._first_negative >= origins[:, None])

    def _clip(self, positions: Ints) -> Ints:
        return positions.clip(0, self._values.shape[1] - 1)

    def _before(
        self, sums: _Sums, series: Ints, origins: Ints, targets: int | slice, fewest: int = 0
    ) -> Floats:
        total, count = (part[series, self._clip(origins - 1), targets] for part in sums)
        return ratio(total, (count.T * (origins > 0)).T * (count >= fewest))

    def _changes(self, lag: int) -> _Sums:
        changes = np.full_like(self._values, np.nan)
        changes[:, lag:] = np.abs(self._values[:, lag:] - self._values[:, :-lag])
        return _running(changes)

    @cached_property
    def _totals(self) -> _Sums:
        return _running(self._values)

    @cached_property
    def _seasonal_changes(self) -> _Sums:
        return self._changes(self.panel.season)

    @cached_property
    def _step_changes(self) -> _Sums:
        return self._changes(1)

    @cached_property
    def _latest(self) -> Ints:
        positions = np.arange(self._values.shape[1], dtype=np.int32)[:, None]
        return np.maximum.accumulate(np.isfinite(self._values) * positions, axis=1)

    @cached_property
    def _first_negative(self) -> Ints:
        negative = (self._values < 0).any(axis=0)
        return np.where(negative.any(axis=0), negative.argmax(axis=0), np.iinfo(np.int64).max)


def _running(values: Floats) -> _Sums:
    seen = np.isfinite(values)
    return np.where(seen, values, 0).cumsum(axis=1), seen.cumsum(axis=1, dtype=np.int32)
