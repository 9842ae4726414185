"""Features of a target's recent past: its lags, rolling statistics and trend."""

import numpy as np

from lagwise.core.outcome import LEVEL_DRIVER, RECENT, TREND
from lagwise.features.layout import Channel, Layout
from lagwise.features.rows import FeatureRows
from lagwise.features.spec import Columns, Feature, FeatureSpec
from lagwise.features.windows import Window, latest, mean, quantiles


def spans(layout: Layout) -> list[int]:
    """Lengths to average over: the seasons, the window, and a ladder that fills the gaps."""
    length = layout.window
    found = {length, *(season for season in layout.seasons if season < length)}
    rung = 3
    while rung < length:
        if all(max(rung, span) > 1.6 * min(rung, span) for span in found):
            found.add(rung)
        rung *= 2 if length < 200 else 4
    return sorted(found)


def _before_origin(layout: Layout, back: int) -> Feature:
    detail = f"{layout.words.span(back - 1)} before the last value" if back > 1 else "last value"
    return Feature(None, detail, "level", RECENT, before_origin=back)


class StepsAhead(FeatureSpec):
    def columns(self, rows: FeatureRows) -> Columns:
        yield Feature("step", "steps ahead", driver=TREND, ours=True), rows.steps + 1


class LastValues(FeatureSpec):
    """The latest value that is not missing, and those just before the last position."""

    count: int = 3

    def columns(self, rows: FeatureRows) -> Columns:
        values = rows.window.values
        yield _before_origin(rows.layout, 1), latest(values)[rows.lines]
        for back in range(2, min(self.count, rows.window.length) + 1):
            yield _before_origin(rows.layout, back), values[rows.lines, -back]


class RollingMeans(FeatureSpec):
    def columns(self, rows: FeatureRows) -> Columns:
        layout = rows.layout
        for n in spans(layout):
            driver = RECENT if n < layout.recent else LEVEL_DRIVER
            feature = Feature(None, f"mean of the last {layout.words.span(n)}", "level", driver)
            yield feature, rows.window.recent(n)[rows.lines]


