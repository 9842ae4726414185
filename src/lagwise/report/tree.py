"""A hierarchy as a tree that a reader opens from the total down to a series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.hierarchy import SERIES, Hierarchy

_ROWS, _WIDEST, _NARROWEST = 1000, 60, 3


@dataclass(frozen=True)
class Branch:
    """The largest nodes of one level inside their parent, each with the branches below it."""

    level: str
    nodes: dict[int, list["Branch"]]
    count: int  # of all its nodes, listed or not


@dataclass(frozen=True, eq=False)
class Tree:
    """A level hangs under the finest one that it nests in, so crossed levels stand side by side."""

    hierarchy: Hierarchy  # with its series
    sizes: Floats  # of each node

    def branches(self, level: str | None = None, parent: int | None = None) -> list[Branch]:
        below = [name for name, above in self._parents.items() if above == level]
        found = []
        for name in below or [SERIES] * (level != SERIES):
            nodes = self._nodes[name]
            nodes = np.unique(nodes if level is None else nodes[self._nodes[level] == parent])
            listed = nodes[np.argsort(-self.sizes[nodes], kind="stable")][: self._width].tolist()
            inner = {node: self.branches(name, node) for node in listed}
            found.append(Branch(name, inner, len(nodes)))
        return found

    @cached_property
    def _nodes(self) -> dict[str, Ints]:
        """By level: the node that holds each series."""
        levels, matrix = np.array(self.hierarchy.levels), self.hierarchy.matrix
        return {
            name: (np.arange(len(levels)) * (levels == name) @ matrix).astype(int)
            for name in dict.fromkeys(self.hierarchy.levels)
        }

    @cached_property
    def _parents(self) -> dict[str, str | None]:
        counts = {name: len(np.unique(one)) for name, one in self._nodes.items() if name != SERIES}
        names = sorted(counts, key=counts.__getitem__)

        def nests(inner: str, outer: str) -> bool:
            pairs = self._nodes[inner] * len(self.sizes) + self._nodes[outer]
            return len(np.unique(pairs)) == counts[inner]

        return {
            name: next((outer for outer in reversed(names[:at]) if nests(name, outer)), None)
            for at, name in enumerate(names)
        }

    @cached_property
    def _width(self) -> int:
        """As many nodes to a branch as keep the page small."""

        def depth(level: str | None) -> int:
            if level is None:
                return 1
            return depth(self._parents[level]) + bool(np.ptp(self._nodes[level]))

        deepest = max(map(depth, [None, *self._parents]))
        return int(np.clip(_ROWS ** (1 / deepest), _NARROWEST, _WIDEST))
