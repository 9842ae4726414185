"""Class probabilities beside the labels that came."""

from functools import cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.history import read
from lagwise.core.metrics import Scored
from lagwise.evaluation.window import EvaluationWindow
from lagwise.features.windows import indicators
from lagwise.uncertainty.quantiles import Final

_MOST_EXPLAINED = 320


class ClassWindow(EvaluationWindow):
    """A forecast's `point` holds each class's probability, and `actual` is 1 for the true class."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.history.panel.classes

    @cached_property
    def has_history(self) -> Bools:
        panel = self.history.panel
        begun = self.origins.at > panel.start[self.origins.series]
        return np.tile((begun | panel.clock.has_events)[:, None], len(self.classes))

    @cached_property
    def codes(self) -> Floats:
        """The true class, by origin and step."""
        values = self.history.panel.targets.values
        return read(values, self.origins.series, self.positions, column=0)

    @cached_property
    def actual(self) -> Floats:
        return indicators(self.codes, np.arange(len(self.classes)))

    def scored(self, final: Final) -> Scored:
        return Scored.of_classes(self.codes.ravel(), final.point.reshape(-1, len(self.classes)))

    def miss(self, final: Final) -> Floats:
        return np.where(self.actual == 1, 1 - final.point, np.nan)

    def explained(self, cells: Ints) -> Ints:
        """Every class of these cells' forecasts; of two, the positive one says it all."""
        count = len(self.classes)
        forecasts = np.unique(cells // count)[:_MOST_EXPLAINED]
        return (forecasts[:, None] * count + np.arange(count == 2, count)).ravel()
