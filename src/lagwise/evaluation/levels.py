"""Scores each level of a hierarchy, and judges from backtests whether to reconcile it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from lagwise.core.arrays import Floats, Ints, ratio
from lagwise.core.forecasts import Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.history import History, read
from lagwise.core.spans import Spans
from lagwise.evaluation.reconciliation import reconciled_means
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.paths import FEWEST_PATHS, Sampler
from lagwise.uncertainty.totals import Sums

_LEAST_GAIN = 0.01  # of the error. The best of a few weights gains a little by luck alone.
_WEIGHTS = (0.25, 1.0, 4.0)  # of the aggregates' own forecasts, where 1 is MinT's
_MOST_ORIGINS = 18  # of the backtest, that the choice is made on
_SCALE_STEPS = 400


@dataclass(frozen=True, eq=False)
class Levels:
    """Each row of a result is a node and a target. Errors are scaled up to `cutoffs`."""

    history: History
    task: Task
    hierarchy: Hierarchy
    cutoffs: Ints

    def weight(self, backtest: Lines, groups: Hierarchy) -> float:
        """The weight that did best, if any clearly beat summing; else 0."""
        lines = backtest[np.isin(backtest.at, np.unique(backtest.at)[-_MOST_ORIGINS:])]
        means = reconciled_means(lines, groups.matrix, self.history, self.task, _WEIGHTS)
        summed, *others = (self._by_level(lines, mean) for mean in (lines.mean, *means))
        usual = pd.DataFrame(summed).mean(axis=1).to_numpy()[:, None]  # of each level
        gains = pd.DataFrame([ratio(summed - one, usual).ravel() for one in others]).mean(axis=1)
        return _WEIGHTS[gains.argmax()] if (gains > _LEAST_GAIN).any() else 0.0

    def table(self, holdout: Lines, others: dict[str, Floats]) -> pd.DataFrame:
        """The holdout's scores of the means, and the RMSSE of `others`, which are by line too."""
        targets, nodes = self.history.panel.targets.names, self.hierarchy
        error, size, total = np.zeros((3, len(self._scale)))
        for rows, matrix in self._by_origin(holdout):
            lines = holdout[rows].where_scored()
            misses = matrix @ (lines.mean - lines.actual)
            error, total = error + np.abs(misses).sum(axis=1), total + misses.sum(axis=1)
            size += np.abs(matrix @ lines.actual).sum(axis=1)
        means = {"rmsse": holdout.mean} | {f"{name}_rmsse": one for name, one in others.items()}
        return pd.DataFrame(
            {
                "level": np.repeat(nodes.levels, len(targets)),
                "id": np.repeat(nodes.ids, len(targets)),
                "target": np.tile(targets, len(nodes.ids)),
                "members": np.diff(self._members.indptr),
                **{n: pd.DataFrame(self._rmsse(holdout, m)).mean(axis=1) for n, m in means.items()},
                "wape": 100 * ratio(error, size),
                "bias": 100 * ratio(total, size),
            }
        )

    def coverage(self, holdout: Lines, sampler: Sampler, over: int | str | None) -> Floats:
        """The share of actual totals inside their band. Values with no actual are left out."""
        inside, count = np.zeros((2, len(self._scale)))
        for rows, matrix in self._by_origin(holdout):
            spans = Spans.of(over, self.history.panel.clock, int(holdout.at[rows[0]]), self.task)
            sums = Sums(holdout[rows].where_scored(), matrix, spans)
            band, actual = (
                sums.quantiles(sampler, self.history, FEWEST_PATHS),
                sums.of(sums.lines.actual),
            )
            scored = sums.of(np.isfinite(holdout.actual[rows]) * 1.0) > 0
            inside += (scored & (band[..., 0] <= actual) & (actual <= band[..., -1])).sum(axis=1)
            count += scored.sum(axis=1)
        return ratio(inside, count)

    @cached_property
    def _members(self) -> sparse.csr_array:
        return self.hierarchy.for_targets(len(self.history.panel.targets))

    @cached_property
    def _scale(self) -> Floats:
        """RMSSE's denominator: the mean squared change over a season."""
        panel = self.history.panel
        lag = panel.season if (self.cutoffs - panel.start).max() > panel.season else 1
        positions = self.cutoffs[:, None] + np.arange(
            -min(_SCALE_STEPS + lag, self.cutoffs.max()), 0
        )
        values = read(panel.targets.values, np.arange(len(panel.ids)), positions)
        changes = np.moveaxis(values[:, lag:] - values[:, :-lag], 2, 1)
        changes = changes.reshape(self._members.shape[1], -1)
        seen = self._members @ np.isfinite(changes).astype(np.float32) > 0
        return ratio(((self._members @ np.nan_to_num(changes)) ** 2).sum(axis=1), seen.sum(axis=1))

    def _by_origin(self, lines: Lines) -> list[tuple[Ints, sparse.csr_array]]:
        """Each origin's lines, and the matrix that adds them up."""
        members, columns = self._members.tocsc(), lines.columns(self.history.panel)
        origins = pd.Series(lines.at).groupby(lines.at).indices.values()
        return [(rows, members[:, columns[rows]].tocsr()) for rows in origins]

    def _rmsse(self, lines: Lines, mean: Floats) -> Floats:
        """By row and origin."""
        errors, found = mean - lines.actual, []
        for rows, matrix in self._by_origin(lines):
            squares = ((matrix @ np.nan_to_num(errors[rows])) ** 2).sum(axis=1)
            steps = (matrix @ (np.isfinite(errors[rows]) * 1.0) > 0).sum(axis=1)
            found.append(np.sqrt(ratio(ratio(squares, steps), self._scale)))
        return np.transpose(found)

    def _by_level(self, lines: Lines, mean: Floats) -> Floats:
        levels = np.repeat(self.hierarchy.levels, len(self.history.panel.targets))
        return np.asarray(pd.DataFrame(self._rmsse(lines, mean)).groupby(levels).mean())
