"""Groups of series, nested or crossed, as a sparse summing matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from lagwise.core.arrays import Ints
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.panel import Panel
from lagwise.core.settings.totals import TOTAL

SERIES = "series"  # the bottom level's name
_BLANK = "(blank)"


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Each node is a group of series. `matrix` is (node, series), and 1 where one is a member."""

    ids: tuple[str, ...]  # such as "total", "state=NSW" or "state=NSW/purpose=Holiday"
    levels: tuple[str, ...]  # of each node, such as "state/purpose"
    matrix: sparse.csr_array

    @classmethod
    def of(cls, panel: Panel, by: Sequence[Sequence[str]]) -> "Hierarchy":
        """The groups of each grouping, in order. With no grouping, each series is a node."""
        if not by:
            count = len(panel.ids)
            return cls(panel.ids, (SERIES,) * count, sparse.eye_array(count, format="csr"))
        groupings = {frozenset(names): tuple(dict.fromkeys(names)) for names in by}.values()
        return cls.stacked([cls._level(panel, names) for names in groupings])

    @classmethod
    def with_series(cls, panel: Panel, by: Sequence[Sequence[str]]) -> "Hierarchy":
        """The groups, and below them the series."""
        return cls.stacked([*[cls.of(panel, by)] * bool(by), cls.of(panel, ())])

    @classmethod
    def stacked(cls, parts: Sequence["Hierarchy"]) -> "Hierarchy":
        return cls(
            tuple(name for part in parts for name in part.ids),
            tuple(name for part in parts for name in part.levels),
            sparse.vstack([part.matrix for part in parts], format="csr"),
        )

    def for_targets(self, count: int) -> sparse.csr_array:
        """The matrix for so many targets: (node and target, series and target)."""
        return sparse.csr_array(sparse.kron(self.matrix, sparse.eye_array(count), format="csr"))

    @classmethod
    def _level(cls, panel: Panel, names: tuple[str, ...]) -> "Hierarchy":
        if names == (TOTAL,):
            labels = [TOTAL] * len(panel.ids)
        else:
            labels = ["/".join(p) for p in zip(*(_labels(panel, n) for n in names), strict=True)]
        codes, ids = pd.factorize(pd.Index(labels), sort=True)
        return cls(tuple(ids), ("/".join(names),) * len(ids), membership(codes))


def membership(codes: Ints) -> sparse.csr_array:
    """The summing matrix (group, item) of items with these group codes."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _labels(panel: Panel, name: str) -> list[str]:
    values = panel.attribute(name)
    if values is None:
        known = [TOTAL, *dict.fromkeys(panel.attributes.names + panel.static.names)]
        raise LagwiseError(
            f"totals.by: {name!r} is no id or static column of this run.{suggest(name, known)} "
            f"Use one of {', '.join(known)}, or tune again with this totals.by."
        )
    return [f"{name}={_text(value)}" for value in values]


def _text(value: str | float | None) -> str:
    """Escaped as the parts of an id are, so that no two groups get one name."""
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return _BLANK if value is None else value.replace("\\", "\\\\").replace("/", "\\/")
