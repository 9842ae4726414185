"""A classifier as a forecaster: draws its training rows, and forecasts through Darts."""

import time
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import BASE
from lagwise.core.panel import Panel
from lagwise.core.settings.model import Recipe
from lagwise.forecasting.classifying.classifier import Classifier
from lagwise.forecasting.classifying.estimator import LagClassifier
from lagwise.forecasting.classifying.space import layout_of
from lagwise.forecasting.forecaster import (
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Terms,
    Training,
    Trusted,
)
from lagwise.forecasting.history import History, read
from lagwise.forecasting.lagged.backtest import backtest, mount
from lagwise.forecasting.lagged.features import Feature
from lagwise.forecasting.lagged.inputs import Inputs
from lagwise.forecasting.lagged.sampling import draw_origins
from lagwise.forecasting.lagged.size import origin_budget, reduced
from lagwise.forecasting.lagged.terms import named

_RESCALED = (
    "The trees add up in log-odds, so their SHAP values were rescaled to sum to the class's "
    "probability."
)


class ClassModel:
    """Its chunk is the whole horizon, so it never reads its own guesses as labels."""

    def __init__(self, recipe: Recipe, task: Task) -> None:
        self.recipe, self.task, self.fit_seconds = recipe, task, 0.0

    def check(self) -> None:
        Classifier(self.recipe, self.task.seed, 2).learner(2).check()

    def fit(self, history: History, training: Training) -> Self:
        panel, first, cutoffs = history.panel, training.first, training.cutoffs
        self.layout = layout_of(self.recipe, panel)
        available = int((cutoffs - first).clip(0).sum())
        recipe = reduced(self.recipe, self.layout, available, training.fidelity)
        rng, budget = np.random.default_rng(self.task.seed), origin_budget(recipe, self.layout)
        drawn = draw_origins(panel, first, cutoffs, self.task.lead, budget, recipe.half_life, rng)
        series, origins, limit = drawn.series, drawn.origins, cutoffs[drawn.series]
        lagged = self._inputs(history).rows(series, origins, limit, origins)
        labels = read(panel.targets.values, series, origins[:, None] + self.layout.steps, limit, 0)
        started = time.perf_counter()
        self.estimator = LagClassifier(self.layout, recipe, self.task.seed)
        self.estimator.learn(lagged, labels, drawn.weights)
        self.fit_seconds = time.perf_counter() - started
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        point = backtest(self.darts(), self._inputs(history), origins, self.layout.chunk)
        return Forecasts(point, np.empty((*point.shape, 0)))

    def explain(self, history: History, picks: Picks) -> Terms:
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
        return Terms(pd.concat(parts), "exact tree SHAP", (_RESCALED,))

    def explain_offset(self, history: History, picks: Picks, level: int) -> None:
        return None

    def darts(self) -> Any:
        return self._mounted

    def state(self) -> State:
        return self.estimator.state()

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self.layout = layout_of(self.recipe, panel)
        self.estimator = LagClassifier(self.layout, self.recipe, self.task.seed)
        self.estimator.restore(state, trusted)
        return self

    @cached_property
    def _mounted(self) -> Any:
        return mount(self.layout, self.estimator)

    def _inputs(self, history: History) -> Inputs:
        return Inputs(history, self.recipe, self.layout, self.layout.chunk)

    def _term(
        self, cells: Ints, picks: Picks, feature: Feature, values: Floats, shares: Floats
    ) -> pd.DataFrame:
        columns = named(feature, values, (), self.task.lead + picks.steps)
        return pd.DataFrame(columns | {"pick": cells, "contribution": shares})
