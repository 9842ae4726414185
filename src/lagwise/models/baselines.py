"""Forecasters with nothing to fit: each origin's forecast comes from the values just before it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from lagwise.core.arrays import Floats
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
from lagwise.core.history import History, read
from lagwise.core.metrics import METRICS
from lagwise.core.outcome import BASE, LEVEL, LEVEL_DRIVER, TREND
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.core.words import Words
from lagwise.features import smoothing
from lagwise.features.windows import first_finite, latest, mean, often_zero, quantiles
from lagwise.models.families import family
from lagwise.models.protocol import Forecaster
from lagwise.models.space import FamilySpace
from lagwise.uncertainty.quantiles import laplace_shape, with_history_band

_CELLS_AT_ONCE = 100_000  # of windows, so that smoothing's grids stay in the processor's cache
_FEWEST_FOR_BAND = 6  # values; with fewer, a window's own errors say too little
# Standard errors at the 0.9 quantile, before calibration widens them by its prior.
_SCORE_90 = 1.1
_TSB_FADING = (0.9, 0.95)  # of occurrences by the step, and of sizes by the occurrence
# A forecast's parts by name and driver, each shaped (line, step).
Parts = dict[tuple[str, str], Floats]


class WindowModel(Forecaster):
    """A line is one target at one origin."""

    def fit(self, history: History, training: Training) -> Self:
        return self

    def state(self) -> State:
        return {}

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        key = (
            "window model",
            self.config.family,
            self.config.loss,
            self.task,
            origins.series.tobytes(),
            origins.at.tobytes(),
        )
        made: Forecasts = history.cached(key, lambda: self._predict(history, origins), large=True)
        return made if bands else Forecasts.of_points(made.point)

    def explain(self, history: History, picks: Picks) -> Contributions:
        names, rows = np.array(history.panel.targets.names, dtype=object), np.arange(len(picks))
        windows = self._windows(history, picks.origins)[rows * len(names) + picks.targets]
        parts, own = self.forecast(windows, history.panel)[0], names[picks.targets]
        terms = [Term(BASE, BASE, LEVEL_DRIVER, 0.0)]
        for (name, driver), part in parts.items():
            amounts = part[rows, self.task.gap + picks.steps]
            terms.append(
                Term(own + f", {name}", own, driver, amounts, amounts if LEVEL in name else np.nan)
            )
        method = f"the additive terms of {family(self.config.family).title}"
        return Contributions(Contributions.table_of(terms, rows), method)

    @abstractmethod
    def forecast(self, windows: Floats, panel: Panel) -> tuple[Parts, Forecasts | None]:
        """The parts that add up to each line's point and, if the model has a view of them, its
        quantiles (NaN where it has none). Steps count from the origin."""

    @property
    def _n(self) -> int:
        return self.task.gap + self.task.horizon

    def _flat(self, how: str, level: Floats) -> Parts:
        return {
            (f"{LEVEL} ({how})", LEVEL_DRIVER): np.nan_to_num(level)[:, None].repeat(
                self._n, axis=1
            )
        }

    def _windows(self, history: History, origins: Origins) -> Floats:
        positions = origins.at[:, None] + np.arange(
            -smoothing.window_length(history.panel.season), 0
        )
        windows = (
            read(history.panel.targets.values, origins.series, positions).swapaxes(1, 2).copy()
        )
        # After a long gap, the last value is all that there is to go on.
        empty = np.isnan(windows).all(axis=2)
        windows[empty, -1] = history.last(origins.series, origins.at)[empty]
        return windows.reshape(-1, windows.shape[2])

    def _predict(self, history: History, origins: Origins) -> Forecasts:
        size = max(
            1,
            _CELLS_AT_ONCE
            // (smoothing.window_length(history.panel.season) * len(history.panel.targets)),
        )
        batches = (origins[start : start + size] for start in range(0, len(origins), size))
        return Forecasts.combined([self._batch(history, one) for one in batches], np.concatenate)

    def _batch(self, history: History, origins: Origins) -> Forecasts:
        def by_origin(lines: Floats) -> Floats:
            return lines.reshape(len(origins), -1, *lines.shape[1:]).swapaxes(1, 2)[
                :, self.task.gap :
            ]

        parts, own = self.forecast(self._windows(history, origins), history.panel)
        point = by_origin(np.sum(list(parts.values()), axis=0))
        guessed = with_history_band(
            point,
            history,
            origins,
            self.task,
            self.config.forecasts_mean,
            follows_last=self.config.family == "naive",
        )
        if own is None:
            return guessed
        offsets, centres = by_origin(own.offsets), np.nan_to_num(by_origin(own.arrays["centres"]))
        return Forecasts(point, np.where(np.isnan(offsets), guessed.offsets, offsets), centres)


class Naive(WindowModel):
    def forecast(self, windows: Floats, panel: Panel) -> tuple[Parts, Forecasts | None]:
        return self._flat("last value", latest(windows)), None


class SeasonalNaive(WindowModel):
    """A missing value is looked for in earlier seasons, and then the last value stands in."""

    def forecast(self, windows: Floats, panel: Panel) -> tuple[Parts, Forecasts | None]:
        by_phase = windows.reshape(len(windows), -1, panel.season).swapaxes(1, 2)
        same = latest(by_phase.reshape(-1, by_phase.shape[2])).reshape(len(windows), -1)
        same = first_finite(same, latest(windows)[:, None] + np.zeros_like(same))
        level, cycle = same.mean(axis=1), Words(panel.clock.step_seconds).cycle(panel.season)
        repeated = same[:, np.arange(self._n) % panel.season] - level[:, None]
        return self._flat("mean of the last season", level) | {
            ("the last season, repeated", cycle): repeated
        }, None


class Flat(WindowModel):
    """One value for every step. Its band is the spread of the recent values."""

    how = "recent mean"

    def level(self, windows: Floats, season: int) -> Floats:
        return mean(windows[:, -max(8, season * -(-12 // season)) :])

    def forecast(self, windows: Floats, panel: Panel) -> tuple[Parts, Forecasts | None]:
        level, recent = (
            first_finite(self.level(windows, panel.season), latest(windows)),
            windows[:, -max(48, panel.season) :],
        )
        median, *others = quantiles(recent, 0.5, *self.task.levels)
        offsets = (np.reshape(others, (-1, len(level))) - median).T
        offsets[np.isfinite(recent).sum(axis=1) < _FEWEST_FOR_BAND] = np.nan
        # A median of zero still has the recent values' mean.
        centres = np.outer(
            np.nan_to_num(mean(recent)) * (level == 0), [0, not self.config.forecasts_mean]
        )
        steps = (array[:, None].repeat(self._n, axis=1) for array in (level, offsets, centres))
        return self._flat(self.how, level), Forecasts(*steps)


class Zero(Flat):
    """Zero for a series that often is. One that is not keeps its recent mean."""

    how = "zero, where that is usual"

    def level(self, windows: Floats, season: int) -> Floats:
        return np.where(often_zero(windows), 0.0, super().level(windows, season))


class Tsb(Flat):
    """Teunter, Syntetos and Babai's method for intermittent demand."""

    how = "chance of demand times its size"

    def level(self, windows: Floats, season: int) -> Floats:
        occurs = np.where(np.isnan(windows), np.nan, windows != 0)
        chance = mean(
            occurs, _TSB_FADING[0] ** (np.arange(windows.shape[1])[::-1] / max(1, season / 7))
        )
        weights = (occurs == 1) * _TSB_FADING[1] ** np.nancumsum(occurs[:, ::-1], axis=1)[:, ::-1]
        return np.asarray(
            chance * np.nansum(weights * windows, axis=1) / np.maximum(weights.sum(axis=1), 1e-12)
        )


