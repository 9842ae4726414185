"""Features for `multi_models` true and false: Darts' lag columns, under the target transform."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.settings.model import ModelConfig
from lagwise.features.layout import Channel, Lagged, Layout
from lagwise.features.scaling import Scaling, first_finite, largest_size, usable_scale
from lagwise.features.table import Design, Feature, FeatureTable, latest


def design(
    layout: Layout, config: ModelConfig, lagged: Lagged, lines: Ints, outputs: Ints
) -> Design:
    """The rows of one model: they share a target and an output."""
    targets = layout.pick(lagged, "target")
    rows, own = lines // len(targets), int(lines[0] % len(targets))
    step = int(layout.steps[outputs[0]])
    scalings = [_scaling(layout, config, lagged, index)[rows] for index in range(len(targets))]
    columns: list[tuple[tuple[int, int], Feature, Floats]] = []
    for channel, values in layout.pick(lagged, "target", "past", "future"):
        values = values[rows]
        if channel.role == "target":
            values = scalings[channel.column].to_model(values.T).T
        for lag, column in zip(channel.lags, values.T, strict=True):
            if channel.role != "target" or lag in channel.asked:
                feature = _feature(layout, channel, step - lag, channel.column == own)
                columns.append((layout.place(channel, lag), feature, column))
    table = FeatureTable()
    # In Darts' order, so that the models equal Darts' own.
    for _, feature, column in sorted(columns, key=lambda entry: entry[0]):
        table.add(feature, column)
    for channel, values in layout.pick(lagged, "calendar"):
        table.add(Feature.made("calendar", channel.name), values[rows, step - layout.shift])
    for channel, values in layout.pick(lagged, "static"):
        table.add(Feature(channel.name, "", labels=channel.labels), values[rows, 0])
    level = {"diff": "last value", "scale": "mean of the whole history"}.get(config.transform)
    return Design(table, scalings[own], level)


def _feature(layout: Layout, channel: Channel, back: int, is_own: bool) -> Feature:
    detail = layout.words.offset(back)
    seasons = [season for season in layout.seasons if back > 0 and back % season == 0]
    if seasons and layout.step_seconds:
        detail = f"{layout.words.same_point(seasons[0])} {detail}"
    if channel.role == "target" and is_own:
        return Feature(None, detail, "level", lag=back)
    return Feature(channel.name, detail, lag=back, labels=channel.labels)


def _scaling(layout: Layout, config: ModelConfig, lagged: Lagged, target: int) -> Scaling:
    mean, change = (layout.pick(lagged, role)[target][1][:, 0] for role in ("mean", "change"))
    window = layout.pick(lagged, "target")[target][1]
    level, size = np.zeros_like(mean), np.ones_like(mean)
    if config.transform in ("diff", "scale"):
        size = usable_scale(change, mean)
    if config.transform == "diff":
        level = first_finite(latest(window), mean)
    elif config.transform == "scale" and config.likelihood != "poisson":
        level = first_finite(mean)
    return Scaling(config.transform, level, size, largest_size(window, mean))
