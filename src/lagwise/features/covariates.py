"""Features of everything but the target's own past."""

from collections.abc import Iterator

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.history import ratio
from lagwise.features.drivers import calendar_driver
from lagwise.features.layout import Channel
from lagwise.features.rows import FeatureRows, dense
from lagwise.features.spec import FEW_LAGS, Columns, Feature, FeatureSpec
from lagwise.features.windows import Window, latest, mean


class PastCovariates(FeatureSpec):
    """Of each column known up to the origin: its last value, its lags from the predicted time,
    and how far the last value lies from recent means."""

    def columns(self, rows: FeatureRows) -> Columns:
        for channel, values in rows.pick("past"):
            yield from self._of(
                rows, channel, Window(dense(channel, values, -channel.lags[0], channel.asked))
            )

    @staticmethod
    def _of(rows: FeatureRows, channel: Channel, window: Window) -> Columns:
        words, name, labels = rows.layout.words, channel.name, channel.labels
        last = latest(window.values)
        yield Feature(name, "last value", before_origin=1, labels=labels), last[rows.origins]
        lags = [-lag for lag in channel.asked] if len(channel.asked) <= FEW_LAGS else [1, 2, 3]
        for lag in (lag for lag in lags if lag > rows.layout.shift):
            aligned = window.at(rows.origins, window.length + rows.steps - lag)
            yield Feature(name, words.offset(lag), lag=lag, labels=labels), aligned
        if labels is None and window.length > 1:
            change = mean(np.abs(np.diff(window.values, axis=1)))
            for n in sorted({min(4, window.length), window.length}):
                feature = Feature(name, f"last value against the last {words.span(n)}")
                yield feature, ratio(last - window.recent(n), change)[rows.origins]


class FutureCovariates(FeatureSpec):
    """Of each column known ahead: its lags from the predicted time. More than `most_lags` are
    summarised instead, by the nearest ones and by comparisons with its recent and usual values."""

    most_lags: int = FEW_LAGS

    def columns(self, rows: FeatureRows) -> Columns:
        words = rows.layout.words
        for channel, values in rows.pick("future"):
            window, origin = Window(values), -channel.lags[0]
            few = len(channel.asked) <= self.most_lags
            for lag in channel.asked if few else [lag for lag in channel.asked if -2 <= lag <= 2]:
                feature = Feature(channel.name, words.offset(-lag), lag=-lag, labels=channel.labels)
                yield feature, window.at(rows.origins, origin + rows.steps + lag)
            summaries = _amounts if channel.labels is None else _labels
            for detail, column in () if few else summaries(rows, window, origin):
                yield Feature(channel.name, detail, labels=channel.labels), column


def _labels(rows: FeatureRows, window: Window, origin: int) -> Iterator[tuple[str, Floats]]:
    season = rows.layout.seasons[0] if rows.layout.seasons else 4
    before = window.at(rows.origins, origin - season + rows.steps % season)
    yield f"at the latest known {rows.layout.words.same_point(season)}", before


def _amounts(rows: FeatureRows, window: Window, origin: int) -> Iterator[tuple[str, Floats]]:
    layout, span, own, now = rows.layout, rows.layout.words.span, rows.origins, origin + rows.steps
    value, season = window.at(own, now), layout.seasons[0] if layout.seasons else 4
    for n in sorted({max(2, season // 4), season, 3 * season}):
        yield f"mean of the {span(n)} up to that time", window.between(own, now - n + 1, now + 1)
    half = max(1, season // 4)
    yield f"mean of the next {span(half)}", window.between(own, now, now + half + 1)
    yield f"change over {span(1)}", value - window.at(own, now - 1)
    level = window.between(own, origin - layout.recent, origin)
    yield f"mean of the last {span(layout.recent)} before the origin", level
    yield "against its recent mean", value - level
    yield "against its last value", value - window.at(own, np.full_like(own, origin - 1))
    whole = window.between(own, origin, origin + layout.shift + layout.chunk)
    yield "against the mean of the whole forecast", value - whole
    for season in (season for season in layout.seasons if season <= origin):
        cycles, point = np.arange(min(origin // season, 7)), layout.words.same_point(season)
        same = window.at(
            own[:, None], (origin - season + rows.steps % season)[:, None] - season * cycles
        )
        yield f"against the latest known {point}", value - same[:, 0]
        if len(cycles) > 1:
            yield f"against its usual value at the {point}", value - mean(same, 0.75**cycles)


class Calendar(FeatureSpec):
    """Each calendar field at the predicted time, and perhaps the first field at the first step."""

    first_step: bool = False

    def columns(self, rows: FeatureRows) -> Columns:
        for channel, field in rows.pick("calendar"):
            driver = calendar_driver(channel.name)
            feature = Feature("calendar", channel.name, driver=driver, ours=True)
            yield feature, field[rows.origins, rows.steps - rows.layout.shift]
            if self.first_step and channel.column == 0 and rows.layout.chunk > 1:
                name = f"{channel.name} at the first step"
                yield Feature("calendar", name, driver=driver, ours=True), field[rows.origins, 0]


class StaticCovariates(FeatureSpec):
    def columns(self, rows: FeatureRows) -> Columns:
        for channel, values in rows.pick("static"):
            yield Feature(channel.name, "", labels=channel.labels), values[rows.origins, 0]
