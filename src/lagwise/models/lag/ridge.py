"""The linear part beside a pooled model's trees. It is steady where data is short."""

from dataclasses import replace
from typing import Self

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
        return super().fit(replace(rows, features=rows.features.clip(*self._bounds)))

    def contributions(self, features: Floats) -> Floats:
        shares, width = super().contributions(features.clip(*self._bounds)), features.shape[1]
        return np.column_stack([shares[:, :width] + shares[:, width:-1], shares[:, -1]])

    def state(self) -> State:
        return super().state() | {"bounds": self._bounds.tolist(), "nearness": self._nearness}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._bounds = np.array(state["bounds"], dtype=np.float32)
        self._nearness = state["nearness"]
        return super().restore(state, trusted)

    def _prepare(self, features: Floats, fitting: bool = False) -> Floats:
        """Each feature, and then each times how near its step is."""
        standard = super()._prepare(features, fitting)
        near = features[:, :1].astype(float) ** -0.5
        if fitting:
            self._nearness = [float(near.mean()), float(near.std()) + 1e-6]
        centre, size = self._nearness
        # The penalty keeps a fit well conditioned, so single precision does, in half the time.
        precision = np.float32 if fitting else float
        return np.hstack([standard, standard * ((near - centre) / size)], dtype=precision)
