"""Operations on a matrix that holds one stretch of one series in each row."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.features.windows import quantiles


@dataclass(frozen=True)
class Entries:
    """A table whose fields are columns of equal length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: Bools | Ints) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """In order of the first column."""
        none = np.empty(0, dtype=int)
        columns = [
            np.concatenate([none, *(getattr(p, f.name) for p in parts)]) for f in fields(cls)
        ]
        return cls(*columns)[np.argsort(columns[0], kind="stable")]


@dataclass(frozen=True)
class Runs(Entries):
    """Stretches of columns from `start` up to `stop`, ordered by row and then by start."""

    row: Ints
    start: Ints
    stop: Ints

    @classmethod
    def of(cls, mask: Bools) -> "Runs":
        row, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
        return cls(row[::2], edges[::2], edges[1::2])

    @property
    def length(self) -> Ints:
        return self.stop - self.start

    def cells(self) -> tuple[Ints, Ints, Ints]:
        """The run, the row and the column of every cell."""
        run = np.repeat(np.arange(len(self.row)), self.length)
        return run, self.row[run], np.arange(len(run)) + (self.stop - self.length.cumsum())[run]

    def mask(self, shape: tuple[int, ...]) -> Bools:
        mask = np.zeros(shape, dtype=bool)
        mask[self.cells()[1:]] = True
        return mask

    def mean(self, values: Floats | Bools) -> Floats:
        run, row, column = self.cells()
        return np.bincount(run, values[row, column], len(self.row)) / self.length

    def count(self, which: Bools) -> Ints:
        """For each run, how many of `which` are in its row."""
        return np.bincount(self.row, which)[self.row].astype(int)

    def largest(self, values: Floats | Ints) -> Floats:
        """For each run, the largest of `values` in its row, and at least zero."""
        found = np.zeros(self.row.max(initial=0) + 1)
        np.maximum.at(found, self.row, values.astype(float))
        return found[self.row]


class Packing:
    """Moves each row's `kept` cells to its right end, so that neighbours have no gap between."""

    def __init__(self, kept: Bools) -> None:
        self._kept, self.count = kept, kept.sum(axis=1)
        self._packed = np.arange(kept.shape[1]) >= kept.shape[1] - self.count[:, None]

    def pack(self, values: Floats | Bools) -> Floats:
        packed = np.full(values.shape, np.nan)
        packed[self._packed] = values[self._kept]
        return packed

    def unpack(self, values: Floats | Bools) -> Floats:
        spread = np.full(values.shape, np.nan)
        spread[self._kept] = values[self._packed]
        return spread


def median(values: Floats) -> Floats:
    return quantiles(values, 0.5)[0]


def shifted(values: Floats, steps: int) -> Floats:
    """Each cell's value `steps` columns earlier."""
    moved, kept = np.full(values.shape, np.nan), max(values.shape[1] - abs(steps), 0)
    if steps >= 0:
        moved[:, steps:] = values[:, :kept]
    else:
        moved[:, :kept] = values[:, -steps:]
    return moved


def median_before(values: Floats) -> Floats:
    """Of the three cells before each."""
    a, b, c = (shifted(values, steps) for steps in (1, 2, 3))
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)))


def by_cycle(values: Floats, season: int) -> Floats:
    """Shaped (row, cycle, phase), with the last cycle ending at the last column."""
    padded = np.pad(values, ((0, 0), (-values.shape[1] % season, 0)), constant_values=np.nan)
    return padded.reshape(len(values), -1, season)