class Volatility(FeatureSpec):
    """The mean absolute change, over a short, a middling and the longest span."""

    def columns(self, rows: FeatureRows) -> Columns:
        changes, every = Window(np.abs(np.diff(rows.window.values, axis=1))), spans(rows.layout)
        for n in sorted({every[0], every[len(every) // 2], every[-1]}):
            detail = f"volatility over the last {rows.layout.words.span(n)}"
            yield Feature(None, detail, "change", LEVEL_DRIVER), changes.recent(n)[rows.lines]


class RollingQuantiles(FeatureSpec):
    """The 5%, 50% and 95% quantiles, over a middling and the longest span."""

    def columns(self, rows: FeatureRows) -> Columns:
        every = spans(rows.layout)
        for n in sorted({every[len(every) // 2], every[-1]}):
            # A long window is thinned, by a stride that divides no usual season.
            found = quantiles(rows.window.values[:, -n :: 1 if n < 800 else 11], 0.05, 0.5, 0.95)
            for name, values in zip(("low", "median", "high"), found, strict=True):
                detail = f"{name} of the last {rows.layout.words.span(n)}"
                yield Feature(None, detail, "level", LEVEL_DRIVER), values[rows.lines]


class Drift(FeatureSpec):
    """Where the mean change over each span would lead by the predicted time."""

    def columns(self, rows: FeatureRows) -> Columns:
        changes = Window(np.diff(rows.window.values, axis=1))
        for n in spans(rows.layout):
            detail = f"trend of the last {rows.layout.words.span(n)}, carried on"
            feature = Feature(None, detail, "change", RECENT if n <= rows.layout.recent else TREND)
            yield feature, changes.recent(n)[rows.lines] * (rows.steps + 1)


class Momentum(FeatureSpec):
    """Median changes, and an ARIMA(1,1,0) with drift that is fitted inside each window."""

    steps: int = 60

    def columns(self, rows: FeatureRows) -> Columns:
        lately, lines = np.diff(rows.window.values[:, -self.steps - 1 :], axis=1), rows.lines
        ahead = rows.steps + 1
        for n in sorted({min(12, lately.shape[1]), lately.shape[1]}):
            detail = f"median change of the last {rows.layout.words.span(n)}, carried on"
            yield (
                Feature(None, detail, "change", TREND),
                quantiles(lately[:, -n:], 0.5)[0][lines] * ahead,
            )

        drift = mean(lately)
        surprises = np.nan_to_num(lately - drift[:, None])
        variance = (surprises**2).mean(axis=1) + 1e-9
        persistence = ((surprises[:, 1:] * surprises[:, :-1]).mean(axis=1) / variance).clip(
            -0.9, 0.9
        )
        # The drift is believed only as far as it stands out from the noise.
        evidence = drift**2 * np.isfinite(lately).sum(axis=1) / variance
        drift = (drift * evidence / (evidence + 3))[lines] * ahead
        echo = (surprises[:, -1] * persistence / (1 - persistence))[lines]
        path = drift + echo * (1 - persistence[lines] ** ahead)
        yield Feature(None, "steady trend, carried on", "change", TREND), drift
        yield Feature(None, "persistence of its changes", driver=RECENT), persistence[lines]
        last = latest(rows.window.values)[lines]
        yield Feature(None, "last value with its momentum", "level", RECENT), last + path


class AlignedLags(FeatureSpec):
    """Each lag as it is: counted from the predicted time, and the older ones from the origin
    too."""

    def columns(self, rows: FeatureRows) -> Columns:
        layout, window = rows.layout, rows.window
        asked = sorted({-lag for channel in layout.of("target") for lag in channel.asked})
        for lag in asked:
            feature = Feature(None, layout.words.offset(lag), "level", _driver(layout, lag), lag)
            yield feature, window.at(rows.lines, window.length + rows.steps - lag)
        for back in (back for back in asked if back > 3):
            yield _before_origin(layout, back), window.values[rows.lines, -back]


class WholeHistory(FeatureSpec):
    """Where the window stands against zero, and against the whole history."""

    def columns(self, rows: FeatureRows) -> Columns:
        own, history = rows.scaling, rows.history[rows.lines]
        yield (
            Feature(None, "level against its typical change", driver=LEVEL_DRIVER),
            own.level / own.scale,
        )
        yield (
            Feature(None, "mean of the whole history", "level", LEVEL_DRIVER),
            (history.level - own.level) / own.scale,
        )
        yield (
            Feature(None, "volatility of the whole history", "change", LEVEL_DRIVER),
            history.scale / own.scale,
        )


class OtherTargets(FeatureSpec):
    """Which target a row is for, and how all the targets have been moving."""

    def columns(self, rows: FeatureRows) -> Columns:
        layout, window = rows.layout, rows.window
        names = tuple(channel.name for channel in layout.of("target"))
        which = Feature("series", "which target", driver=LEVEL_DRIVER, labels=names, ours=True)
        yield which, rows.lines % len(names)
        whole = window.recent(window.length)
        for n in sorted({1, 3, layout.recent}):
            together = mean((window.recent(n) - whole).reshape(-1, len(names)))
            detail = f"all targets, the last {layout.words.span(n)} against the usual"
            yield Feature("series", detail, driver=RECENT, ours=True), together[rows.origins]


class LagMatrix(FeatureSpec):
    """Darts' own lag columns, in its order, for rows that share a target and a step."""

    def columns(self, rows: FeatureRows) -> Columns:
        roles, found = ("target", "past", "future"), []
        own, step = int(rows.lines[0] % rows.targets), int(rows.steps[0])
        for channel, values in rows.pick("target", "past", "future"):
            values, is_target = values[rows.origins], channel.role == "target"
            if is_target:
                scaling = rows.line_scaling[rows.origins * rows.targets + channel.column]
                values = scaling.to_model(values.T).T
            for lag, column in zip(channel.lags, values.T, strict=True):
                if not is_target or lag in channel.asked:
                    feature = _lag(
                        rows.layout, channel, step - lag, is_target and channel.column == own
                    )
                    found.append(((roles.index(channel.role), lag), (feature, column)))
        yield from (one for _, one in sorted(found, key=lambda entry: entry[0]))


def _lag(layout: Layout, channel: Channel, back: int, is_own: bool) -> Feature:
    detail = layout.words.offset(back)
    seasons = [season for season in layout.seasons if back > 0 and back % season == 0]
    if seasons and layout.step_seconds:
        detail = f"{layout.words.same_point(seasons[0])} {detail}"
    if is_own:
        return Feature(None, detail, "level", _driver(layout, back), back)
    return Feature(channel.name, detail, lag=back, labels=channel.labels)


def _driver(layout: Layout, back: int) -> str:
    seasons = [season for season in layout.seasons if back % season == 0]
    return layout.words.cycle(seasons[-1]) if seasons else RECENT
