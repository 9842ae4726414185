"""The pooled model's features of everything but the target's own past."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.history import ratio
from lagwise.features.layout import Channel, Layout
from lagwise.features.table import Feature, FeatureTable, Window, latest, mean
from lagwise.features.target import FEW_LAGS


def dense(channel: Channel, values: Floats, length: int) -> Floats:
    """A window up to the origin, with NaN at each lag that the settings leave out."""
    if len(channel.asked) == length:
        return values
    window = np.full((len(values), length), np.nan)
    window[:, list(channel.asked)] = values[:, np.isin(channel.lags, channel.asked)]
    return window


def add_past(
    table: FeatureTable, layout: Layout, channel: Channel, values: Floats, rows: Ints, steps: Ints
) -> None:
    """A column that is known only up to the origin."""
    words, name, labels = layout.words, channel.name, channel.labels
    window = Window(dense(channel, values, -channel.lags[0]))
    last = latest(window.values)
    table.add(Feature(name, "last value", before_origin=1, labels=labels), last[rows])
    lags = [-lag for lag in channel.asked] if len(channel.asked) <= FEW_LAGS else [1, 2, 3]
    for lag in (lag for lag in lags if lag > layout.shift):
        aligned = window.at(rows, window.length + steps - lag)
        table.add(Feature(name, words.offset(lag), lag=lag, labels=labels), aligned)
    if labels is not None or window.length < 2:
        return
    size = mean(np.abs(np.diff(window.values, axis=1)))
    for n in sorted({min(4, window.length), window.length}):
        detail = f"last value against the last {words.span(n)}"
        table.add(Feature(name, detail), ratio(last - window.recent(n), size)[rows])


def add_future(
    table: FeatureTable, layout: Layout, channel: Channel, values: Floats, rows: Ints, steps: Ints
) -> None:
    """A column that is known ahead. Its lags count from each predicted time."""
    words, name, labels = layout.words, channel.name, channel.labels
    window, origin = Window(values), -channel.lags[0]
    now, recent = origin + steps, layout.recent
    few = len(channel.asked) <= FEW_LAGS
    for lag in channel.asked if few else [lag for lag in channel.asked if -2 <= lag <= 2]:
        feature = Feature(name, words.offset(-lag), lag=-lag, labels=labels)
        table.add(feature, window.at(rows, now + lag))
    if few:
        return
    value = window.at(rows, now)
    season = layout.seasons[0] if layout.seasons else 4
    before = window.at(rows, origin - season + steps % season)
    if labels is not None:
        table.add(
            Feature(name, f"at the latest known {words.same_point(season)}", labels=labels), before
        )
        return

    def add(detail: str, values: Floats) -> None:
        table.add(Feature(name, detail), values)

    for n in sorted({max(2, season // 4), season, 3 * season}):
        add(
            f"mean of the {words.span(n)} up to that time",
            window.between(rows, now - n + 1, now + 1),
        )
    half = max(1, season // 4)
    add(f"mean of the next {words.span(half)}", window.between(rows, now, now + half + 1))
    add(f"change over {words.span(1)}", value - window.at(rows, now - 1))
    level = window.between(rows, origin - recent, origin)
    add(f"mean of the last {words.span(recent)} before the origin", level)
    add("against its recent mean", value - level)
    add("against its last value", value - window.at(rows, np.full_like(rows, origin - 1)))
    add(
        "against the mean of the whole forecast",
        value - window.between(rows, origin, origin + layout.shift + layout.chunk),
    )
    for season in (season for season in layout.seasons if season <= origin):
        cycles = np.arange(min(origin // season, 7))
        same = window.at(
            rows[:, None], (origin - season + steps % season)[:, None] - season * cycles
        )
        point = words.same_point(season)
        add(f"against the latest known {point}", value - same[:, 0])
        if len(cycles) > 1:
            add(f"against its usual value at the {point}", value - mean(same, 0.75**cycles))


def add_other_targets(table: FeatureTable, layout: Layout, window: Window, lines: Ints) -> None:
    """Which target a row is for, and how all the targets have been moving."""
    names = tuple(channel.name for channel in layout.of("target"))
    if len(names) == 1:
        return
    table.add(Feature.made("series", "which target", labels=names), lines % len(names))
    whole, words = window.recent(window.length), layout.words
    for n in sorted({1, 3, layout.recent}):
        together = mean((window.recent(n) - whole).reshape(-1, len(names)))
        detail = f"all targets, the last {words.span(n)} against the usual"
        table.add(Feature.made("series", detail), together[lines // len(names)])
