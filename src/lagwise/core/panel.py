"""Clean data on one time grid, with each column's role."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock


@dataclass(frozen=True)
class Column:
    """A user's column. A categorical one holds indices into `labels`.

    Labels are listed in order of first appearance in time, so later rows never change a code.
    """

    name: str
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of one role. `values` is float64, its last axis is the column, NaN is missing."""

    columns: tuple[Column, ...]
    values: Floats

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def __len__(self) -> int:
        return len(self.columns)


@dataclass(frozen=True, eq=False)
class Panel:
    """Every series of a run. Nothing is filled in: a gap is NaN.

    `targets`, `past` and `future` are shaped (series, position, column), all with the same
    positions; `static` is (series, column). Positions run to the last row of the data, so they
    may pass the last target where rows carry only future covariates.
    """

    ids: tuple[str, ...]
    clock: Clock
    targets: Columns
    past: Columns
    future: Columns
    static: Columns
    seasons: tuple[int, ...]  # cycle lengths in steps, shortest first; may be empty
    source: str = ""  # where the data came from, in words for the report
    notes: tuple[str, ...] = ()  # what was inferred or left out, a sentence each
    # Targets, then past covariates, from an intervention on. No model reads them.
    withheld: Columns = field(default_factory=lambda: Columns((), np.empty((0, 0, 0))))

    @property
    def classes(self) -> tuple[str, ...]:
        """The target's labels, if it is to be classified. Of two, the positive one is last."""
        return self.targets.columns[0].labels or ()

    @property
    def season(self) -> int:
        """The lag of seasonal naive and of the MASE scale."""
        return self.seasons[0] if self.seasons else 1

    @cached_property
    def start(self) -> Ints:
        """Each series' first position with a target."""
        return np.asarray(np.isfinite(self.targets.values).any(axis=2).argmax(axis=1))

    @cached_property
    def end(self) -> Ints:
        """One past each series' last position with a target."""
        seen = np.asarray(np.isfinite(self.targets.values).any(axis=2))
        return np.asarray(seen.shape[1] - seen[:, ::-1].argmax(axis=1))
