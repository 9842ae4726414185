"""Takes recurring events out of the history, and puts them back into the forecast."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Term,
    Training,
    Trusted,
)
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.features.events import notices
from lagwise.features.events.fitting import find_events
from lagwise.features.events.found import Found
from lagwise.features.events.placed import Change, Placed
from lagwise.features.regions import regions_of
from lagwise.models.protocol import Layer
from lagwise.uncertainty.closures import closed

_CELLS_LISTED = 400_000  # of the series whose events are listed


class EventLayer(Layer):
    """The inner model sees, and forecasts, ordinary days only."""

    found = Found()

    def fit(self, history: History, training: Training) -> Self:
        panel, holidays = history.panel, self.config.holidays
        regions_of(panel, holidays)  # an unknown region is refused whatever the kind of target
        if _applies(panel):
            key = ("events", training.first.tobytes(), training.cutoffs.tobytes(), holidays)
            self.found = history.cached(
                key, lambda: find_events(history, training, holidays, self._reach)
            )
        self.inner.fit(self.ordinary(history), training)
        return self

    def ordinary(self, history: History) -> History:
        """The history as the inner model sees it."""
        return self._placed(history).history if self.found.effects else history

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        inner = self.inner.predict(self.ordinary(history), origins, bands)
        if not self.found.effects:
            return inner
        rows, steps, targets = np.indices(inner.point.shape).reshape(3, -1)
        arrays = {name: array for name, array in vars(inner).items() if array is not None}
        flat = {
            name: a.reshape(len(rows), *a.shape[3:]).astype(float) for name, a in arrays.items()
        }
        levels = self.task.levels[: inner.offsets.shape[-1]]
        self._put_back(history, Picks(origins[rows], steps, targets), Forecasts(**flat), levels)
        return Forecasts(**{name: flat[name].reshape(a.shape) for name, a in arrays.items()})

    def explain(self, history: History, picks: Picks) -> Contributions:
        inner = self.inner.explain(self.ordinary(history), picks)
        if not self.found.effects:
            return inner
        changes = self._put_back(history, picks, Forecasts.of_points(_sums(inner, picks)))
        return _with_terms(inner, ((change, change.point) for change in changes))

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        inner = self.inner.explain_offset(self.ordinary(history), picks, level)
        if inner is None or not self.found.effects:
            return inner
        point = _sums(self.inner.explain(self.ordinary(history), picks), picks)
        made = Forecasts(point, _sums(inner, picks)[:, None])
        changes = self._put_back(history, picks, made, [self.task.levels[level]])
        return _with_terms(inner, ((change, change.offsets[:, 0]) for change in changes))

    def annotate(self, history: History, origins: Origins) -> Annotations:
        inner = self.inner.annotate(self.ordinary(history), origins)
        if not len(origins) or not _applies(history.panel):
            return inner
        ahead = self._ahead(origins)
        series = origins.series.repeat(ahead.shape[1])
        is_open = ~closed(history, origins, self.task).all(axis=2).ravel()
        said = notices.warnings(
            self._placed(history, ahead), series[is_open], ahead.ravel()[is_open]
        )
        table = self._occurrences(history, origins) if self.found.effects else Annotations().table
        return Annotations(table, said) + inner

    def state(self) -> State:
        return self.inner.state() | {"events": self.found.state}

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self.found = Found.restore(state["events"]) if "events" in state else Found()
        self.inner.restore({k: v for k, v in state.items() if k != "events"}, panel, trusted)
        return self

    @property
    def _reach(self) -> int:
        return self.task.gap + self.task.horizon

    def _ahead(self, origins: Origins) -> Ints:
        return origins.at[:, None] + self.task.gap + np.arange(self.task.horizon)

    def _placed(self, history: History, positions: Ints | None = None) -> Placed:
        panel, holidays = history.panel, self.config.holidays
        last = 0 if positions is None else int(positions.max(initial=0))
        reach = max(self._reach, last + 1 - panel.targets.values.shape[1])
        key = ("events placed", self.found, holidays, reach)
        return history.cached(key, lambda: Placed(self.found, panel, holidays, reach), large=True)

    def _put_back(
        self, history: History, picks: Picks, made: Forecasts, levels: Sequence[float] = ()
    ) -> list[Change]:
        positions = picks.origins.at + self.task.gap + picks.steps
        cells = (picks.origins.series, positions, picks.targets)
        return self._placed(history, positions).put_back(cells, made, levels)

    def _occurrences(self, history: History, origins: Origins) -> pd.DataFrame:
        """Of a large panel, those of the largest series."""
        ordinary, order = self.ordinary(history), np.argsort(origins.at, kind="stable")
        latest = np.unique(origins.series[order][::-1], return_index=True)[1]
        origins = origins[order[::-1][latest]]
        sizes = np.nan_to_num(np.abs(history.mean(origins.series, origins.at))).sum(axis=1)
        most = max(1, _CELLS_LISTED // history.panel.targets.values[0].size)
        origins = origins[np.sort(np.argsort(-sizes, kind="stable")[:most])]
        ahead = self._ahead(origins)
        positions = np.tile(np.arange(ahead.max() + 1), (len(origins), 1))
        values = read(ordinary.panel.targets.values, origins.series, positions, origins.at)
        # Where an event hid the level, the value one cycle earlier stands in.
        cycle = self._placed(history).steps.cycle(positions.shape[1], history.panel.season)
        earlier = read(ordinary.panel.targets.values, origins.series, positions - cycle, origins.at)
        actual = read(history.panel.targets.values, origins.series, positions, origins.at)
        values = np.where(np.isnan(values) & np.isfinite(actual), earlier, values)
        point = self.inner.predict(ordinary, origins, bands=False).point
        values[np.arange(len(origins))[:, None], ahead] = point
        series, flat = origins.series.repeat(positions.shape[1]), values.reshape(positions.size, -1)
        return notices.occurrences(self._placed(history, ahead), series, positions.ravel(), flat)


def _applies(panel: Panel) -> bool:
    return not panel.classes and not panel.clock.has_events


def _sums(contributions: Contributions, picks: Picks) -> Floats:
    table = contributions.table
    return np.bincount(table["pick"], np.nan_to_num(table["contribution"]), len(picks)).astype(
        float
    )


def _with_terms(inner: Contributions, terms: Iterable[tuple[Change, Floats]]) -> Contributions:
    """A term's value is how much of the event lies in the step."""
    tables = [inner.table]
    for change, amounts in terms:
        term = Term(
            change.event.name, change.event.source, change.event.source, amounts, change.amounts
        )
        tables.append(Contributions.table_of([term], change.rows))
    return replace(inner, table=pd.concat(tables, ignore_index=True))
