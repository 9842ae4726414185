"""Keeps the rows that the user flagged as closed or ignored from the model."""

from typing import Self

import numpy as np

from lagwise.core.forecasts import Annotations, Contributions, Forecasts, Origins, Picks, Training
from lagwise.core.history import History
from lagwise.models.layers.notes import closure_rows
from lagwise.models.protocol import Layer


class ExclusionLayer(Layer):
    def fit(self, history: History, training: Training) -> Self:
        self.inner.fit(_without_excluded(history), training)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        return self.inner.predict(_without_excluded(history), origins, bands)

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self.inner.explain(_without_excluded(history), picks)

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        return self.inner.explain_offset(_without_excluded(history), picks, level)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        own = Annotations(closure_rows(history, origins, self.task))
        return own + self.inner.annotate(_without_excluded(history), origins)


def _without_excluded(history: History) -> History:
    panel = history.panel
    if not (len(panel.closed) or len(panel.ignored)):
        return history

    def blanked() -> History:
        values = np.where(panel.excluded[..., None], np.nan, panel.targets.values)
        return History(panel.with_targets(values))

    return history.cached("without excluded rows", blanked)
