"""One fitted function from features to class probabilities, and its SHAP values."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.features.table import indicators
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.families import family

_MOST_CATEGORIES = 32  # of one feature, that get a column each
_PATH_POINTS = 48


class Classifier:
    """A class that training never saw has probability zero. If it saw only one, that has all."""

    def __init__(self, config: ModelConfig, seed: int, classes: int) -> None:
        self._recipe, self._seed, self._classes = config, seed, classes

    def learner(self, classes: int) -> Any:
        kind = family(self._recipe.family).load("learner")
        return kind(Spec("squared", self._seed, kind.objective(classes) | self._recipe.params))

    def fit(self, rows: TrainingRows, categorical: list[int]) -> Self:
        seen, labels = np.unique(rows.labels.astype(int), return_inverse=True)
        self._seen: list[int] = seen.tolist()
        self._categories = {column: _commonest(rows.features[:, column]) for column in categorical}
        self._learner = None
        if len(seen) > 1:
            encoded = TrainingRows(
                self._encode(rows.features)[0], labels.astype(float), rows.weights
            )
            self._learner = self.learner(len(seen)).fit(encoded)
        return self

    def probabilities(self, features: Floats) -> Floats:
        """Shaped (row, class)."""
        probabilities = np.zeros((len(features), self._classes))
        probabilities[:, self._seen] = softmax(self._log_odds("predict", features)[..., 0], axis=1)
        return probabilities

    def contributions(self, features: Floats, classes: Ints) -> Floats:
        """To the probability of each row's class: a column for each feature, then the base.

        Tree SHAP adds up in log-odds. Each value is weighted by the probability's mean slope on
        the straight way from the base to the forecast, and so they add up in probability.
        """
        shares = self._log_odds("contributions", features)
        shares, base = shares[..., :-1], shares[..., -1]
        wanted = classes[:, None] == self._seen
        points, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
        path = softmax(base + (points[:, None, None] + 1) / 2 * shares.sum(axis=2), axis=2)
        own = (path * wanted).sum(axis=2, keepdims=True)
        slopes = np.tensordot(weights / 2, own * (wanted - path), axes=1)
        moves = np.einsum("rk,rkc->rc", slopes, shares)
        if self._learner is not None:
            owners = self._encode(features[:1])[1]
            moves = moves @ (owners[:, None] == np.arange(features.shape[1]))
        return np.column_stack([moves, (softmax(base, axis=1) * wanted).sum(axis=1)])

    def state(self) -> State:
        return {
            "seen": self._seen,
            "categories": list(self._categories.items()),
            "learner": self._learner and self._learner.state(),
        }

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._seen, self._categories = state["seen"], dict(state["categories"])
        saved = state["learner"]
        self._learner = saved and self.learner(len(self._seen)).restore(saved, trusted)
        return self

    def _log_odds(self, method: str, features: Floats) -> Floats:
        """A learner's answer, shaped (row, seen class, term)."""
        rows, seen = len(features), len(self._seen)
        if self._learner is None:
            return np.zeros((rows, 1, features.shape[1] + 1))
        found = getattr(self._learner, method)(self._encode(features)[0])
        if seen == 2:  # the library gives the second class's log-odds against the first
            found = np.stack([np.zeros_like(found), found], axis=1)
        return np.asarray(found).reshape(rows, seen, -1)

    def _encode(self, features: Floats) -> tuple[Floats, Ints]:
        """Categories have no order, so each gets a column. Also, the feature of each column."""
        parts = [
            indicators(values, np.array(self._categories[at]))
            if at in self._categories
            else values[:, None]
            for at, values in enumerate(features.T)
        ]
        owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        return np.hstack(parts, dtype=np.float32), owners


def _commonest(codes: Floats) -> list[int]:
    counts = np.bincount(codes[np.isfinite(codes)].astype(int), minlength=1)
    order = np.argsort(-counts, kind="stable")[: max(1, np.count_nonzero(counts))]
    return list(order[: 1 if len(order) == 2 else _MOST_CATEGORIES].tolist())
