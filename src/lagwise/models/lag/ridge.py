"""The linear part beside a pooled model's trees. It is steady where data is short."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.linear import Linear
from lagwise.models.families import FAMILIES

_PENALTY = 0.05  # for each row
_MOST_ROWS = 6000  # enough for so stiff a model
_OUTLIERS = 1000  # one value in so many, at either end


class Ridge(Linear):
    """For a table whose first column is the step. Each slope changes smoothly with the step, as
    the last value matters more for tomorrow than for next month. At any one step it is a line.

    A line follows an outlier anywhere, so its inputs are kept within their usual range.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__(replace(spec, params={}, estimator=FAMILIES["ridge"].estimator))

    def fit(self, rows: TrainingRows) -> Self:
        rows = rows.sample(_MOST_ROWS, self.spec.seed)
        self.spec.params["alpha"] = _PENALTY * len(rows.labels)
        ordered = np.sort(rows.features[:: max(1, len(rows.labels) // 2000)], axis=0)
        last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
        ends = np.array([last // _OUTLIERS, last - last // _OUTLIERS])
        self._bounds = np.nan_to_num(np.take_along_axis(ordered, ends, axis=0))
        features = rows.features.clip(*self._bounds)
        near = features[:, 0].astype(float) ** -0.5
        self._nearness = [float(near.mean()), float(near.std()) + 1e-6]
        self._training_near = self._near(features)
        return super().fit(replace(rows, features=features))

    def state(self) -> State:
        return super().state() | {"bounds": self._bounds.tolist(), "nearness": self._nearness}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._bounds = np.array(state["bounds"], dtype=np.float32)
        self._nearness = state["nearness"]
        return super().restore(state, trusted)

    def _train(self, rows: TrainingRows, **ours: Any) -> Any:
        """On each feature, and then each times how near its step is."""
        # The penalty keeps a fit well conditioned, so single precision does, in half the time.
        both = np.hstack([rows.features, rows.features * self._training_near], dtype=np.float32)
        return super()._train(replace(rows, features=both))

    def _terms(self, features: Floats) -> Floats:
        features, (plain, near) = features.clip(*self._bounds), np.split(self._slopes, 2)
        slopes = plain + near * self._near(features)
        return np.asarray(np.multiply(self._prepare(features), slopes, order="C"))

    def _near(self, features: Floats) -> Floats:
        centre, size = self._nearness
        return np.asarray((features[:, :1].astype(float) ** -0.5 - centre) / size)
