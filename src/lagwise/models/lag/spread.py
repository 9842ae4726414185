"""How far a pooled forecast tends to miss, and on which side, given its features."""

from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Task
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.lgbm import LightGBM
from lagwise.models.lag.regressor import Regressor
from lagwise.models.lag.ridge import Ridge

_MOST_ROWS = 10_000
_LEAVES = 64
_PARAMS = {
    "n_estimators": 20,
    "num_leaves": _LEAVES,
    "min_child_samples": 60,
    "colsample_bytree": 0.4,
    "extra_trees": True,
    "max_bin": 31,
}


class Spread:
    """A few trees sort rows by the size of their error, and a row's quantiles are the mean of its
    leaves'. That gives a band its shape; its size is calibrated afterwards, out of sample.

    The errors are a ridge model's: trees fit their training rows too closely to be telling.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._trees = task, LightGBM(Spec("squared", task.seed, _PARAMS))

    def fit(self, rows: TrainingRows, regressor: Regressor) -> Self:
        # Not every k-th row, which could be the same step or target each time.
        rng = np.random.default_rng(self._task.seed)
        rows = rows[np.sort(rng.permutation(len(rows.labels))[:_MOST_ROWS])]
        rows = TrainingRows(regressor.encode(rows.features), rows.labels, rows.weights)
        centre = Ridge(Spec("absolute", self._task.seed)).fit(rows).predict(rows.features)
        features, errors = np.column_stack([rows.features, centre]), rows.labels - centre
        leaves = self._trees.fit(
            TrainingRows(features, np.sqrt(np.abs(errors)), rows.weights)
        ).leaves(features)
        order = np.argsort(errors)
        self._table = np.array([self._by_leaf(leaf, errors[order]) for leaf in leaves[order].T])
        return self

    def offsets(self, features: Floats, centre: Floats) -> Floats:
        """From the median, in model units, shaped (row, level)."""
        leaves = self._trees.leaves(np.column_stack([features, centre]))
        total = sum(table[leaf] for table, leaf in zip(self._table, leaves.T, strict=True))
        return np.asarray(total / len(self._table))

    def state(self) -> State:
        return {"trees": self._trees.state(), "table": self._table.tolist()}

    def restore(self, state: State) -> Self:
        self._trees.restore(state["trees"], ())
        self._table = np.array(state["table"])
        return self

    def _by_leaf(self, leaf: np.ndarray, ascending: Floats) -> Floats:
        counts = np.bincount(leaf, minlength=_LEAVES)
        shares = np.array([0.5, *self._task.levels])
        places = (counts.cumsum() - counts)[:, None] + shares * (counts[:, None] - 1)
        found = ascending[np.argsort(leaf, kind="stable")].take(
            places.round().astype(int), mode="clip"
        )
        return np.asarray((found[:, 1:] - found[:, :1]) * (counts[:, None] > 0))
