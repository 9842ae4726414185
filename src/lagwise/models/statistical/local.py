"""A forecaster made of one small model for each series and target."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any, ClassVar, Self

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
from lagwise.core.sharing import share_out
from lagwise.models.fidelity import fewer_rows
from lagwise.models.parts import Part, parts
from lagwise.models.protocol import Forecaster
from lagwise.models.statistical.curves import total
from lagwise.models.statistical.lines import Line, Timeline
from lagwise.uncertainty.quantiles import shape, with_history_band

FEWEST_VALUES = 10  # to fit a model
_FEWEST_CHEAP_ROWS = 400
_DESCRIBED = 3  # fits whose coefficients an explanation spells out
_NORMAL_90 = 1.2816

Key = tuple[str, int]  # a series' id, since newer data may add series, and a target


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


Work = Callable[[Task, Line, Local, Picks], Any]


class LocalModels(Forecaster):
    """A line is fitted when it is first needed, since a cheap round forecasts only some series.

    Fits, forecasts and explanations are shared out in parts, each with its own series alone.
    """

    kind: ClassVar[type[Local]]
    method: ClassVar[str]
    note: ClassVar[str]
    has_fixed_horizon: ClassVar[bool] = False

    def __init__(self, config: ModelConfig, task: Task) -> None:
        super().__init__(config, task)
        self._fits: dict[Key, Local | None] = {}
        self._due: dict[str, int] = {}  # the series of the training panel that await their fit
        self._training: tuple[Panel, Training] | None = None
        self._fidelity = 1.0

    def learn(self, line: Line, positions: Ints, values: Floats, fidelity: float) -> Local:
        """Fit consecutive positions. `values` may have gaps, but not at either end."""
        raise NotImplementedError

    def fit(self, history: History, training: Training) -> Self:
        panel, self._fidelity = history.panel, training.fidelity
        self._clock, self._fits, self._training = panel.clock, {}, (panel, training)
        self._length = _length(self.config, panel, training)
        self._due = {name: series for series, name in enumerate(panel.ids)}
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
        starts = Picks(origins[rows], 0 * rows, columns)
        for cells, (points, errors) in self._each(_forecast, history.panel, starts):
            point[rows[cells], :, columns[cells]] = points
            if bands and errors is not None:
                sizes = _NORMAL_90 * errors[task.gap :, None]
                made.offsets[rows[cells], :, columns[cells]] = sizes * shape(task.levels)
        return made

    def explain(self, history: History, picks: Picks) -> Contributions:
        done = self._each(_explanation, history.panel, picks)
        tables = [table.assign(pick=cells[table["pick"]]) for cells, (table, _) in done]
        fits = [f"{_who(history.panel, picks[cells])}, {fit}" for cells, (_, fit) in done if fit]
        notes = [self.note, *fits[:_DESCRIBED]]
        return Contributions(pd.concat(tables, ignore_index=True), self.method, tuple(notes))

    def state(self) -> State:
        self._fit_due(self._due)
        lines = [[*key, fit.state()] for key, fit in sorted(self._fits.items()) if fit]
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

    def _only(self, ids: Iterable[str], targets: int = 0) -> Self:
        """A copy with the fits of these series, and no data."""
        part, keys = copy.copy(self), product(ids, range(targets))
        part._fits = {key: self._fits.get(key) for key in keys}
        part._due, part._training, part.fit_seconds = {}, None, 0.0
        return part

    def _fit_due(self, ids: Iterable[str]) -> None:
        series = np.array([self._due.pop(name) for name in list(ids) if name in self._due], int)
        if not (self._training and len(series)):
            return
        panel, training = self._training
        pieces = parts(panel, Origins(series, training.cutoffs[series]))
        tasks = [(part, training.first[series[part.rows]]) for part in pieces]
        for fits, seconds in share_out(self._only(())._fit_part, tasks):
            self._fits |= fits
            self.fit_seconds += seconds

    def _fit_part(self, part: Part, first: Ints) -> tuple[dict[Key, Local | None], float]:
        timeline, fits, started = self._timeline(part.panel), {}, time.perf_counter()
        for row, target in product(range(len(first)), range(len(part.panel.targets))):
            line = Line(timeline, int(part.origins.series[row]), target)
            span = int(first[row]), int(part.origins.at[row])
            fits[part.panel.ids[line.series], target] = self._learned(line, *span)
        return fits, time.perf_counter() - started

    def _each(self, work: Work, panel: Panel, picks: Picks) -> list[tuple[Ints, Any]]:
        """The picks that each line's model forecasts, and its `work` on them, line by line."""
        self._fit_due(panel.ids[series] for series in np.unique(picks.origins.series))
        pieces, targets = parts(panel, picks.origins), len(panel.targets)
        tasks = [
            (
                self._only(p.panel.ids, targets),
                work,
                p.panel,
                replace(picks[p.rows], origins=p.origins),
            )
            for p in pieces
        ]
        done = zip(pieces, share_out(LocalModels._serve, tasks), strict=True)
        found = [(part.rows[cells], result) for part, own in done for cells, result in own]
        lines = picks.origins.series * targets + picks.targets
        return sorted(found, key=lambda one: lines[one[0][0]])

    def _serve(self, work: Work, panel: Panel, picks: Picks) -> list[tuple[Ints, Any]]:
        serving = self._serving(panel, picks.origins, picks.targets)
        return [
            (cells, work(self.task, line, local, picks[cells])) for line, local, cells in serving
        ]

    def _learned(self, line: Line, first: int, cutoff: int) -> Local | None:
        positions, values = line.before(max(cutoff, 0), self._length, first)
        seen = values[np.isfinite(values)]
        if len(seen) < FEWEST_VALUES or np.ptp(seen) == 0:
            return None
        return self.learn(line, positions, values, self._fidelity)

    def _serving(
        self, panel: Panel, origins: Origins, targets: Ints
    ) -> Iterator[tuple[Line, Local, Ints]]:
        """Each line's model and the cells that it forecasts. A line that the fit could not learn
        is fitted at each origin, on what precedes it."""
        timeline = self._timeline(panel)
        lines = pd.Series(targets).groupby(origins.series * len(panel.targets) + targets)
        for cells in map(np.asarray, lines.indices.values()):
            line = Line(timeline, int(origins.series[cells[0]]), int(targets[cells[0]]))
            if local := self._fits.get((panel.ids[line.series], line.target)):
                yield line, local, cells
                continue
            for at in np.unique(origins.at[cells]):
                late = self._learned(line, 0, int(at)) or LastValue()
                yield line, late, cells[origins.at[cells] == at]


