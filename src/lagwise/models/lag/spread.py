"""How far a pooled forecast tends to miss, and on which side, given its features."""

from typing import Any, Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts, State, Task
from lagwise.features.scaling import Scaling
from lagwise.models.estimators.base import Learner, Loss, Spec, TrainingRows
from lagwise.models.estimators.lgbm import LightGBM
from lagwise.models.lag.ridge import Ridge

_MOST_ROWS = 6000
_LEAVES = 48
_PARAMS = {
    "n_estimators": 12,
    "num_leaves": _LEAVES,
    "min_child_samples": 50,
    "colsample_bytree": 0.4,
    "extra_trees": True,
    "max_bin": 31,
}


# The errors' distribution is kept as its mean between each two of these levels. They are closest
# at the top, which counts most in a mean once a logarithm is undone.
_SLICES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1])


class Spread:
    """A quantile regression forest (Meinshausen) on a model's errors.

    A few trees sort rows by the size of their error, and a row's quantiles are the mean of its
    leaves'. That gives a band its shape; its size is calibrated afterwards, out of sample. The
    errors are a ridge model's, since trees fit their training rows too closely to be telling.
    """

    def __init__(self, task: Task) -> None:
        self._task, self._trees = task, LightGBM(Spec("squared", task.seed, _PARAMS))

    def fit(self, rows: TrainingRows, around_mean: bool, ridge: Learner | None) -> Self:
        rows, self._around_mean = rows.sample(_MOST_ROWS, self._task.seed), around_mean
        loss: Loss = "squared" if around_mean else "absolute"
        centre = (ridge or Ridge(Spec(loss, self._task.seed)).fit(rows)).predict(rows.features)
        features, errors = np.column_stack([rows.features, centre]), rows.labels - centre
        self._trees.fit(TrainingRows(features, np.sqrt(np.abs(errors)), rows.weights))
        order = np.argsort(errors)
        leaves = self._trees.leaves(features)[order]
        self._table = np.array([self._by_leaf(leaf, errors[order]) for leaf in leaves.T])
        return self

    def around(self, point: Floats, features: Floats, scaling: Scaling) -> Forecasts:
        """Quantiles, the median and the mean beside each row's point."""
        leaves = self._trees.leaves(np.column_stack([features, scaling.to_model(point)]))
        total: Any = sum(table[leaf] for table, leaf in zip(self._table, leaves.T, strict=True))
        offsets, slices = np.split((total / len(self._table)).T, [len(self._task.levels)])
        median = mean = point
        if len(slices):
            shares = np.diff(_SLICES)
            median = scaling.band(point, -(shares @ slices)) if self._around_mean else point
            mean = shares @ scaling.band(median, slices)
        centres = np.column_stack([median - point, mean - point])
        return Forecasts(point, (scaling.band(median, offsets) - median).T, centres)

    def state(self) -> State:
        return {
            "trees": self._trees.state(),
            "table": self._table.tolist(),
            "around_mean": self._around_mean,
        }

    def restore(self, state: State) -> Self:
        self._trees.restore(state["trees"], ())
        self._table, self._around_mean = np.array(state["table"]), state["around_mean"]
        return self

    def _by_leaf(self, leaf: np.ndarray, ascending: Floats) -> Floats:
        """Each leaf's quantiles and then its slices' means, all less its median."""
        counts, errors = (
            np.bincount(leaf, minlength=_LEAVES)[:, None],
            ascending[np.argsort(leaf, kind="stable")],
        )
        first = counts.cumsum(axis=0) - counts
        places = first + np.array([0.5, *self._task.levels]) * (counts - 1)
        found = errors.take(places.round().astype(int), mode="clip")
        running = np.interp(
            first + _SLICES * counts, np.arange(len(errors) + 1), np.append(0, errors.cumsum())
        )
        means = np.diff(running) / (np.diff(_SLICES) * np.maximum(counts, 1))
        return np.asarray((np.hstack([found[:, 1:], means]) - found[:, :1]) * (counts > 0))
