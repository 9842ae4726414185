"""The features and the scaling that a new fit gets. Saved models keep their own."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.settings.model import ModelConfig
from lagwise.features import covariates, labels, lags
from lagwise.features.custom import UserFeature
from lagwise.features.layout import Layout
from lagwise.features.response import WindowRegression
from lagwise.features.scaling import ScalingSpec
from lagwise.features.seasonal import Seasonal
from lagwise.features.spec import FEW_LAGS, FeatureSpec

_MOST_COUNTED = 8  # classes whose recent shares are features


def for_amounts(layout: Layout, config: ModelConfig) -> tuple[ScalingSpec, list[FeatureSpec]]:
    if config.multi_models == "pooled":
        return _pooled_scaling(config), [*_pooled(layout, config), *_own(config)]
    specs = [lags.LagMatrix(), covariates.Calendar(), covariates.StaticCovariates(), *_own(config)]
    if config.transform not in ("diff", "scale"):
        return ScalingSpec(transform=config.transform), specs
    level = "zero" if config.has_log_link else "last" if config.transform == "diff" else "history"
    return ScalingSpec(level=level, scale="history"), specs  # type: ignore[arg-type]


def for_labels(
    layout: Layout, config: ModelConfig, codes: Floats
) -> tuple[ScalingSpec, list[FeatureSpec]]:
    seen, counts = np.unique(codes[np.isfinite(codes)].astype(int), return_counts=True)
    common = np.sort(seen[np.argsort(-counts, kind="stable")[:_MOST_COUNTED]])
    return ScalingSpec(), [
        labels.LabelShares(classes=common[int(len(common) == 2) :].tolist()),
        labels.OriginLags(),
        covariates.FutureCovariates(most_lags=sys.maxsize),
        covariates.Calendar(),
        covariates.StaticCovariates(),
        *[lags.StepsAhead()] * (layout.chunk > 1),
        *_own(config),
    ]


def restored(saved: Mapping[str, Any]) -> FeatureSpec:
    """It is here since this module imports every kind of spec."""
    return FeatureSpec.kinds[saved["kind"]](**{k: v for k, v in saved.items() if k != "kind"})


def _own(config: ModelConfig) -> list[FeatureSpec]:
    return [UserFeature(function=name) for name in config.features]


def _pooled_scaling(config: ModelConfig) -> ScalingSpec:
    if config.has_log_link:  # labels must stay positive, and are best near one
        return ScalingSpec(transform=config.transform, scale="size", pooled=True)
    level = config.pooled.level
    scale = "history" if level == "history" else "window"
    return ScalingSpec(transform=config.transform, level=level, scale=scale, pooled=True)  # type: ignore[arg-type]


def _pooled(layout: Layout, config: ModelConfig) -> Iterator[FeatureSpec]:
    yield lags.StepsAhead()  # first, where the ridge model looks for it
    if asked := {lag for channel in layout.of("target") for lag in channel.asked}:
        yield from (lags.LastValues(), lags.RollingMeans())
        yield from (lags.Volatility(), lags.RollingQuantiles()) * (layout.window > 1)
        yield lags.Drift()
        yield from [lags.Momentum()] * (layout.window > 2)
        yield from (Seasonal(season=season) for season in layout.seasons if season < layout.window)
        yield from [lags.AlignedLags()] * (len(asked) <= FEW_LAGS)
        yield from [lags.WholeHistory()] * (config.pooled.level != "history")
    yield from (covariates.PastCovariates(), covariates.FutureCovariates(), WindowRegression())
    yield from (covariates.Calendar(first_step=True), covariates.StaticCovariates())
    yield from [lags.OtherTargets()] * (len(layout.of("target")) > 1)
