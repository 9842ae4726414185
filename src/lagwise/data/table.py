"""A table as it was found, able to say where a cell is."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.panel import folded
from lagwise.core.words import first_of


def listing(names: Iterable[object], most: int = 8) -> str:
    return first_of([repr(name) for name in names], most)


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by the row numbers that the user sees in `name`."""

    frame: pd.DataFrame
    name: str
    delimiter: str | None = None  # set for text files
    # What reading left out or took in a special way. Tables cut from this one share the list.
    notes: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    @cached_property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.names:
            groups.setdefault(folded(name), []).append(name)
        return groups

    def has(self, name: str) -> bool:
        return folded(name) in self._by_folded

    def find(self, name: str, key: str) -> str:
        """The header that the setting `data.<key>` means by `name`."""
        alike = self._by_folded.get(folded(name), [])
        matches = [other for other in alike if other == name] or alike
        if not matches:
            raise LagwiseError(
                f"data.{key}: {self.name} has no column {name!r}.{suggest(name, self.names)} "
                f"Its columns are {listing(self.names, 30)}."
            )
        if len(matches) > 1:
            raise LagwiseError(
                f"data.{key}: {self.name} has {len(matches)} columns named {name!r}. Rename one."
            )
        return matches[0]

    def column(self, name: str) -> pd.Series:
        return self.frame[self.find(name, "path")]

    def keep(self, rows: Bools) -> "Table":
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def fault(self, name: str, rows: Bools, what: str, remedy: str) -> LagwiseError:
        """An error that quotes the first few of the faulty `rows` of a column."""
        cells = self.column(name).iloc[np.flatnonzero(rows)[:3]]
        unit = "line" if self.delimiter else "row"
        shown = ", ".join(
            f"{'' if pd.isna(cell) else str(cell)[:60]!r} on {unit} {number}"
            for number, cell in cells.items()
        )
        rest = f" and {rows.sum() - 3:,} more" if rows.sum() > 3 else ""
        return LagwiseError(f"Column {name!r} of {self.name} {what}: {shown}{rest}. {remedy}")
