"""How far a pooled forecast tends to miss, below and above, given its features."""

from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.forecasting.bands import shape
from lagwise.forecasting.forecaster import State
from lagwise.forecasting.lagged.regressor import Regressor
from lagwise.forecasting.learners.base import Rows, Spec
from lagwise.forecasting.learners.lgbm import LightGBM

_MOST_ROWS = 12_000
_PARAMS = {
    "n_estimators": 40,
    "learning_rate": 0.15,
    "num_leaves": 12,
    "min_child_samples": 60,
    "colsample_bytree": 0.4,
    "max_bin": 31,
}


class Spread:
    """Two small models of the training errors, however many quantiles are asked for. They give
    the band its shape; its size is calibrated afterwards, on errors out of sample."""

    def __init__(self, seed: int) -> None:
        self._sides = [LightGBM(Spec("quantile", seed, _PARAMS, level)) for level in (0.1, 0.9)]

    def fit(self, rows: Rows, regressor: Regressor) -> Self:
        rows = rows[:: -(-len(rows.labels) // _MOST_ROWS)]
        centre = regressor.link(regressor.predict(rows.features))
        features = np.column_stack([regressor.encode(rows.features), centre])
        errors = rows.labels - centre
        self._least = 0.02 * float(np.abs(errors).mean())
        for side in self._sides:
            side.fit(Rows(features, errors, rows.weights))
        return self

    def offsets(self, features: Floats, centre: Floats, levels: tuple[float, ...]) -> Floats:
        """In model units, shaped (row, level)."""
        low, high = (side.predict(np.column_stack([features, centre])) for side in self._sides)
        below, above = np.maximum(-low, self._least), np.maximum(high, self._least)
        steps = shape(levels)
        return np.where(steps < 0, below[:, None], above[:, None]) * steps

    def state(self) -> State:
        return {"sides": [side.state() for side in self._sides], "least": self._least}

    def restore(self, state: State) -> Self:
        for side, saved in zip(self._sides, state["sides"], strict=True):
            side.restore(saved, ())
        self._least = state["least"]
        return self
