"""The multi-output classifier that goes into Darts' `SKLearnClassifierModel`."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import State, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.features.labels import features
from lagwise.features.layout import Lagged, Layout
from lagwise.features.table import FeatureTable
from lagwise.models.classifying.classifier import Classifier
from lagwise.models.estimators.base import TrainingRows
from lagwise.models.lag.sampling import draw_cells

_MOST_COUNTED = 8


class LagClassifier(MultiOutputMixin, ClassifierMixin, BaseEstimator):
    """From Darts' lag matrix to class probabilities: one classifier, or one for each step."""

    def __init__(self, layout: Layout, config: ModelConfig, seed: int) -> None:
        self.layout, self.config, self.seed = layout, config, seed

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"LagClassifier({self.config.family}, multi_models={self.config.multi_models})"

    @property
    def classes_(self) -> list[Ints]:
        return [np.arange(len(self.layout.of("target")[0].labels or ()))] * self.layout.chunk

    def fit(self, X: Floats, y: Floats, fitted: bool = False) -> Self:
        if fitted:
            return self
        return self.learn(self.layout.split(X), y.reshape(len(X), -1), np.ones(len(X)))

    def predict_proba(self, X: Floats) -> list[Floats]:
        """For each step, shaped (row, class)."""
        outputs, rows = np.divmod(np.arange(self.layout.chunk * len(X)), len(X))
        probabilities = np.empty((len(rows), len(self.classes_[0])))
        for group, cells, table in self.tables(self.layout.split(X), rows, outputs):
            probabilities[cells] = self.classifiers_[group].probabilities(table.matrix())
        return np.split(probabilities, self.layout.chunk)

    def predict(self, X: Floats) -> Ints:
        return np.stack(
            [probabilities.argmax(axis=1) for probabilities in self.predict_proba(X)], axis=1
        )

    def learn(self, lagged: Lagged, labels: Floats, weights: Floats) -> Self:
        """`labels` is (row, step); a missing one is not learned."""
        if not np.isfinite(labels).any(axis=0).all():
            raise ValueError("the training data is too short for this horizon")
        rows, outputs = draw_cells(labels, self.config, self.seed)
        labels, weights = labels[rows, outputs], weights[rows] / weights[rows].mean()
        seen, counts = np.unique(labels.astype(int), return_counts=True)
        common = np.sort(seen[np.argsort(-counts, kind="stable")[:_MOST_COUNTED]])
        self.counted_: list[int] = common[int(len(common) == 2) :].tolist()
        self.classifiers_ = {}
        for group, cells, table in self.tables(lagged, rows, outputs):
            categorical = [i for i, one in enumerate(table.features) if one.labels is not None]
            learned = TrainingRows(table.matrix(), labels[cells], weights[cells])
            self.classifiers_[group] = self._unfitted().fit(learned, categorical)
        return self

    def tables(
        self, lagged: Lagged, rows: Ints, outputs: Ints
    ) -> Iterator[tuple[int, Ints, FeatureTable]]:
        """For each classifier that serves some of these cells: its key, those, their features."""
        groups = outputs * (self.config.multi_models != "pooled")
        for group in np.unique(groups).tolist():
            cells = np.flatnonzero(groups == group)
            table = features(self.layout, lagged, rows[cells], outputs[cells], self.counted_)
            yield group, cells, table

    def state(self) -> State:
        fitted = [[group, one.state()] for group, one in self.classifiers_.items()]
        return {"counted": self.counted_, "classifiers": fitted}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self.counted_ = state["counted"]
        self.classifiers_ = {
            group: self._unfitted().restore(saved, trusted) for group, saved in state["classifiers"]
        }
        return self

    def _unfitted(self) -> Classifier:
        return Classifier(self.config, self.seed, len(self.classes_[0]))