def _forecast(task: Task, line: Line, local: Local, picks: Picks) -> tuple[Floats, Floats | None]:
    """Every step from each pick's origin, and the steps' standard errors."""
    ahead = np.tile(task.gap + np.arange(task.horizon), (len(picks), 1))
    point = local.predict(line, picks.origins.at[:, None], ahead)
    return point, local.deviations(task.gap + task.horizon)


def _explanation(
    task: Task, line: Line, local: Local, picks: Picks
) -> tuple[pd.DataFrame, str | None]:
    at, ahead = picks.origins.at[:, None], task.gap + picks.steps[:, None]
    terms = [Term(BASE, BASE, LEVEL_DRIVER, 0.0), *local.terms(line, at, ahead)]
    return Contributions.table_of(terms, np.arange(len(picks))), local.described(line)


def _who(panel: Panel, picks: Picks) -> str:
    target, series = panel.targets.names[picks.targets[0]], panel.ids[picks.origins.series[0]]
    return f"{target} of {series}" if len(panel.ids) > 1 else target


def _length(config: ModelConfig, panel: Panel, training: Training) -> int:
    """The most steps that a line learns from. A cheap round has fewer, but keeps every season."""
    is_sliding = (training.first > panel.start).any()
    longest = int((training.cutoffs - training.first).max())
    most = min(config.max_rows, longest) if is_sliding else config.max_rows
    if training.fidelity >= 1:
        return most
    fewest = max(_FEWEST_CHEAP_ROWS, 3 * max(panel.seasons, default=0))
    return min(most, max(fewest, fewer_rows(min(most, longest), fewest, training.fidelity)))
