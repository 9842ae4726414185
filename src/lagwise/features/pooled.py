"""Features for `multi_models=pooled`: one row for each origin, target and step.

A "line" is one target at one origin, numbered `origin * targets + target`.
"""

from dataclasses import replace

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.settings.model import ModelConfig
from lagwise.features import covariates
from lagwise.features import target as own
from lagwise.features.layout import Lagged, Layout, Role
from lagwise.features.response import add_response
from lagwise.features.scaling import (
    Scaling,
    first_finite,
    largest_size,
    transformed,
    transformed_scale,
    usable_scale,
)
from lagwise.features.table import Design, Feature, FeatureTable, Window, latest, mean

_HISTORY_SHARE = 0.3  # of a line's size; it keeps a flat window from blowing up what follows
_MEMORY, _SHORTEST_MEMORY = 1 / 16, 6  # a change's half-life: as a share of the window; in steps


def design(
    layout: Layout, config: ModelConfig, lagged: Lagged, lines: Ints, outputs: Ints
) -> Design:
    targets = layout.pick(lagged, "target")
    length = max(-channel.lags[0] for channel, _ in targets)
    windows = [covariates.dense(channel, values, length) for channel, values in targets]
    plain = np.stack(windows, axis=1).reshape(-1, length)
    values = transformed(config.transform, plain)
    mean_, change = _by_line(layout, lagged, "mean"), _by_line(layout, lagged, "change")
    history = Scaling(
        config.transform,
        transformed(config.transform, mean_),
        transformed_scale(config.transform, change, mean_),
        largest_size(plain, mean_),
    )
    scaling, level = _scaling(layout, config, values, history)
    window = Window(((values - scaling.level[:, None]) / scaling.size[:, None]).astype(np.float32))
    steps, rows = outputs + layout.shift, lines // len(targets)

    table = FeatureTable()
    table.add(Feature.made("step", "steps ahead"), steps + 1)
    if any(channel.asked for channel, _ in targets):
        own.add_all(table, layout, window, lines, steps)
        if config.pooled.level != "history":
            own.add_history(table, scaling[lines], history[lines])
    for channel, past in layout.pick(lagged, "past"):
        covariates.add_past(table, layout, channel, past, rows, steps)
    known = layout.pick(lagged, "future")
    for channel, future in known:
        covariates.add_future(table, layout, channel, future, rows, steps)
    add_response(table, layout, known, window, lines, steps)
    for channel, field in layout.pick(lagged, "calendar"):
        table.add(Feature.made("calendar", channel.name), field[rows, outputs])
        if channel.column == 0 and layout.chunk > 1:
            table.add(Feature.made("calendar", f"{channel.name} at the first step"), field[rows, 0])
    for channel, static in layout.pick(lagged, "static"):
        table.add(Feature(channel.name, "", labels=channel.labels), static[rows, 0])
    covariates.add_other_targets(table, layout, window, lines)
    return Design(table, scaling[lines], level)


def _by_line(layout: Layout, lagged: Lagged, role: Role) -> Floats:
    return np.stack([values[:, 0] for _, values in layout.pick(lagged, role)], axis=1).ravel()


def _scaling(
    layout: Layout, config: ModelConfig, values: Floats, history: Scaling
) -> tuple[Scaling, str | None]:
    """Each line's level and size, and the level in words."""
    kind, length = config.pooled.level, values.shape[1]
    # Rows with under a season behind them are sized unlike the rest, so they must be few.
    lag = layout.season if length >= 4 * layout.season else 1
    by_step, by_season = _typical_change(values, 1), _typical_change(values, lag)
    # The change in a step also holds the seasonal shape, and that in a season also holds the trend.
    local = np.sqrt(by_step * by_season)
    span = {"last": 1, "season": min(layout.recent, length)}.get(kind) or length
    name = "last value" if span == 1 else f"mean of the last {layout.words.span(span)}"
    level = first_finite(mean(values[:, -span:]), latest(values), history.level)
    size = (1 - _HISTORY_SHARE) * local + _HISTORY_SHARE * history.size
    if kind == "history":
        level, size, name = first_finite(history.level), history.size, "mean of the whole history"
    # With under a season of history there is no seasonal change yet, only that from step to step.
    size = usable_scale(np.where(size > 0, size, by_step), level)
    if config.likelihood == "poisson":
        return replace(history, level=np.zeros_like(level), size=size), None
    return replace(history, level=level, size=size), name


def _typical_change(values: Floats, lag: int) -> Floats:
    """Over `lag` steps. Recent changes count most, since calm and wild stretches both last."""
    length = values.shape[1]
    half_life = max(_SHORTEST_MEMORY, length * _MEMORY)
    fading = 0.5 ** (np.arange(length - lag)[::-1] / half_life)
    return mean(np.abs(values[:, lag:] - values[:, :-lag]), fading)
