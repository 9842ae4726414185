"""A table of features that knows what each column means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.history import ratio
from lagwise.features.scaling import Scaling

# How a value is turned back for the reader: a level or a change of the row's target, or neither.
Unit = Literal["level", "change", "plain"]


@dataclass(frozen=True)
class Feature:
    source: str | None  # the user's column; None for the target being predicted
    detail: str  # what follows the column's name, such as "same hour 7 days earlier"
    unit: Unit = "plain"
    lag: int | None = None  # steps before the predicted time
    before_origin: int | None = None  # or steps before the origin, 1 being the last value seen
    labels: tuple[str, ...] | None = None
    includes: tuple[int, ...] = ()  # other features of the table that are added into this one
    ours: bool = False  # made from no column of the user's, so that `detail` is its whole name

    @classmethod
    def made(cls, source: str, name: str, labels: tuple[str, ...] | None = None) -> "Feature":
        return cls(source, name, labels=labels, ours=True)


class FeatureTable:
    def __init__(self) -> None:
        self.features: list[Feature] = []
        self._columns: list[Floats] = []

    def add(self, feature: Feature, values: Floats | Ints) -> None:
        self.features.append(feature)
        self._columns.append(np.asarray(values, dtype=np.float32))

    def matrix(self) -> Floats:
        return np.array(self._columns).T


@dataclass(frozen=True)
class Design:
    """Rows ready for a learner."""

    table: FeatureTable
    scaling: Scaling
    level: str | None  # what the scaling's level is, in words, if there is one

    @cached_property
    def features(self) -> Floats:
        return self.table.matrix()

    @property
    def categorical(self) -> list[int]:
        return [i for i, feature in enumerate(self.table.features) if feature.labels is not None]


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


def indicators(codes: Floats, wanted: Ints) -> Floats:
    """A new last axis that says which of `wanted` each code is; NaN where it is missing."""
    return np.where(np.isnan(codes)[..., None], np.nan, codes[..., None] == wanted)
