"""The interface to a library that fits a table of numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.params import has_log_link

Loss = Literal["absolute", "squared", "poisson", "tweedie", "quantile", "classes"]
TWEEDIE_POWER = 1.2  # near Poisson, with room for the larger spread of sales


@dataclass(frozen=True)
class TrainingRows:
    """A training table, oldest rows first. NaN is a missing feature."""

    features: Floats
    labels: Floats
    weights: Floats

    def __getitem__(self, rows: Any) -> "TrainingRows":
        return TrainingRows(self.features[rows], self.labels[rows], self.weights[rows])

    def sample(self, most: int, seed: int) -> "TrainingRows":
        """Not every k-th row, which could be the same step or target each time."""
        return self[np.sort(np.random.default_rng(seed).permutation(len(self.labels))[:most])]


@dataclass(frozen=True)
class Spec:
    loss: Loss
    seed: int
    params: dict[str, Any] = field(default_factory=dict)
    level: float = 0.5  # of the quantile loss
    estimator: str | None = None
    classes: int = 0


class Learner(ABC):
    """Always on one thread: the workers are what runs in parallel."""

    method = "exact tree SHAP"

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @property
    def has_log_link(self) -> bool:
        """Whether `predict` gives the logarithm of the forecast."""
        return has_log_link(self.spec.params.get("objective", self.spec.loss))

    @abstractmethod
    def check(self) -> None:
        """Refuse parameters that the library does not know."""

    @abstractmethod
    def fit(self, rows: TrainingRows) -> Self: ...

    @abstractmethod
    def predict(self, features: Floats) -> Floats: ...

    @abstractmethod
    def contributions(self, features: Floats) -> Floats:
        """A column for each feature, then the base. Each row sums to `predict`."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State, trusted: Trusted) -> Self: ...

    def _refuse_unknown(self, known: Iterable[str], owner: str) -> None:
        names = set(known)
        for name in sorted(self.spec.params.keys() - names):
            hint = suggest(name, names)
            raise LagwiseError(f"model.params.{name} is not a parameter of {owner}.{hint}")


class Booster(Learner):
    """A learner that adds trees one by one, and so can stop early."""

    _TAIL = 0.15

    def fit(self, rows: TrainingRows) -> Self:
        params = dict(self.spec.params)
        trees, patience = params.pop("n_estimators", 100), params.pop("early_stopping_rounds", None)
        split = int(len(rows.labels) * (1 - self._TAIL))
        if patience and split > 1:
            # The tail only chooses the number of trees. Being newest, it is learned too.
            trees = self._train(params, trees, rows[:split], rows[split:], patience)
        self._train(params, trees, rows, None, None)
        return self

    @abstractmethod
    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: TrainingRows,
        tail: TrainingRows | None,
        patience: int | None,
    ) -> int:
        """Fit, and return the number of trees that did best on `tail`."""