class Smoothing(WindowModel):
    """The mean of smoothing with drift, with half of it (Theta) and with a damped trend, on
    seasonally adjusted values."""

    methods: tuple[smoothing.Method, ...] = (smoothing.DRIFT, smoothing.THETA, smoothing.DAMPED)

    def forecast(self, windows: Floats, panel: Panel) -> tuple[Parts, Forecasts | None]:
        made = smoothing.smoothed(windows, panel.season, self._n, self.methods)
        median, level, adjusted = made.at(0), made.adjusted(made.level), made.adjusted(made.path)
        point = made.mean if self.config.forecasts_mean else median
        parts = self._flat("smoothed level", level[:, 0])
        parts["smoothed trend", TREND] = adjusted - level + point - median
        if panel.seasons:
            parts["seasonal index", Words(panel.clock.step_seconds).cycle(panel.season)] = (
                median - adjusted
            )
        offsets = np.empty((*point.shape, len(self.task.levels)))
        for index, score in enumerate(_SCORE_90 * laplace_shape(self.task.levels)):
            offsets[..., index] = made.at(score) - median
        offsets[np.isfinite(windows).sum(axis=1) < _FEWEST_FOR_BAND] = np.nan
        return parts, Forecasts(
            point, offsets, np.stack([median - point, made.mean - point], axis=-1)
        )


class Theta(Smoothing):
    """The Theta method of Assimakopoulos and Nikolopoulos."""

    methods = (smoothing.THETA,)


class WindowSpace(FamilySpace):
    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        return {"loss": "squared" if METRICS[self.task.metric].wants_mean else "absolute", **values}

    def cost(self, config: ModelConfig) -> float:
        return 0.02 + 1e-4 * len(self.panel.ids) * len(self.panel.targets)

    @staticmethod
    def describe(config: ModelConfig) -> str:
        return family(config.family).title

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        return {}
