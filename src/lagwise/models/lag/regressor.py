"""From encoded features to a number: a family's estimator, with a ridge model and a small network
beside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.models.estimators.base import Learner, Spec, TrainingRows
from lagwise.models.families import family
from lagwise.models.lag.network import Network
from lagwise.models.lag.ridge import Ridge

_LARGEST_LOG = 60  # keeps a wild forecast finite


class Regressor:
    """`experts` are the columns that are forecasts in themselves. Only a fit needs them."""

    def __init__(
        self, config: ModelConfig, seed: int, level: float, experts: Sequence[int] = ()
    ) -> None:
        kind, loss = family(config.family), config.likelihood or config.loss or "squared"
        spec = Spec(loss, seed, config.params, level, kind.estimator or config.estimator)
        self.learner: Learner = kind.load("learner")(spec)
        linear, network = config.pooled.linear, config.pooled.network
        parts = {
            "learner": ((1 - linear) * (1 - network), self.learner),
            "ridge": (linear, Ridge(spec)),
            "network": ((1 - linear) * network, Network(spec, experts)),
        }
        self._parts = {name: one for name, one in parts.items() if one[0] or name == "learner"}
        self._unit = 1.0

    def fit(self, rows: TrainingRows) -> Self:
        if self.learner.has_log_link:
            # CatBoost starts from a forecast of 1, and its steps overflow far from there.
            self._unit = float(rows.labels.mean()) or 1.0
            rows = replace(rows, labels=rows.labels / self._unit)
        for _, part in self._parts.values():
            part.fit(rows)
        return self

    @property
    def method(self) -> str:
        network = f", with {Network.method} for the network" * ("network" in self._parts)
        return self.learner.method + network

    @property
    def fitted_ridge(self) -> Learner | None:
        has_ours = "ridge" in self._parts and "objective" not in self.learner.spec.params
        return self._parts["ridge"][1] if has_ours else None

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
        return {"unit": self._unit} | {
            name: part.state() for name, (_, part) in self._parts.items()
        }

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._unit = state["unit"]
        for name, (_, part) in self._parts.items():
            part.restore(state[name], trusted)
        return self

    def _mix(self, method: str, features: Floats) -> Floats:
        return np.asarray(
            sum(share * getattr(part, method)(features) for share, part in self._parts.values())
        )
