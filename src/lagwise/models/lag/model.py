"""A lag model as a forecaster: draws its training rows, and forecasts through Darts."""

from collections.abc import Iterator
from dataclasses import replace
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
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.features.inputs import Inputs, lay_out
from lagwise.features.layout import Lagged
from lagwise.models.lag.backtest import backtest, mount
from lagwise.models.lag.contributions import is_rescaled, on_own_forecasts, terms
from lagwise.models.lag.estimator import MEDIAN, LagEstimator
from lagwise.models.lag.regressor import regressor
from lagwise.models.lag.sampling import draw_origins
from lagwise.models.lag.size import origin_budget, reduced
from lagwise.models.protocol import Forecaster
from lagwise.uncertainty.quantiles import from_volatility

_CELLS_AT_ONCE = 4_000_000
_SETTLING = 4
_RESCALED = (
    "The model works on a curved scale (a logarithm or a root), so its SHAP values were rescaled "
    "in proportion to sum to the forecast in the target's units."
)
_HANDED_BACK = (
    "Two features add the covariates' recent effects to the target's usual value. Their SHAP "
    "values were shared out between the target and those covariates, in proportion."
)
_RECURSIVE = (
    "The model forecasts recursively: beyond its first chunk, the most recent values that it reads "
    "are its own earlier forecasts."
)


