"""From features to a number: a family's learner, and a linear part beside it."""

from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.models.estimators.base import Learner, Spec, TrainingRows
from lagwise.models.families import Family, family
from lagwise.models.lag.ridge import Ridge

_PRIOR_ROWS = 10  # a category's mean is pulled toward the overall one as if by so many rows


class Regressor:
    """`linear` is the ridge model's share of the forecast."""

    def __init__(self, kind: Family, spec: Spec, linear: float) -> None:
        self.learner: Learner = kind.load("learner")(spec)
        self._linear_share = linear
        self._ridge = Ridge(spec)

    def fit(self, rows: TrainingRows, categorical: list[int]) -> Self:
        self._codes = {column: _category_means(rows, column) for column in categorical}
        rows = TrainingRows(self.encode(rows.features), rows.labels, rows.weights)
        if self._linear_share:
            self._ridge.fit(rows)
        self.learner.fit(rows)
        return self

    def encode(self, features: Floats) -> Floats:
        """Each category becomes its mean label, which every family can use alike. One that
        training never saw becomes the overall mean."""
        encoded = features.copy() if self._codes else features
        for column, means in self._codes.items():
            codes = features[:, column]
            encoded[:, column] = means[np.where(codes < len(means), codes, -1).astype(int)]
        return encoded

    def predict(self, features: Floats) -> Floats:
        return self._mix("predict", features)

    def link(self, raw: Floats) -> Floats:
        """From what `predict` gives to the label's scale."""
        return np.exp(np.minimum(raw, 60)) if self.learner.has_log_link else raw

    def contributions(self, features: Floats) -> Floats:
        return self._mix("contributions", features)

    def _mix(self, method: str, features: Floats) -> Floats:
        features = self.encode(features)
        total = (1 - self._linear_share) * getattr(self.learner, method)(features)
        if self._linear_share:
            total += self._linear_share * getattr(self._ridge, method)(features)
        return np.asarray(total)

    def state(self) -> State:
        state = {
            "learner": self.learner.state(),
            "codes": [[column, means.tolist()] for column, means in self._codes.items()],
        }
        if self._linear_share:
            state["ridge"] = self._ridge.state()
        return state

    def restore(self, state: State, trusted: Trusted) -> Self:
        self.learner.restore(state["learner"], trusted)
        self._codes = {column: np.array(means) for column, means in state["codes"]}
        if self._linear_share:
            self._ridge.restore(state["ridge"], trusted)
        return self


def regressor(config: ModelConfig, seed: int, level: float) -> Regressor:
    kind, loss = family(config.family), config.likelihood or config.loss
    spec = Spec(loss, seed, config.params, level, kind.estimator or config.estimator)
    return Regressor(kind, spec, config.pooled.linear)


def _category_means(rows: TrainingRows, column: int) -> Floats:
    """By code, and then one more entry for any other."""
    seen = np.isfinite(rows.features[:, column])
    codes, overall = rows.features[seen, column].astype(int), rows.labels.mean()
    totals, counts = np.bincount(codes, rows.labels[seen]), np.bincount(codes)
    return np.append((totals + _PRIOR_ROWS * overall) / (counts + _PRIOR_ROWS), overall)
