"""The pooled model's features of a target's own past, aligned with the predicted time."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.features.layout import Layout
from lagwise.features.scaling import Scaling
from lagwise.features.table import (
    Feature,
    FeatureTable,
    Unit,
    Window,
    latest,
    mean,
    quantiles,
)

FEW_LAGS = 16  # up to this many are taken as they are; more are only summarised
_MOST_CYCLES = 14
_TREND_STEPS = 60


def add_all(table: FeatureTable, layout: Layout, window: Window, lines: Ints, steps: Ints) -> None:
    add_recent(table, layout, window, lines)
    add_drift(table, layout, window, lines, steps)
    for season in layout.seasons:
        if season < window.length:
            add_seasonal(table, layout, window, lines, steps, season)
    asked = sorted({-lag for channel in layout.of("target") for lag in channel.asked})
    if len(asked) <= FEW_LAGS:
        # Too few to summarise: each is also given as it is, counted from the predicted time.
        for lag in asked:
            feature = Feature(None, layout.words.offset(lag), "level", lag=lag)
            table.add(feature, window.at(lines, window.length + steps - lag))
        for back in (back for back in asked if back > 3):
            detail = f"{layout.words.span(back - 1)} before the last value"
            table.add(
                Feature(None, detail, "level", before_origin=back), window.values[lines, -back]
            )


def add_history(table: FeatureTable, scaling: Scaling, history: Scaling) -> None:
    """Where the window stands against zero and against the whole history."""
    table.add(Feature(None, "level against its typical change"), scaling.level / scaling.size)
    mean_ = (history.level - scaling.level) / scaling.size
    table.add(Feature(None, "mean of the whole history", "level"), mean_)
    table.add(
        Feature(None, "volatility of the whole history", "change"), history.size / scaling.size
    )


def add_recent(table: FeatureTable, layout: Layout, window: Window, lines: Ints) -> None:
    """The state of the series at the origin. It is the same for every step."""
    words, values = layout.words, window.values

    def add(feature: Feature, per_line: Floats) -> None:
        table.add(feature, per_line[lines])

    add(Feature(None, "last value", "level", before_origin=1), latest(values))
    for back in range(2, min(3, window.length) + 1):
        detail = f"{words.span(back - 1)} before the last value"
        add(Feature(None, detail, "level", before_origin=back), values[:, -back])
    spans = stretches(layout, window.length)
    for n in spans:
        add(Feature(None, f"mean of the last {words.span(n)}", "level"), window.recent(n))
    if window.length < 2:
        return
    changes = Window(np.abs(np.diff(values, axis=1)))
    for n in sorted({spans[0], spans[len(spans) // 2], spans[-1]}):
        add(Feature(None, f"volatility over the last {words.span(n)}", "change"), changes.recent(n))
    for n in sorted({spans[len(spans) // 2], spans[-1]}):
        # A long window is thinned, by a stride that divides no usual season.
        stretch = values[:, -n :: 1 if n < 800 else 11]
        names = ("low", "median", "high")
        for name, value in zip(names, quantiles(stretch, 0.05, 0.5, 0.95), strict=True):
            add(Feature(None, f"{name} of the last {words.span(n)}", "level"), value)


def add_drift(
    table: FeatureTable, layout: Layout, window: Window, lines: Ints, steps: Ints
) -> None:
    """Where the recent slope would lead by the predicted time."""
    words, changes = layout.words, Window(np.diff(window.values, axis=1))

    def add(detail: str, slope: Floats) -> None:
        table.add(Feature(None, f"{detail}, carried on", "change"), slope[lines] * (steps + 1))

    for n in stretches(layout, window.length):
        add(f"trend of the last {words.span(n)}", changes.recent(n))
    if changes.length < 2:
        return
    lately = changes.values[:, -_TREND_STEPS:]
    for n in sorted({min(12, lately.shape[1]), lately.shape[1]}):
        add(f"median change of the last {words.span(n)}", quantiles(lately[:, -n:], 0.5)[0])
    # A small model fitted inside each window: changes persist or revert, around a drift that is
    # believed only as far as it stands out from the noise.
    drift = mean(lately)
    surprises = np.nan_to_num(lately - drift[:, None])
    variance = (surprises**2).mean(axis=1) + 1e-9
    persistence = ((surprises[:, 1:] * surprises[:, :-1]).mean(axis=1) / variance).clip(-0.9, 0.9)
    evidence = drift**2 * np.isfinite(lately).sum(axis=1) / variance
    drift = drift * evidence / (evidence + 3)
    echo = (surprises[:, -1] * persistence / (1 - persistence))[lines]
    path = drift[lines] * (steps + 1) + echo * (1 - persistence[lines] ** (steps + 1))
    add("steady trend", drift)
    table.add(Feature(None, "persistence of its changes"), persistence[lines])
    table.add(
        Feature(None, "last value with its momentum", "level"), latest(window.values)[lines] + path
    )


def add_seasonal(
    table: FeatureTable, layout: Layout, window: Window, lines: Ints, steps: Ints, season: int
) -> None:
    """The target at the same point of earlier seasons."""
    words, length = layout.words, window.length
    point, cycles = words.same_point(season), min(-(-length // season), _MOST_CYCLES)
    back = season * np.arange(cycles)
    positions = (length - season + steps % season)[:, None] - back
    same = window.at(lines[:, None], positions)
    for cycle in range(min(cycles, 2)):
        table.add(_same_point(layout, season, cycle), same[:, cycle])
    decay = 0.75 ** np.arange(cycles)
    usual = mean(same, decay)

    def add(detail: str, values: Floats, unit: Unit = "level") -> None:
        table.add(Feature(None, f"{detail} at the {point}", unit), values)

    if cycles > 1:
        low, median, high = quantiles(same, 0.1, 0.5, 0.9)
        add("recent mean", usual)
        add("median", median)
        add("low", low)
        add("high", high)
        add("spread", mean(np.abs(same - median[:, None])), "change")
    if cycles > 7:
        add("median of the last 5", quantiles(same[:, :5], 0.5)[0])
    smooth = usual
    if season > 7:
        near, wide = min(max(1, season // 24), 12), max(2, season // 8)
        smooth, broad = (
            window.between(lines[:, None], positions - reach, positions + reach + 1)
            for reach in (near, wide)
        )
        smooth = mean(smooth, decay)
        add("smoothed mean", smooth)
        add("broadly smoothed mean", mean(broad, decay))
        add("latest broadly smoothed value", broad[:, 0])
        add("recent mean just before", mean(window.at(lines[:, None], positions - 1), decay))
    # How the series stands now against the same stretch of earlier seasons.
    every = np.arange(len(window.values))[:, None]
    for n in sorted({1, max(1, season // 6), season}):
        then = mean(
            window.between(every, length - season - n - back, length - season - back), decay
        )
        gap = (window.recent(n) - then)[lines]
        over = f"the last {words.span(n)}"
        add(f"{over} against the usual", gap, "change")
        adjusted = Feature(None, f"usual for the {point}, adjusted to {over}", "level")
        table.add(adjusted, (smooth if n == 1 else usual) + gap)


def _same_point(layout: Layout, season: int, cycle: int) -> Feature:
    point = layout.words.same_point(season)
    if layout.shift + layout.chunk > season:
        # The distance then differs from step to step.
        return Feature(None, f"{('latest', 'second latest')[cycle]} known {point}", "level")
    lag = season * (cycle + 1)
    return Feature(None, f"{point} {layout.words.offset(lag)}", "level", lag=lag)


def stretches(layout: Layout, length: int) -> list[int]:
    """Lengths to average over: the seasons, the window, and a ladder that fills the gaps."""
    spans = {length, *(season for season in layout.seasons if season < length)}
    rung = 3
    while rung < length:
        if all(max(rung, span) > 1.6 * min(rung, span) for span in spans):
            spans.add(rung)
        rung *= 2 if length < 200 else 4
    return sorted(spans)
