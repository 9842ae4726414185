"""Sums over groups of series and spans of time, with quantiles from joint sample paths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from lagwise.core.arrays import Floats
from lagwise.core.history import History
from lagwise.core.spans import Spans
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.paths import Sampler

_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Sums:
    """Of the forecast steps alone. `matrix` is (sum, line), and results are (sum, span, ...)."""

    lines: Lines
    matrix: sparse.csr_array
    spans: Spans

    def of(self, values: Floats) -> Floats:
        """The sums of any values that are by line and step."""
        return np.asarray(self.matrix @ np.add.reduceat(values, self.spans.steps, axis=1))

    @cached_property
    def mean(self) -> Floats:
        return self.of(self.lines.mean)

    def quantiles(self, sampler: Sampler, history: History, count: int) -> Floats:
        misses, levels = self._misses(sampler, history, count), sampler.task.levels
        method: Any = "inverted_cdf" if sampler.task.counts else "hazen"
        pieces = np.array_split(misses, min(len(misses), 1 + misses.size // _VALUES_AT_ONCE))
        offsets = np.concatenate([np.quantile(p, levels, axis=2, method=method) for p in pieces], 1)
        found = self.mean[..., None] + np.moveaxis(offsets, 0, -1)
        low, high = (self.of(one)[..., None] for one in self.lines.limits(history, sampler.task))
        found = (found.round() if sampler.task.counts else found).clip(low, high)
        return self._with_own_quantiles(found + 0.0)

    def _misses(self, sampler: Sampler, history: History, count: int) -> Floats:
        """Each path's distance from the mean, which single precision holds at any level."""
        misses = np.zeros((*self.mean.shape, count), dtype=np.float32)
        columns = self.matrix.tocsc()
        for some, values in sampler.paths(self.lines, history, count):
            values -= self.lines.mean[some, :, None]
            summed = np.add.reduceat(values, self.spans.steps, axis=1).reshape(len(values), -1)
            part = columns[:, some]
            rows = np.unique(part.indices)
            misses[rows] += (part[rows] @ summed).reshape(-1, *misses.shape[1:])
        return misses

    def _with_own_quantiles(self, found: Floats) -> Floats:
        """A sum of one value is that forecast itself, with no sampling error."""
        sums = np.flatnonzero(np.diff(self.matrix.indptr) == 1)
        steps = self.spans.steps
        spans = np.flatnonzero(np.diff(steps, append=self.lines.mean.shape[1]) == 1)
        lines = self.matrix.indices[self.matrix.indptr[sums]]
        found[np.ix_(sums, spans)] = self.lines.quantiles[np.ix_(lines, steps[spans])]
        return found
