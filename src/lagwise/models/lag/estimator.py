"""The multi-output estimator that goes into Darts' `SKLearnModel`."""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import State, Task, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.features import pooled, stepwise
from lagwise.features.layout import Lagged, Layout
from lagwise.features.table import Design
from lagwise.models.estimators.base import TrainingRows
from lagwise.models.lag.regressor import Regressor, regressor
from lagwise.models.lag.sampling import draw_cells
from lagwise.models.lag.spread import Spread

MEDIAN = 0.5


class LagEstimator(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """From Darts' lag matrix to forecasts in the target's units.

    It holds one regressor if pooled, and otherwise one for each output and target (a "group").
    A quantile likelihood multiplies that by its levels.
    """

    def __init__(self, layout: Layout, config: ModelConfig, task: Task) -> None:
        self.layout, self.config, self.task = layout, config, task

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"LagEstimator({self.config.family}, multi_models={self.config.multi_models})"

    def fit(self, X: Floats, y: Floats, fitted: bool = False) -> Self:
        if fitted:
            return self
        labels = y.reshape(len(X), len(self.layout.steps), -1)
        return self.learn(self.layout.split(X), labels, np.ones(len(X)), bands=True)

    def predict(self, X: Floats) -> Floats:
        lagged = self.layout.split(X)
        points = np.empty((len(X) * self._targets, len(self.layout.steps)))
        for group, lines, outputs, design in self._designs(lagged, *self._all_cells(len(X))):
            points[lines, outputs] = self.value(group, design, MEDIAN)
        return points.reshape(len(X), self._targets, -1).swapaxes(1, 2).reshape(len(X), -1)

    def learn(self, lagged: Lagged, labels: Floats, weights: Floats, bands: bool) -> Self:
        """`labels` is (row, output, target); a missing one is not learned."""
        labels = labels.swapaxes(1, 2).reshape(-1, labels.shape[1])
        self.regressors_: dict[tuple[int, float], Regressor] = {}
        self.spread_: Spread | None = None
        self.fit_seconds_ = 0.0
        drawn = draw_cells(labels, self.config, self.task.seed)
        for group, lines, outputs, design in self._designs(lagged, *drawn):
            row_weights = weights[lines // self._targets]
            scaled = design.scaling.to_model(labels[lines, outputs])
            rows = TrainingRows(design.features, scaled, row_weights / row_weights.mean())
            started = time.perf_counter()
            self._learn_group(group, rows, design.categorical, bands)
            self.fit_seconds_ += time.perf_counter() - started
        wanted = 1 if self.is_pooled else labels.shape[1] * self._targets
        if len({group for group, _ in self.regressors_}) < wanted:
            raise ValueError("the training data is too short for these lags and this chunk")
        return self

    @property
    def is_pooled(self) -> bool:
        return self.config.multi_models == "pooled"

    def offsets(self, lagged: Lagged, lines: Ints, outputs: Ints) -> Floats:
        """Each quantile's distance from the point, shaped (cell, level)."""
        found = np.empty((len(lines), len(self.task.levels)))
        for group, cells, design in self.designs(lagged, lines, outputs):
            point = self.value(group, design, MEDIAN)
            if self.spread_ is None:
                quantiles = np.array([self.value(group, design, q) for q in self.task.levels])
            else:
                features = self.regressors_[group, MEDIAN].encode(design.features)
                around = self.spread_.offsets(features, design.scaling.to_model(point))
                quantiles = design.scaling.band(point, around.T)
            found[cells] = (quantiles - point).T
        return found

    def value(self, group: int, design: Design, level: float) -> Floats:
        fitted = self.regressors_[group, level]
        return design.scaling.to_target(fitted.link(fitted.predict(design.features)))

    def designs(
        self, lagged: Lagged, lines: Ints, outputs: Ints
    ) -> Iterator[tuple[int, Ints, Design]]:
        """For each group among these cells: its number, which cells they are, and their rows."""
        build = pooled.design if self.is_pooled else stepwise.design
        groups = (outputs * self._targets + lines % self._targets) * (not self.is_pooled)
        for group in np.unique(groups):
            cells = np.flatnonzero(groups == group)
            yield (
                int(group),
                cells,
                build(self.layout, self.config, lagged, lines[cells], outputs[cells]),
            )

    def state(self) -> State:
        return {
            "regressors": [[*key, one.state()] for key, one in self.regressors_.items()],
            "spread": self.spread_ and self.spread_.state(),
        }

    def restore(self, state: State, trusted: Trusted) -> Self:
        self.regressors_ = {
            (group, level): regressor(self.config, self.task.seed, level).restore(saved, trusted)
            for group, level, saved in state["regressors"]
        }
        self.spread_ = state["spread"] and Spread(self.task).restore(state["spread"])
        return self

    @property
    def _targets(self) -> int:
        return len(self.layout.of("target"))

    def _designs(self, lagged: Lagged, lines: Ints, outputs: Ints) -> Iterator[Any]:
        for group, cells, design in self.designs(lagged, lines, outputs):
            yield group, lines[cells], outputs[cells], design

    def _all_cells(self, rows: int) -> tuple[Ints, Ints]:
        steps = len(self.layout.steps)
        return np.divmod(np.arange(rows * self._targets * steps), steps)

    def _learn_group(
        self, group: int, rows: TrainingRows, categorical: list[int], bands: bool
    ) -> None:
        fits_quantiles = self.config.likelihood == "quantile"
        for level in sorted({MEDIAN, *(self.task.levels if fits_quantiles and bands else ())}):
            self.regressors_[group, level] = regressor(self.config, self.task.seed, level).fit(
                rows, categorical
            )
        # A model for each step fits its training rows too closely for their errors to tell much.
        if bands and self.is_pooled and not fits_quantiles:
            self.spread_ = Spread(self.task).fit(rows, self.regressors_[group, MEDIAN])
