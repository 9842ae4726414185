"""A classifier as a forecaster: draws its training rows, and forecasts through Darts."""

import time
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import (
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Training,
    Trusted,
)
from lagwise.core.history import History, read
from lagwise.core.outcome import BASE
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.features.inputs import Inputs
from lagwise.features.table import Feature
from lagwise.models.classifying.classifier import Classifier
from lagwise.models.classifying.estimator import LagClassifier
from lagwise.models.classifying.space import layout_of
from lagwise.models.lag.backtest import backtest, mount
from lagwise.models.lag.contributions import named
from lagwise.models.lag.sampling import draw_origins
from lagwise.models.lag.size import origin_budget, reduced
from lagwise.models.protocol import Forecaster

_RESCALED = (
    "The trees add up in log-odds, so their SHAP values were rescaled to sum to the class's "
    "probability."
)


class ClassModel(Forecaster):
    """Its chunk is the whole horizon, so it never reads its own guesses as labels."""

    def __init__(self, config: ModelConfig, task: Task) -> None:
        self.config, self.task, self.fit_seconds = config, task, 0.0

    def check(self) -> None:
        Classifier(self.config, self.task.seed, 2).learner(2).check()

    def fit(self, history: History, training: Training) -> Self:
        panel, first, cutoffs = history.panel, training.first, training.cutoffs
        self.layout = layout_of(self.config, panel)
        available = int((cutoffs - first).clip(0).sum())
        config = reduced(self.config, self.layout, available, training.fidelity)
        rng, budget = np.random.default_rng(self.task.seed), origin_budget(config, self.layout)
        drawn = draw_origins(panel, first, cutoffs, self.task.gap, budget, config.half_life, rng)
        series, origins, limit = drawn.series, drawn.origins, cutoffs[drawn.series]
        lagged = self._inputs(history).rows(series, origins, limit, origins)
        labels = read(panel.targets.values, series, origins[:, None] + self.layout.steps, limit, 0)
        started = time.perf_counter()
        self.estimator = LagClassifier(self.layout, config, self.task.seed)
        self.estimator.learn(lagged, labels, drawn.weights)
        self.fit_seconds = time.perf_counter() - started
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        point = backtest(self.darts(), self._inputs(history), origins, self.layout.chunk)
        return Forecasts(point, np.empty((*point.shape, 0)))

    def explain(self, history: History, picks: Picks) -> Contributions:
        series, at, parts = picks.origins.series, picks.origins.at, []
        lagged = self._inputs(history).rows(series, at, at, at)
        for group, cells, table in self.estimator.tables(
            lagged, np.arange(len(picks)), picks.steps
        ):
            matrix, some = table.matrix(), picks[cells]
            shares = self.estimator.classifiers_[group].contributions(matrix, some.targets)
            values = [*matrix.T.astype(float), np.full(len(cells), np.nan)]
            terms = zip([*table.features, Feature(BASE, "")], values, shares.T, strict=True)
            parts += [self._term(cells, some, *term) for term in terms]
        return Contributions(pd.concat(parts), "exact tree SHAP", (_RESCALED,))

    def explain_offset(self, history: History, picks: Picks, level: int) -> None:
        return None

    def darts(self) -> Any:
        return self._mounted

    def state(self) -> State:
        return self.estimator.state()

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self.layout = layout_of(self.config, panel)
        self.estimator = LagClassifier(self.layout, self.config, self.task.seed)
        self.estimator.restore(state, trusted)
        return self

    @cached_property
    def _mounted(self) -> Any:
        return mount(self.layout, self.estimator)

    def _inputs(self, history: History) -> Inputs:
        return Inputs(history, self.config, self.layout, self.layout.chunk)

    def _term(
        self, cells: Ints, picks: Picks, feature: Feature, values: Floats, shares: Floats
    ) -> pd.DataFrame:
        columns = named(feature, values, (), self.task.gap + picks.steps)
        return pd.DataFrame(columns | {"pick": cells, "contribution": shares})
