"""Columns beside the targets, each read and gathered as its role requires."""

from dataclasses import dataclass, field

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.core.panel import Column, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.blanks import gather_sparse, is_sparse, lists_only_events, with_no_event
from lagwise.data.cells import NO_NUMBER, as_text, holds_numbers, read_labels, read_numbers
from lagwise.data.flags import gather_closed, read_flags
from lagwise.data.ids import Ids
from lagwise.data.rows import Rows
from lagwise.data.table import Table

Found = tuple[Column, Floats]

TIMED = ("past", "future", "closed", "ignored", "benchmark")


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """Reads a column for a role, which is named as the panel's field is."""

    settings: DataSettings
    like: Panel | None
    attributes: tuple[str, ...]
    sparse: set[str] = field(default_factory=set)  # the columns so far where a blank is no event

    @property
    def wanted(self) -> dict[str, tuple[str, ...]]:
        return {
            "past": self.settings.past_covariates,
            "future": self.settings.future_covariates,
            "static": self.settings.static_covariates,
            "closed": self.settings.columns("closed"),
            "ignored": self.settings.columns("ignore"),
            "benchmark": self.settings.columns("benchmark"),
            "attributes": self.attributes,
        }

    def timed(self, rows: Rows, role: str, name: str) -> Found:
        """Values shaped (series, position)."""
        if role == "closed":
            return Column(name), gather_closed(rows, read_flags(rows.table, name))
        if role == "ignored":  # one spoilt row spoils its step
            return Column(name), rows.gather(read_flags(rows.table, name), "max")
        if role == "benchmark":
            values = read_numbers(rows.table, name, self.settings.decimal)
            return Column(name), rows.gather_target(values, self.settings)[0]
        column, values = self._covariate(rows.table, role, name)
        how = self.settings.aggregate_covariates if column.labels is None else "last"
        if role == "future" and self._is_sparse(rows, column, values):
            self.sparse.add(name)
            return gather_sparse(rows, column, values, how)
        return column, rows.gather(values, how)

    def joined_future(self, column: Column, array: Floats) -> Found:
        """A joined file may list only the steps at which something happens."""
        if not (_was_sparse(column, self.like) if self.like else lists_only_events(column, array)):
            return column, array
        self.sparse.add(column.name)
        column, ordinary = with_no_event(column)
        return column, np.nan_to_num(array, nan=ordinary)

    def static(self, table: Table, ids: Ids, role: str, name: str) -> Found:
        """The one value that each series has."""
        if role == "static":
            column, values = self._covariate(table, role, name)
            remedy = "Correct it, or move it to data.past_covariates or data.future_covariates."
        else:
            column, values = self._attribute(table, name)
            remedy = "A weight, region or grouping needs one value per series. Correct it."
        return column, ids.per_series(table, name, values, remedy)

    def _is_sparse(self, rows: Rows, column: Column, values: Floats) -> bool:
        if self.like:
            return _was_sparse(column, self.like)
        if rows.grid.clock.has_events or not np.isnan(values).any():
            return False
        return is_sparse(column, values, rows.ids.codes, rows.time_ranks, self._history(rows.table))

    def _history(self, table: Table) -> Bools:
        """The rows with a target; all rows of a file of covariates."""
        targets = [table.column(name) for name in self.settings.target if table.has(name)]
        if not targets:
            return np.ones(len(table.frame), dtype=bool)
        return np.logical_or.reduce(
            [
                cells.notna()
                if cells.dtype.kind in "iufb"
                else ~as_text(cells).str.lower().isin(NO_NUMBER)
                for cells in targets
            ]
        )

    def _attribute(self, table: Table, name: str) -> Found:
        if name == self.settings.weight:
            return Column(name), read_numbers(table, name, self.settings.decimal)
        values, labels = read_labels(table.column(name), verbatim=True)  # NA is Namibia
        return Column(name, labels), values

    def _covariate(self, table: Table, role: str, name: str) -> Found:
        """A value per row. A saved run decides whether a column holds numbers or labels."""
        cells = table.column(name)
        declared = name in self.settings.categorical or name in self.settings.id
        columns = getattr(self.like, role).columns if self.like else ()
        saved = [column for column in columns if folded(column.name) == folded(name)]
        if saved[0].labels is None if saved else not declared and holds_numbers(cells):
            remedy = "" if saved else f", or add {name!r} to data.categorical if they are labels"
            return Column(name), read_numbers(table, name, self.settings.decimal, remedy)
        values, labels = read_labels(cells, verbatim=declared)
        return Column(name, labels), values


def _was_sparse(column: Column, like: Panel) -> bool:
    return folded(column.name) in map(folded, like.sparse)


def extended(array: Floats, length: int) -> Floats:
    """An array shaped (series, position), with missing values up to `length`."""
    extra = length - array.shape[1]
    return np.pad(array, ((0, 0), (0, extra)), constant_values=np.nan) if extra else array
