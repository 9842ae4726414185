"""A classifier's features, aligned with the predicted time."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.features.layout import Channel, Lagged, Layout
from lagwise.features.table import Feature, FeatureTable, mean

_SINGLE_LABELS = 7  # of a run of lags; the older ones count only through shares


def features(
    layout: Layout, lagged: Lagged, rows: Ints, outputs: Ints, counted: list[int]
) -> FeatureTable:
    """A row for each pair of a row of the lag matrix and a step of its chunk.

    `counted` are the classes whose recent shares are features.
    """
    table, steps = FeatureTable(), layout.shift + outputs
    for channel, values in layout.pick(lagged, "target", "past"):
        recent = channel.asked
        if channel.role == "target" and recent and recent == tuple(range(-len(recent), 0)):
            recent = recent[-_SINGLE_LABELS:]
            _add_window(table, layout, channel, values[rows], steps, counted)
        for lag in recent:
            table.add(_before(layout, channel, lag), values[rows, channel.lags.index(lag)])
    for channel, values in layout.pick(lagged, "future"):
        for lag in channel.asked:
            detail = layout.words.offset(-lag) if channel.asked != (0,) else ""
            feature = Feature(channel.name, detail, lag=-lag or None, labels=channel.labels)
            table.add(feature, values[rows, lag - channel.asked[0] + outputs])
    for channel, values in layout.pick(lagged, "calendar"):
        table.add(Feature.made("calendar", channel.name), values[rows, outputs])
    for channel, values in layout.pick(lagged, "static"):
        table.add(Feature(channel.name, "", labels=channel.labels), values[rows, 0])
    if layout.chunk > 1:
        table.add(Feature.made("step", "steps ahead"), steps + 1)
    return table


def _before(layout: Layout, channel: Channel, lag: int) -> Feature:
    if layout.chunk == 1:
        back = layout.shift - lag
        return Feature(channel.name, layout.words.offset(back), lag=back, labels=channel.labels)
    detail = "last value" if lag == -1 else f"{layout.words.span(-lag - 1)} before the last value"
    return Feature(channel.name, detail, before_origin=-lag, labels=channel.labels)


def _add_window(
    table: FeatureTable,
    layout: Layout,
    channel: Channel,
    codes: Floats,
    steps: Ints,
    counted: list[int],
) -> None:
    """How common each class was: lately, in the whole window, and at this point of each season."""
    length, words = codes.shape[1], layout.words
    spans = sorted(n for n in {min(layout.recent, length), length} if n > 1)
    views = {f"over the last {words.span(n)}": codes[:, -n:] for n in spans}
    for season in (season for season in layout.seasons if season <= length):
        back = season * np.arange(1, length // season + 1)
        same = np.take_along_axis(codes, length + (steps % season)[:, None] - back, axis=1)
        views[f"at the {words.same_point(season)}"] = same
        if layout.chunk > 1 or layout.shift or season > _SINGLE_LABELS:
            detail = f"last seen at the {words.same_point(season)}"
            table.add(Feature(channel.name, detail, labels=channel.labels), same[:, 0])
    labels = channel.labels or ()
    for code in counted:
        for where, values in views.items():
            hits = np.where(np.isnan(values), np.nan, values == code)
            table.add(Feature(channel.name, f"share of {labels[code]} {where}"), mean(hits))
