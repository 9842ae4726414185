"""Clean data on one time grid, with each column's role."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.clock import Clock


def folded(name: str) -> str:
    """A name without the differences that people do not see or mean."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Column:
    """A user's column. A categorical one holds indices into `labels`.

    Labels are listed in order of first appearance in time, so later rows never change a code.
    """

    name: str
    labels: tuple[str, ...] | None = None

    def shown(self, value: float) -> str | float | None:
        """A stored value as it stood in the user's file."""
        if np.isnan(value):
            return None
        return float(value) if self.labels is None else self.labels[int(value)]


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


def _no_columns() -> Columns:
    return Columns((), np.empty((0, 0, 0)))


@dataclass(frozen=True)
class NamedPeriod:
    """A day or a run of days from the user's calendar. Both ends are ISO dates, and included."""

    name: str
    start: str
    end: str
    ids: tuple[str, ...] | None = None  # the series that it applies to; None for all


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
    withheld: Columns = field(default_factory=_no_columns)
    # Each has no column or one, shaped like `targets`. A flag is 1 where it is raised.
    closed: Columns = field(default_factory=_no_columns)
    ignored: Columns = field(default_factory=_no_columns)
    benchmark: Columns = field(default_factory=_no_columns)  # the user's own forecast
    # Shaped like `static`, but never features: id parts, weights, regions and groupings.
    attributes: Columns = field(default_factory=_no_columns)
    id_columns: tuple[str, ...] = ()  # the attributes that the ids are made of
    sparse: tuple[str, ...] = ()  # the future covariates in which a blank meant no event
    weight: str | None = None  # the attribute that says how much each series counts
    calendar: tuple[NamedPeriod, ...] = ()
    bounds: tuple[float | None, float | None] = (None, None)

    @cached_property
    def excluded(self) -> Bools:
        """By series and position: the rows that are neither learned nor scored."""
        flags = [role.values[..., 0] == 1 for role in (self.closed, self.ignored) if len(role)]
        return np.logical_or.reduce([np.zeros(self.targets.values.shape[:2], dtype=bool), *flags])

    def attribute(self, name: str) -> list[str | float | None] | None:
        """Each series' value in an attribute or static column; None if there is no such column."""
        spellings: tuple[Callable[[str], str], ...] = (str, folded)
        for spell, role in product(spellings, (self.attributes, self.static)):
            for at, column in enumerate(role.columns):
                if spell(column.name) == spell(name):
                    return [column.shown(value) for value in role.values[:, at]]
        return None

    def without_id_parts(self) -> "Panel":
        """The panel without the attributes that only repeat its ids."""
        kept = [at for at, name in enumerate(self.attributes.names) if name not in self.id_columns]
        columns = tuple(self.attributes.columns[at] for at in kept)
        attributes = Columns(columns, self.attributes.values[..., kept])
        return replace(self, attributes=attributes, id_columns=())

    def take(self, series: Ints) -> "Panel":
        """Some of the series. One may be taken more than once."""
        roles: dict[str, Any] = {
            one.name: replace(role, values=role.values[series])
            for one in fields(self)
            if isinstance(role := getattr(self, one.name), Columns) and role.values.shape[0]
        }
        return replace(self, ids=tuple(self.ids[one] for one in series), **roles)

    def with_targets(self, values: Floats) -> "Panel":
        return replace(self, targets=replace(self.targets, values=values))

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
        """One past each series' last target, and past the ignored rows that directly follow it."""
        seen = np.asarray(np.isfinite(self.targets.values).any(axis=2))
        end = np.asarray(seen.shape[1] - seen[:, ::-1].argmax(axis=1))
        if not len(self.ignored):
            return end
        inside = (np.arange(seen.shape[1]) < end[:, None]) | (self.ignored.values[..., 0] == 1)
        return np.asarray(np.logical_and.accumulate(inside, axis=1).sum(axis=1))