class LagForecaster(Forecaster):
    def __init__(self, config: ModelConfig, task: Task) -> None:
        # Another half-life draws other rows and features, so a blend's members err differently.
        seed = (task.seed + round(1e6 * (config.half_life or 0))) % 2**31
        self.config, self.task, self.fit_seconds = config, replace(task, seed=seed), 0.0
        self._skipped = task.gap - config.output_chunk_shift  # steps forecast but not wanted
        self._n = self._skipped + task.horizon

    def check(self) -> None:
        regressor(self.config, self.task.seed, MEDIAN).learner.check()

    def fit(self, history: History, training: Training) -> Self:
        panel = history.panel
        self.layout = layout = lay_out(self.config, panel)
        available = int((training.cutoffs - training.first).clip(0).sum())
        config = reduced(self.config, layout, available, training.fidelity)
        self.estimator = LagEstimator(layout, config, self.task)
        # As in Darts, a row of plain lags needs them all; a pooled row needs a few values to be
        # scaled by. Neither may cost a short series more than a share of its rows.
        needed, share = -min(channel.lags[0] for channel in layout.channels) - 1, 2
        if self.estimator.is_pooled:
            needed, share = layout.season + _SETTLING, 8
        first = training.first + np.minimum(
            needed, (training.cutoffs - training.first).clip(0) // share
        )
        rng = np.random.default_rng([self.task.seed, 1])  # apart from the estimator's draws
        budget = origin_budget(config, layout)
        in_phase = self.estimator.is_pooled and self.task.horizon % layout.season == 0
        sample = draw_origins(
            panel, first, training.cutoffs, int(layout.steps[0]), budget, config.half_life, rng,
            cycle=layout.season if in_phase else 1,
        )  # fmt: skip
        series, origins, limit = sample.series, sample.origins, training.cutoffs[sample.series]
        if not len(series):
            raise ValueError("the training data holds no row to learn from")
        # A level taken from the whole history must be one constant, or it would only add noise.
        fixed = config.pooled.level == "history" or not self.estimator.is_pooled
        lagged = self._inputs(history).rows(series, origins, limit, limit if fixed else origins)
        labels = read(panel.targets.values, series, origins[:, None] + layout.steps, limit)
        self.estimator.learn(lagged, labels, sample.weights, training.bands)
        self.fit_seconds = self.estimator.fit_seconds_
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        inputs = self._inputs(history)
        paths = backtest(self.darts(), inputs, origins, self._n)
        point = paths[:, self._skipped :]
        if not bands:
            return Forecasts(point, np.empty((*point.shape, 0)))
        if self.config.likelihood != "quantile" and (self._recursive or not self.estimator.spread_):
            return Forecasts(point, from_volatility(history, origins, self.task, follows_last=True))
        size = max(1, _CELLS_AT_ONCE // (self.layout.width + 40 * point[0].size))
        parts = [slice(start, start + size) for start in range(0, len(origins), size)]
        offsets = [self._offsets(inputs, origins[part], paths[part]) for part in parts]
        return Forecasts(point, np.concatenate(offsets))

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self._explain(history, picks, MEDIAN)

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        if self.config.likelihood != "quantile":
            return None
        quantile = self._explain(history, picks, self.task.levels[level])
        point = self.explain(history, picks).table
        taken_off = point.assign(contribution=-point["contribution"])
        return Contributions(
            pd.concat([quantile.table, taken_off]), quantile.method, quantile.notes
        )

    def darts(self) -> Any:
        return self._mounted

    def state(self) -> State:
        return self.estimator.state()

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self.layout = lay_out(self.config, panel)
        self.estimator = LagEstimator(self.layout, self.config, self.task).restore(state, trusted)
        return self

    @cached_property
    def _mounted(self) -> Any:
        return mount(self.layout, self.estimator)

    @property
    def _recursive(self) -> bool:
        return self._n > self.layout.chunk

    def _inputs(self, history: History) -> Inputs:
        return Inputs(history, self.config, self.layout, self._n)

    def _calls(
        self, inputs: Inputs, origins: Origins, paths: Floats | None, rows: Ints, steps: Ints
    ) -> Iterator[tuple[Ints, Lagged, Ints]]:
        """The lag rows from which Darts predicts `steps` of the origins `rows`, a batch at a time:
        which of those cells it serves, the rows (one for each origin), and the cells' outputs."""
        starts, outputs = np.array(self.layout.calls(self._n))[steps + self._skipped].T
        for start in np.unique(starts):
            lagged = inputs.rows(origins.series, origins.at + start, origins.at, origins.at)
            for channel, values in self.layout.pick(lagged, "target"):
                ahead = start + np.array(channel.lags)
                if paths is not None:
                    values[:, ahead >= 0] = paths[:, ahead[ahead >= 0], channel.column]
            cells = np.flatnonzero(starts == start)
            yield cells, lagged, outputs[cells]

    def _offsets(self, inputs: Inputs, origins: Origins, paths: Floats) -> Floats:
        shape = (len(origins), self.task.horizon, paths.shape[2])
        rows, steps, targets = np.indices(shape).reshape(3, -1)
        lines = rows * shape[2] + targets
        offsets = np.empty((len(lines), len(self.task.levels)))
        for cells, lagged, outputs in self._calls(inputs, origins, paths, rows, steps):
            offsets[cells] = self.estimator.offsets(lagged, lines[cells], outputs)
        return offsets.reshape(*shape, -1)

    def _explain(self, history: History, picks: Picks, level: float) -> Contributions:
        inputs, names = self._inputs(history), np.array(history.panel.targets.names, dtype=object)
        pairs, rows = np.unique(
            [picks.origins.series, picks.origins.at], axis=1, return_inverse=True
        )
        origins, paths = Origins(*pairs), None
        if self._recursive:
            paths = backtest(self.darts(), inputs, origins, self._n)
        lines, tables = rows * len(names) + picks.targets, []
        for cells, lagged, outputs in self._calls(inputs, origins, paths, rows, picks.steps):
            for group, some, design in self.estimator.designs(lagged, lines[cells], outputs):
                fitted, chosen = self.estimator.regressors_[group, level], cells[some]
                steps = self.layout.steps[outputs[some]]
                start, _ = self.layout.calls(self._n)[picks.steps[chosen[0]] + self._skipped]
                shown = on_own_forecasts(design) if start > 0 else design
                tables.append(terms(fitted, shown, chosen, names[picks.targets[chosen]], steps))
        notes = [_RESCALED] * is_rescaled(fitted, self.config.transform)
        notes += [_HANDED_BACK] * any(feature.includes for feature in design.table.features)
        notes += [_RECURSIVE] * self._recursive
        return Contributions(pd.concat(tables), fitted.learner.method, tuple(notes))
