"""The linear part beside a pooled model's trees. It is steady where data is short."""

from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.models.estimators.base import TrainingRows
from lagwise.models.estimators.linear import Linear

_PENALTY = 0.05  # for each row
_MOST_ROWS = 6000  # enough for so stiff a model
_OUTLIERS = 1000  # one value in so many, at either end


class Ridge(Linear):
    """For a table whose first column is the step. Each slope changes smoothly with the step, as
    the last value matters more for tomorrow than for next month. At any one step it is a line.

    A line follows an outlier anywhere, so its inputs are kept within their usual range.
    """

    def fit(self, rows: TrainingRows) -> Self:
        rows = rows.sample(_MOST_ROWS, self.spec.seed)
        ordered = np.sort(rows.features[:: max(1, len(rows.labels) // 2000)], axis=0)
        last = np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0)
        ends = np.array([last // _OUTLIERS, last - last // _OUTLIERS])
        self._bounds = np.nan_to_num(np.take_along_axis(ordered, ends, axis=0))
        near = rows.features[:, 0].clip(*self._bounds[:, 0]).astype(float) ** -0.5
        self._nearness = [float(near.mean()), float(near.std()) + 1e-6]
        return super().fit(replace(rows, features=rows.features.clip(*self._bounds)))

    def state(self) -> State:
        return super().state() | {"bounds": self._bounds.tolist(), "nearness": self._nearness}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._bounds = np.array(state["bounds"], dtype=np.float32)
        self._nearness = state["nearness"]
        return super().restore(state, trusted)

    def _prepare(self, features: Floats, fitting: bool = False) -> Floats:
        """Each feature, and then each times how near its step is."""
        features, (centre, size) = features.clip(*self._bounds), self._nearness
        plain = super()._prepare(features, fitting)
        near = (features[:, :1].astype(float) ** -0.5 - centre) / size
        # The penalty keeps a fit well conditioned, so single precision does, in half the time.
        return np.hstack([plain, plain * near], dtype=np.float32 if fitting else float)

    def _terms(self, features: Floats) -> Floats:
        return np.asarray(np.add(*np.hsplit(super()._terms(features), 2)))

    def _fit_least_squares(self, rows: TrainingRows) -> None:
        """By the normal equations: importing scikit-learn takes longer than a small run's fits."""
        weights = rows.weights.astype(np.float32)
        centre, level = (weights @ part / weights.sum() for part in (rows.features, rows.labels))
        roots = np.sqrt(weights)
        scaled = (rows.features - centre) * roots[:, None]
        gram = scaled.T @ scaled + _PENALTY * len(roots) * np.eye(len(centre))
        moments = (roots * (rows.labels - level)).astype(np.float32) @ scaled
        self._slopes = np.linalg.solve(gram, moments)
        self._intercept = float(level - centre @ self._slopes)
