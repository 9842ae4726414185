"""A forecaster made of one small model for each series and target."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.forecasts import (
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Term,
    Training,
    Trusted,
)
from lagwise.core.history import History
from lagwise.core.outcome import BASE, LEVEL_DRIVER
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.models.fidelity import fewer_rows
from lagwise.models.protocol import Forecaster
from lagwise.models.statistical.curves import total
from lagwise.models.statistical.lines import Line, Timeline
from lagwise.uncertainty.quantiles import shape, with_history_band

FEWEST_VALUES = 10  # to fit a model
_FEWEST_CHEAP_ROWS = 400
_DESCRIBED = 3  # fits whose coefficients an explanation spells out
_NORMAL_90 = 1.2816


class Local(BaseModel):
    """A line's fitted model. `at` is (origin, 1); `ahead` is (origin, step) and counts from it."""

    def terms(self, line: Line, at: Ints, ahead: Ints) -> list[Term]:
        raise NotImplementedError

    def predict(self, line: Line, at: Ints, ahead: Ints) -> Floats:
        return total(self.terms(line, at, ahead), ahead.shape)

    def deviations(self, n: int) -> Floats | None:
        """The standard error of the first `n` steps, if the model has a view of it."""
        return None

    def described(self, line: Line) -> str | None:
        return None

    def state(self) -> State:
        return self.model_dump()


class LastValue(Local):
    """Stands in where a line is too short to fit, or has never moved."""

    def terms(self, line: Line, at: Ints, ahead: Ints) -> list[Term]:
        last = np.array([[line.before(origin, 1)[1].sum()] for origin in at[:, 0]])
        return [line.level("last value: too little to fit a model on", last)]


class LocalModels(Forecaster):
    """A line is fitted when it is first needed, since a cheap round forecasts only some series."""

    kind: ClassVar[type[Local]]
    method: ClassVar[str]
    note: ClassVar[str]
    has_fixed_horizon: ClassVar[bool] = False

    def __init__(self, config: ModelConfig, task: Task) -> None:
        super().__init__(config, task)
        self._fits: dict[tuple[str, int], Local | None] = {}  # by id: newer data may add series
        self._due: dict[tuple[str, int], tuple[Line, int, int]] = {}
        self._fidelity = 1.0

    def learn(self, line: Line, positions: Ints, values: Floats, fidelity: float) -> Local:
        """Fit consecutive positions. `values` may have gaps, but not at either end."""
        raise NotImplementedError

    def fit(self, history: History, training: Training) -> Self:
        panel, self._fidelity = history.panel, training.fidelity
        self._clock, self._fits, self._due = panel.clock, {}, {}
        self._length = _length(self.config, panel, training)
        timeline = self._timeline(panel)
        for series, target in product(range(len(panel.ids)), range(len(panel.targets))):
            span = int(training.first[series]), int(training.cutoffs[series])
            self._due[panel.ids[series], target] = (Line(timeline, series, target), *span)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        task, targets = self.task, len(history.panel.targets)
        point = np.empty((len(origins), task.horizon, targets))
        made = (
            with_history_band(point, history, origins, task, True)
            if bands
            else Forecasts.of_points(point)
        )
        rows, columns = np.indices((len(origins), targets)).reshape(2, -1)
        for line, local, cells in self._serving(history.panel, origins[rows], columns):
            own = rows[cells]
            ahead = np.tile(task.gap + np.arange(task.horizon), (len(own), 1))
            point[own, :, line.target] = local.predict(line, origins.at[own, None], ahead)
            if bands and (errors := local.deviations(task.gap + task.horizon)) is not None:
                sizes = _NORMAL_90 * errors[task.gap :, None]
                made.offsets[own, :, line.target] = sizes * shape(task.levels)
        return made

    def explain(self, history: History, picks: Picks) -> Contributions:
        tables, fits = [], []
        for line, local, cells in self._serving(history.panel, picks.origins, picks.targets):
            at, ahead = picks.origins.at[cells, None], self.task.gap + picks.steps[cells, None]
            terms = [Term(BASE, BASE, LEVEL_DRIVER, 0.0), *local.terms(line, at, ahead)]
            tables.append(Contributions.table_of(terms, cells))
            fits.append(local.described(line))
        notes = [self.note, *list(filter(None, fits))[:_DESCRIBED]]
        return Contributions(pd.concat(tables, ignore_index=True), self.method, tuple(notes))

    def state(self) -> State:
        fits = {key: self._fitted(key) for key in [*self._fits, *self._due]}
        lines = [[*key, fit.state()] for key, fit in sorted(fits.items()) if fit]
        return {"clock": asdict(self._clock), "length": self._length, "lines": lines}

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self._clock, self._length = Clock(**state["clock"]), state["length"]
        self._fits = {(name, target): self.kind(**fit) for name, target, fit in state["lines"]}
        return self

    def reaches(self, panel: Panel) -> bool:
        """A past covariate is read a whole horizon back, so it too fixes the horizon."""
        return not (self.has_fixed_horizon or len(panel.past))

    def _timeline(self, panel: Panel) -> Timeline:
        return Timeline(panel, self.config, self.task.gap + self.task.horizon, self._clock)

    def _fitted(self, key: tuple[str, int]) -> Local | None:
        if key in self._due:
            self._fits[key] = self._learned(*self._due.pop(key))
        return self._fits.get(key)

    def _learned(self, line: Line, first: int, cutoff: int) -> Local | None:
        positions, values = line.before(max(cutoff, 0), self._length, first)
        seen = values[np.isfinite(values)]
        if len(seen) < FEWEST_VALUES or np.ptp(seen) == 0:
            return None
        started = time.perf_counter()
        local = self.learn(line, positions, values, self._fidelity)
        self.fit_seconds += time.perf_counter() - started
        return local

    def _serving(
        self, panel: Panel, origins: Origins, targets: Ints
    ) -> Iterator[tuple[Line, Local, Ints]]:
        """Each line's model and the cells that it forecasts. A line that the fit could not learn
        is fitted at each origin, on what precedes it."""
        timeline = self._timeline(panel)
        lines = pd.Series(targets).groupby(origins.series * len(panel.targets) + targets)
        for cells in map(np.asarray, lines.indices.values()):
            line = Line(timeline, int(origins.series[cells[0]]), int(targets[cells[0]]))
            if local := self._fitted((panel.ids[line.series], line.target)):
                yield line, local, cells
                continue
            for at in np.unique(origins.at[cells]):
                late = self._learned(line, 0, int(at)) or LastValue()
                yield line, late, cells[origins.at[cells] == at]


def _length(config: ModelConfig, panel: Panel, training: Training) -> int:
    """The most steps that a line learns from. A cheap round has fewer, but keeps every season."""
    is_sliding = (training.first > panel.start).any()
    longest = int((training.cutoffs - training.first).max())
    most = min(config.max_rows, longest) if is_sliding else config.max_rows
    if training.fidelity >= 1:
        return most
    fewest = max(_FEWEST_CHEAP_ROWS, 3 * max(panel.seasons, default=0))
    return min(most, max(fewest, fewer_rows(min(most, longest), fewest, training.fidelity)))
