"""From encoded features to a number: a family's estimator, and a ridge model beside it."""

from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.models.estimators.base import Learner, Spec, TrainingRows
from lagwise.models.families import family
from lagwise.models.lag.ridge import Ridge

_LARGEST_LOG = 60  # keeps a wild forecast finite


class Regressor:
    def __init__(self, config: ModelConfig, seed: int, level: float) -> None:
        kind, loss = family(config.family), config.likelihood or config.loss or "squared"
        spec = Spec(loss, seed, config.params, level, kind.estimator or config.estimator)
        self.learner: Learner = kind.load("learner")(spec)
        self._share, self._ridge = config.pooled.linear, Ridge(spec)
        self._unit = 1.0

    def fit(self, rows: TrainingRows) -> Self:
        if self.learner.has_log_link:
            # CatBoost starts from a forecast of 1, and its steps overflow far from there.
            self._unit = float(rows.labels.mean()) or 1.0
            rows = replace(rows, labels=rows.labels / self._unit)
        if self._share:
            self._ridge.fit(rows)
        self.learner.fit(rows)
        return self

    @property
    def fitted_ridge(self) -> Ridge | None:
        return self._ridge if self._share and "objective" not in self.learner.spec.params else None

    def predict(self, features: Floats) -> Floats:
        return self.link(self._mix("predict", features))

    def link(self, raw: Floats) -> Floats:
        """From a sum of contributions to the label's scale."""
        return (
            self._unit * np.exp(np.minimum(raw, _LARGEST_LOG)) if self.learner.has_log_link else raw
        )

    def contributions(self, features: Floats) -> Floats:
        return self._mix("contributions", features)

    def state(self) -> State:
        ridge = {"ridge": self._ridge.state()} if self._share else {}
        return {"learner": self.learner.state(), "unit": self._unit, **ridge}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._unit = state["unit"]
        self.learner.restore(state["learner"], trusted)
        if self._share:
            self._ridge.restore(state["ridge"], trusted)
        return self

    def _mix(self, method: str, features: Floats) -> Floats:
        total = (1 - self._share) * getattr(self.learner, method)(features)
        if self._share:
            total += self._share * getattr(self._ridge, method)(features)
        return np.asarray(total)
