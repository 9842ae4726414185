"""Follows a future covariate beyond its past range, and warns of forecasts that leave theirs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.forecasts import Annotations, Contributions, Forecasts, Origins, Picks
from lagwise.core.history import History
from lagwise.features.extrapolation import Excursion, excursions
from lagwise.models.layers.notes import range_warning, stray_warnings
from lagwise.models.protocol import Forecaster, Layer
from lagwise.uncertainty.bounds import limits
from lagwise.uncertainty.quantiles import shape

_MAY_BEND = 0.3  # of what is added: the 0.9 quantile of the doubt that the relation stays straight


class ExtrapolationLayer(Layer):
    """Trees are flat beyond the values that they have seen. So where the history supports a slope,
    a lag model reads the covariate held at the edge of its range, and the slope gives the rest.
    Other families are linear in their covariates already."""

    def __init__(self, inner: Forecaster) -> None:
        super().__init__(inner)
        self._latest: tuple[History, Origins, Floats] | None = None  # spares `annotate` a forecast

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        made = self.inner.predict(*self._held(history, origins), bands)
        if found := self._excursions(history, origins):
            made = replace(made, point=made.point.copy(), offsets=made.offsets.copy())
        for one in found:
            made.point[one.rows] += self._added(history, one)
            if bands:
                made.offsets[one.rows] = self._widened(made.offsets[one.rows], one)
        self._latest = history, origins, made.point
        return made

    def explain(self, history: History, picks: Picks) -> Contributions:
        origins, rows = distinct(picks)
        seen, held = self._held(history, origins)
        made = self.inner.explain(seen, replace(picks, origins=held[rows]))
        tables = [made.table]
        for one in self._excursions(history, origins):
            pick = np.flatnonzero(np.isin(rows, one.rows))
            row, step = np.searchsorted(one.rows, rows[pick]), picks.steps[pick]
            name, added = history.panel.future.names[one.column], self._added(history, one)
            term = {"pick": pick, "feature": f"{name}, beyond its past range", "source": name}
            term |= {"driver": name, "value": one.values[row, self.task.gap + step], "lag": 0.0}
            table = pd.DataFrame(term | {"contribution": added[row, step, picks.targets[pick]]})
            tables.append(table[table["contribution"] != 0])
        return replace(made, table=pd.concat(tables))

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        origins, rows = distinct(picks)
        seen, held = self._held(history, origins)
        return self.inner.explain_offset(seen, replace(picks, origins=held[rows]), level)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        if history.panel.classes or not len(origins):
            return Annotations()
        if not (self._latest and self._latest[0] is history and self._latest[1] is origins):
            self.predict(history, origins, bands=False)
        assert self._latest
        found, point = self._excursions(history, origins), self._latest[2]
        has_reason = np.isin(np.arange(len(origins)), [row for one in found for row in one.rows])
        point = point.clip(*limits(history, origins, self.task))
        strays = _strays(history, origins, point, self.task.gap) & ~has_reason[:, None]
        warnings = [range_warning(history.panel, origins, one) for one in found]
        return Annotations(warnings=(*warnings, *stray_warnings(history, origins, strays)))

    def _excursions(self, history: History, origins: Origins) -> list[Excursion]:
        if history.panel.classes:
            return []
        steps = self.task.gap + self.task.horizon
        key = ("excursions", origins.series.tobytes(), origins.at.tobytes(), steps)
        return history.cached(key, lambda: excursions(history.panel, origins, steps))

    def _follows(self, history: History, one: Excursion) -> bool:
        """Whether the model is a lag model that reads this column."""
        lags = self.config.lags_future_covariates
        if isinstance(lags, dict):
            return bool(lags.get(history.panel.future.names[one.column], lags.get("default_lags")))
        return bool(lags)

    def _added(self, history: History, one: Excursion) -> Floats:
        return one.along(one.slopes)[:, self.task.gap :] * self._follows(history, one)

    def _widened(self, offsets: Floats, one: Excursion) -> Floats:
        """By the slope's error, the chance of a bend, and up to double for being so far out."""
        doubt = np.hypot(1.28 * one.along(one.errors), _MAY_BEND * one.along(one.slopes))
        far = np.nan_to_num(ratio(np.abs(one.excess), (one.high - one.low)[:, None]))
        stretch = np.sqrt(1 + far.clip(0, 3))[:, self.task.gap :, None, None]
        extra = doubt[:, self.task.gap :, :, None] * shape(self.task.levels)
        return np.where(
            extra != 0, np.copysign(np.hypot(offsets * stretch, extra), extra), offsets * stretch
        )

    def _held(self, history: History, origins: Origins) -> tuple[History, Origins]:
        found = self._excursions(history, origins)
        found = [one for one in found if one.slopes.any() and self._follows(history, one)]
        if not found:
            return history, origins
        key = ("held", origins.series.tobytes(), origins.at.tobytes(), *(f.column for f in found))
        return history.cached(key, lambda: _held_at_edge(history, origins, found), large=True)


def distinct(picks: Picks) -> tuple[Origins, Ints]:
    """The picks' origins without repeats, and each pick's row among them."""
    pairs, rows = np.unique([picks.origins.series, picks.origins.at], axis=1, return_inverse=True)
    return Origins(*pairs), rows


def _held_at_edge(
    history: History, origins: Origins, found: list[Excursion]
) -> tuple[History, Origins]:
    """Each origin that has an excursion gets a copy of its series."""
    own = np.isin(np.arange(len(origins)), np.concatenate([one.rows for one in found]))
    keys = np.where(own, -1 - np.arange(len(origins)), origins.series)
    _, first, copy = np.unique(keys, return_index=True, return_inverse=True)
    panel = history.panel.take(origins.series[first])
    for one in found:
        row, step = np.nonzero(one.along(one.slopes).any(axis=2))
        cells = copy[one.rows[row]], origins.at[one.rows[row]] + step, one.column
        panel.future.values[cells] -= one.excess[row, step]
    return History(panel), Origins(copy, origins.at)


def _strays(history: History, origins: Origins, point: Floats, gap: int) -> Bools:
    """By origin and target: whether a forecast is further outside the history's range than the
    series' own growth would take it."""
    series, at, season = origins.series, origins.at, history.panel.season
    low, high = history.extremes(series, at)
    steps, growth = gap + point.shape[1], np.zeros(low.shape)
    for span in (max(season, 2), max(season, steps)):
        earlier = history.extremes(series, at - span)
        growth = np.fmax(
            growth, np.fmax(high - earlier[1], earlier[0] - low) * max(1, steps / span)
        )
    slack = 0.25 * (high - low) + 2 * growth + 0.05 * np.fmax(np.abs(low), np.abs(high)) + 1e-9
    # A forecast of exactly zero is a closure's.
    outside = (point > (high + slack)[:, None]) | (point < (low - slack)[:, None])
    return np.asarray((outside & (point != 0)).any(axis=1))
