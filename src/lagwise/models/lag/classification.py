"""The classification head: class probabilities, and their SHAP values."""

from typing import Self

import numpy as np
from scipy.special import softmax

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Forecasts, State, Trusted
from lagwise.core.outcome import BASE, LEVEL_DRIVER
from lagwise.core.settings.model import ModelConfig
from lagwise.features import defaults
from lagwise.features.layout import Layout
from lagwise.features.scaling import ScalingSpec
from lagwise.features.spec import Feature, FeatureSpec, FeatureTable
from lagwise.models.estimators.base import Learner, Spec, TrainingRows
from lagwise.models.families import family
from lagwise.models.lag.encoding import CategoryEncoding
from lagwise.models.lag.head import Head, Share

_PATH_POINTS = 48
_RESCALED = (
    "The trees add up in log-odds, so their SHAP values were rescaled to sum to the class's "
    "probability."
)


class ClassificationHead(Head):
    """A class that training never saw has probability zero. If it saw only one, that has all."""

    method = Learner.method

    @staticmethod
    def default_features(
        layout: Layout, config: ModelConfig, labels: Floats
    ) -> tuple[ScalingSpec, list[FeatureSpec]]:
        return defaults.for_labels(layout, config, labels)

    def check(self) -> None:
        self._unfitted(2).check()

    def fit(self, table: FeatureTable, labels: Floats, weights: Floats, bands: bool) -> Self:
        seen, codes = np.unique(labels.astype(int), return_inverse=True)
        self._seen: list[int] = seen.tolist()
        self._encoding = CategoryEncoding.one_hot(table.values, table.categorical)
        rows = TrainingRows(self._encoding.encode(table.values), codes.astype(float), weights)
        self._learner = self._unfitted(len(seen)).fit(rows) if len(seen) > 1 else None
        return self

    def predict(self, table: FeatureTable, bands: bool) -> Forecasts:
        probabilities = np.zeros((len(table.values), self.classes))
        probabilities[:, self._seen] = softmax(self._log_odds("predict", table)[..., 0], axis=1)
        return Forecasts.of_points(probabilities)

    def contributions(
        self, table: FeatureTable, outputs: Ints, level: float
    ) -> tuple[list[Share], list[str]]:
        """Tree SHAP adds up in log-odds. Each value is weighted by the probability's mean slope on
        the straight way from the base to the forecast, and so they add up in probability."""
        shares = self._log_odds("contributions", table)
        shares, base, wanted = shares[..., :-1], shares[..., -1], outputs[:, None] == self._seen
        points, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
        path = softmax(base + (points[:, None, None] + 1) / 2 * shares.sum(axis=2), axis=2)
        own = (path * wanted).sum(axis=2, keepdims=True)
        slopes = np.tensordot(weights / 2, own * (wanted - path), axes=1)
        width = len(table.features)
        moves = np.einsum("rk,rkc->rc", slopes, shares)
        moves = moves @ (self._encoding.owners(width)[:, None] == np.arange(width))
        start = (softmax(base, axis=1) * wanted).sum(axis=1)
        found: list[Share] = list(zip(table.features, table.values.T, moves.T, strict=True))
        return [*found, (Feature(BASE, "", driver=LEVEL_DRIVER), start * np.nan, start)], [
            _RESCALED
        ]

    def state(self) -> State:
        learner = self._learner and self._learner.state()
        return {"seen": self._seen, "encoding": self._encoding.state(), "learner": learner}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._seen, self._encoding = state["seen"], CategoryEncoding.restored(state["encoding"])
        saved = state["learner"]
        self._learner = saved and self._unfitted(len(self._seen)).restore(saved, trusted)
        return self

    def _unfitted(self, classes: int) -> Learner:
        spec = Spec("classes", self.task.seed, self.config.params, classes=classes)
        learner: Learner = family(self.config.family).load("learner")(spec)
        return learner

    def _log_odds(self, method: str, table: FeatureTable) -> Floats:
        """The learner's answer, shaped (row, seen class, term)."""
        encoded = self._encoding.encode(table.values)
        if self._learner is None:
            return np.zeros((len(encoded), 1, encoded.shape[1] + 1))
        found = getattr(self._learner, method)(encoded)
        if len(self._seen) == 2:  # the library gives the second class's log-odds against the first
            found = np.stack([np.zeros_like(found), found], axis=1)
        return np.asarray(found).reshape(len(encoded), len(self._seen), -1)
