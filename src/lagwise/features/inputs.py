"""Reads a layout's channels from a panel. Targets and past covariates stop at a limit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.history import History, read
from lagwise.core.panel import Columns, Panel
from lagwise.core.settings.model import ModelConfig, Span
from lagwise.features.calendar import calendar
from lagwise.features.layout import Channel, Lagged, Layout, Role

DEFAULT_LAGS = "default_lags"


def lay_out(config: ModelConfig, panel: Panel) -> Layout:
    shift, pooled = config.output_chunk_shift, is_aligned(config, panel)
    chunk = config.output_chunk_length
    # A step's own calendar is in reach in every mode: lags count from the chunk's first step.
    ahead = tuple(range(shift, shift + chunk))
    fields = calendar(panel.clock, 3, config.encoders, config.holidays)
    channels = [
        *_lagged("target", "lags", config, panel.targets, pooled),
        *_lagged("past", "lags_past_covariates", config, panel.past, pooled),
        *_lagged("future", "lags_future_covariates", config, panel.future, pooled),
        *(Channel("calendar", i, name, ahead) for i, name in enumerate(fields)),
        *(
            Channel("static", i, column.name, (shift,), labels=column.labels)
            for i, column in enumerate(panel.static.columns)
        ),
        *(Channel("mean", i, name, (shift,)) for i, name in enumerate(panel.targets.names)),
        *(Channel("change", i, name, (shift,)) for i, name in enumerate(panel.targets.names)),
    ]
    last_step_only = not pooled and not config.multi_models and chunk > 1
    seasons, seconds = panel.seasons, panel.clock.step_seconds
    return Layout(tuple(channels), chunk, shift, last_step_only, seasons, seconds)


def is_aligned(config: ModelConfig, panel: Panel) -> bool:
    """Whether future covariates' lags count from each predicted time, not the chunk's first."""
    return config.multi_models == "pooled" or bool(panel.classes)


def listed(lags: Any) -> list[int]:
    """Any form of one column's lags, as a sorted list."""
    if isinstance(lags, Span):
        return list(range(-lags.past, lags.future))
    return list(range(-lags, 0)) if isinstance(lags, int) else sorted(set(lags or ()))


def _lagged(
    role: Role, key: str, config: ModelConfig, columns: Columns, aligned: bool
) -> Iterator[Channel]:
    setting = getattr(config, key)
    by_column = setting if isinstance(setting, dict) else {DEFAULT_LAGS: setting}
    _check_names(key, by_column, columns.names)
    for index, column in enumerate(columns.columns):
        asked = listed(by_column.get(column.name, by_column.get(DEFAULT_LAGS)))
        lags = asked
        if role == "target":
            # A row's level comes from the last value, even if that is no feature.
            lags = sorted({*asked, -1})
        elif role == "future" and asked:
            if aligned:
                lags = list(range(asked[0], asked[-1] + config.output_chunk_length))
            lags = [lag + config.output_chunk_shift for lag in lags]
        if lags:
            yield Channel(role, index, column.name, tuple(lags), tuple(asked), column.labels)


def _check_names(key: str, by_column: dict[str, Any], names: tuple[str, ...]) -> None:
    for name in by_column.keys() - {*names, DEFAULT_LAGS}:
        raise LagwiseError(
            f"model.{key} names {name!r}, which is not among {list(names)}.{suggest(name, names)}"
        )
    for name in () if DEFAULT_LAGS in by_column else set(names) - by_column.keys():
        raise LagwiseError(f"model.{key} has no lags for {name!r}. Add them, or {DEFAULT_LAGS}.")


class Inputs:
    """A panel, as one layout's channels."""

    def __init__(self, history: History, config: ModelConfig, layout: Layout, horizon: int) -> None:
        self.history, self.panel, self.layout = history, history.panel, layout
        length = self.panel.targets.values.shape[1] + layout.shift + layout.chunk + horizon
        fields = calendar(self.panel.clock, length, config.encoders, config.holidays)
        self._calendar = [values[None] for values in fields.values()]

    def rows(self, series: Ints, origins: Ints, limit: Ints, statistics_at: Ints) -> Lagged:
        """The lag matrix at these origins, a channel at a time."""
        return [
            self._read(c, series, origins[:, None] + np.array(c.lags), limit, statistics_at)
            for c in self.layout.channels
        ]

    def _read(
        self, channel: Channel, series: Ints, positions: Ints, limit: Ints, statistics_at: Ints
    ) -> Floats:
        panel, column = self.panel, channel.column
        match channel.role:
            case "target":
                return read(panel.targets.values, series, positions, limit, column)
            case "past":
                return read(panel.past.values, series, positions, limit, column)
            case "future":
                return read(panel.future.values, series, positions, None, column)
            case "calendar":
                return read(self._calendar[column], np.zeros_like(series), positions)
            case "static":
                return panel.static.values[series, column, None]
            case "mean" | "change":
                statistic = getattr(self.history, channel.role)
                return np.asarray(statistic(series, statistics_at, column))[:, None]
