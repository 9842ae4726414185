"""Joint sample paths: each forecast's own distribution, ordered by ranks that move together.

The method is that of Iman and Conover, known in weather forecasting as ensemble copula coupling.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.uncertainty.dependence import Dependence
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.marginals import Marginals, fitted_shape

FEWEST_PATHS, _MOST_PATHS = 200, 4000
_VALUES, _VALUES_AT_ONCE = 12_000_000, 250_000
_IN_A_TAIL = 20  # paths beyond the outermost quantile


@dataclass(frozen=True, eq=False)
class Sampler:
    """What out-of-sample errors say about the forecasts to come."""

    task: Task
    dependence: Dependence
    tail: float

    @classmethod
    def fitted(cls, errors: Lines, offsets: Ints, history: History, task: Task) -> "Sampler":
        """`offsets` names the origin of each line of `errors`."""
        tail, kept = fitted_shape(errors, history, task)
        return cls(task, Dependence.fitted(errors, offsets, history.panel, kept), tail)

    def enough(self, lines: Lines) -> int:
        """How many paths to take quantiles from: fewer of a large panel, more for a far tail."""
        rarest = min(self.task.levels[0], 1 - self.task.levels[-1])
        wanted = max(_VALUES // max(lines.mean.size, 1), _IN_A_TAIL / rarest)
        return int(np.clip(wanted, FEWEST_PATHS, _MOST_PATHS))

    def paths(self, lines: Lines, history: History, count: int) -> Iterator[tuple[slice, Floats]]:
        """Some of the lines at a time, and their values (line, step, path)."""
        if not len(lines):
            return
        rng, horizon = np.random.default_rng(self.task.seed), self.task.horizon
        marginals = Marginals.of(lines, history, self.task, self.tail)
        chunk = max(1, _VALUES_AT_ONCE // (horizon * count))
        for at, scores in enumerate(self.dependence.draws(lines, history.panel, count, chunk, rng)):
            some = slice(at * chunk, (at + 1) * chunk)
            ordered = marginals[some.start * horizon : some.stop * horizon].values(count, rng)
            values = np.empty_like(ordered)
            np.put_along_axis(values, scores.reshape(-1, count).argsort(axis=1), ordered, axis=1)
            yield some, values.reshape(scores.shape)
