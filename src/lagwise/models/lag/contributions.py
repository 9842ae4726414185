"""SHAP values in model units, turned into named terms in the target's units."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import BASE, LEVEL
from lagwise.features.scaling import is_curved, untransformed
from lagwise.features.table import Design, Feature
from lagwise.models.lag.regressor import Regressor

_NEAR_ZERO = 0.3  # in model units, where 1 is a typical change


def is_rescaled(regressor: Regressor, transform: str) -> bool:
    return regressor.learner.has_log_link or is_curved(transform)


def on_own_forecasts(design: Design) -> Design:
    """With its level named for a later chunk, where the latest values are forecasts."""
    if design.level == "last value":
        return replace(design, level="the model's own previous forecast")
    if design.level and "history" not in design.level:
        return replace(design, level=f"{design.level}, with the model's own forecasts")
    return design


def terms(
    regressor: Regressor, design: Design, picks: Ints, targets: Iterable[str], steps: Ints
) -> pd.DataFrame:
    """One row for each pick and term. `targets` and `steps` (from the row's origin) are by pick."""
    scaling = design.scaling
    shares = regressor.contributions(design.features)
    shares, base = shares[:, :-1], shares[:, -1]
    _hand_back(shares, design)
    moved = shares.sum(axis=1)

    def value(raw: Floats) -> Floats:
        return scaling.to_target(regressor.link(raw))

    # Along a curve, the shares keep their proportions and stretch to the whole move.
    reach = np.where(np.abs(moved) > 1e-6, moved, 1e-6)
    slope = (value(base + reach) - value(base)) / reach
    start = untransformed(scaling.transform, scaling.level)
    features = [Feature(BASE, ""), *design.table.features]
    values = [np.full(len(picks), np.nan), *_shown(design)]
    columns = [value(base) - start, *(shares * slope[:, None]).T]
    if design.level:
        features.append(Feature(None, f"{LEVEL} ({design.level})"))
        values, columns = [*values, start], [*columns, start]
    parts = [named(f, v, targets, steps) for f, v in zip(features, values, strict=True)]
    table = {name: np.concatenate([one[name] for one in parts]) for name in parts[0]}
    every = {"pick": np.tile(picks, len(features)), "contribution": np.concatenate(columns)}
    return pd.DataFrame(table | every)


def _hand_back(shares: Floats, design: Design) -> None:
    """Where a feature is a sum, give each covariate in it its part of the feature's share.

    The share is taken as proportional to the sum, except near zero, where that says nothing.
    """
    for column, feature in enumerate(design.table.features):
        if parts := list(feature.includes):
            total = np.nan_to_num(design.features[:, column])
            slope = shares[:, column] * total / (total**2 + _NEAR_ZERO**2)
            handed = slope[:, None] * np.nan_to_num(design.features[:, parts])
            shares[:, parts] += handed
            shares[:, column] -= handed.sum(axis=1)


def _shown(design: Design) -> list[Floats]:
    """Each feature's values, in the target's units where they have those."""
    scaling, shown = design.scaling, []
    for feature, column in zip(design.table.features, design.features.T, strict=True):
        values = column.astype(float)
        if feature.unit != "plain":
            values = scaling.to_target(values)
        if feature.unit == "change":
            values = values - untransformed(scaling.transform, scaling.level)
        # Single precision leaves dust where the value is really zero.
        dust = (
            1e-6
            * np.abs(untransformed(scaling.transform, scaling.level))
            * (feature.unit != "plain")
        )
        shown.append(np.where(np.abs(values) < dust, 0.0, values))
    return shown


def named(
    feature: Feature, values: Floats, targets: Iterable[str], steps: Ints
) -> dict[str, np.ndarray]:
    """The columns that say what a term is, for each pick."""
    sources = [feature.source] * len(values) if feature.source else list(targets)
    names = {source: _name(source, feature) for source in set(sources)}
    lags = np.full(len(values), np.nan if feature.lag is None else feature.lag, dtype=float)
    known = feature.labels or ()
    labels = [known[int(code)] if known and code < len(known) else None for code in values]
    return {
        "feature": np.array([names[source] for source in sources], dtype=object),
        "source": np.array(sources, dtype=object),
        "value": values,
        "label": np.array(labels, dtype=object),
        "lag": lags if feature.before_origin is None else steps + float(feature.before_origin),
    }


def _name(source: str, feature: Feature) -> str:
    if feature.ours:
        return feature.detail
    return ", ".join(filter(None, (source, feature.detail)))
