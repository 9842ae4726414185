"""The multi-output classifier that goes into Darts' `SKLearnClassifierModel`."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin

from lagwise.core.arrays import Floats, Ints
from lagwise.core.settings.model import Recipe
from lagwise.forecasting.classifying.classifier import Classifier
from lagwise.forecasting.classifying.features import features
from lagwise.forecasting.forecaster import State, Trusted
from lagwise.forecasting.lagged.features import Table
from lagwise.forecasting.lagged.layout import Lagged, Layout
from lagwise.forecasting.lagged.sampling import draw_cells
from lagwise.forecasting.learners.base import Rows

_MOST_COUNTED = 8


class LagClassifier(MultiOutputMixin, ClassifierMixin, BaseEstimator):
    """From Darts' lag matrix to class probabilities: one classifier, or one for each step."""

    def __init__(self, layout: Layout, recipe: Recipe, seed: int) -> None:
        self.layout, self.recipe, self.seed = layout, recipe, seed

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"LagClassifier({self.recipe.family}, multi_models={self.recipe.multi_models})"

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
        chances = np.empty((len(rows), len(self.classes_[0])))
        for group, cells, table in self.tables(self.layout.split(X), rows, outputs):
            chances[cells] = self.classifiers_[group].probabilities(table.matrix())
        return np.split(chances, self.layout.chunk)

    def predict(self, X: Floats) -> Ints:
        return np.stack([chances.argmax(axis=1) for chances in self.predict_proba(X)], axis=1)

    def learn(self, lagged: Lagged, labels: Floats, weights: Floats) -> Self:
        """`labels` is (row, step); a missing one is not learned."""
        if not np.isfinite(labels).any(axis=0).all():
            raise ValueError("the training data is too short for this horizon")
        rows, outputs = draw_cells(labels, self.recipe, self.seed)
        labels, weights = labels[rows, outputs], weights[rows] / weights[rows].mean()
        seen, counts = np.unique(labels.astype(int), return_counts=True)
        common = np.sort(seen[np.argsort(-counts, kind="stable")[:_MOST_COUNTED]])
        self.counted_: list[int] = common[int(len(common) == 2) :].tolist()
        self.classifiers_ = {}
        for group, cells, table in self.tables(lagged, rows, outputs):
            categorical = [i for i, one in enumerate(table.features) if one.labels is not None]
            learned = Rows(table.matrix(), labels[cells], weights[cells])
            self.classifiers_[group] = self._unfitted().fit(learned, categorical)
        return self

    def tables(
        self, lagged: Lagged, rows: Ints, outputs: Ints
    ) -> Iterator[tuple[int, Ints, Table]]:
        """For each classifier that serves some of these cells: its key, those, their features."""
        groups = outputs * (self.recipe.multi_models != "pooled")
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
        return Classifier(self.recipe, self.seed, len(self.classes_[0]))
