"""A classifier's features of past labels and past covariates."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.outcome import LEVEL_DRIVER, RECENT
from lagwise.features.layout import Channel, Layout
from lagwise.features.rows import FeatureRows
from lagwise.features.spec import Columns, Feature, FeatureSpec
from lagwise.features.windows import mean

_SINGLE_LABELS = 7  # of a run of lags; the older ones count only through shares


def _is_run(channel: Channel) -> bool:
    asked = channel.asked
    return channel.role == "target" and bool(asked) and asked == tuple(range(-len(asked), 0))


class LabelShares(FeatureSpec):
    """How common some classes were: lately, in the window, and at this point of each season."""

    classes: tuple[int, ...]

    def columns(self, rows: FeatureRows) -> Columns:
        layout, ((channel, codes),) = rows.layout, rows.pick("target")
        if not _is_run(channel):
            return
        codes, length, words = codes[rows.origins], codes.shape[1], layout.words
        views: dict[str, tuple[str, Floats]] = {
            f"over the last {words.span(n)}": (
                LEVEL_DRIVER if n == length else RECENT,
                codes[:, -n:],
            )
            for n in sorted({min(layout.recent, length), length} - {1})
        }
        for season in (season for season in layout.seasons if season <= length):
            back, point = season * np.arange(1, length // season + 1), words.same_point(season)
            same = np.take_along_axis(codes, length + (rows.steps % season)[:, None] - back, axis=1)
            views[f"at the {point}"] = words.cycle(season), same
            if layout.chunk > 1 or layout.shift or season > _SINGLE_LABELS:
                detail, driver = f"last seen at the {point}", words.cycle(season)
                yield (
                    Feature(channel.name, detail, driver=driver, labels=channel.labels),
                    same[:, 0],
                )
        for code in self.classes:
            for where, (driver, values) in views.items():
                detail = f"share of {(channel.labels or ())[code]} {where}"
                hits = np.where(np.isnan(values), np.nan, values == code)
                yield Feature(channel.name, detail, driver=driver), mean(hits)


class OriginLags(FeatureSpec):
    """The labels and the past covariates as they are, counted back from the origin."""

    def columns(self, rows: FeatureRows) -> Columns:
        for channel, values in rows.pick("target", "past"):
            for lag in channel.asked[-_SINGLE_LABELS:] if _is_run(channel) else channel.asked:
                yield (
                    _before(rows.layout, channel, lag),
                    values[rows.origins, channel.lags.index(lag)],
                )


def _before(layout: Layout, channel: Channel, lag: int) -> Feature:
    name, labels, driver = (
        channel.name,
        channel.labels,
        RECENT if channel.role == "target" else None,
    )
    if layout.chunk == 1:
        back = layout.shift - lag
        return Feature(name, layout.words.offset(back), driver=driver, lag=back, labels=labels)
    detail = "last value" if lag == -1 else f"{layout.words.span(-lag - 1)} before the last value"
    return Feature(name, detail, driver=driver, before_origin=-lag, labels=labels)
