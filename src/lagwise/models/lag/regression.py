"""The regression head: an amount, its quantiles and its SHAP values, in the target's units."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Forecasts, State, Trusted
from lagwise.core.outcome import BASE, LEVEL, LEVEL_DRIVER
from lagwise.core.settings.model import ModelConfig
from lagwise.core.settings.params import fits_median
from lagwise.features import defaults
from lagwise.features.layout import Layout
from lagwise.features.rows import FeatureRows
from lagwise.features.scaling import Scaling, ScalingSpec, is_curved, untransformed
from lagwise.features.spec import Feature, FeatureSpec, FeatureTable
from lagwise.models.estimators.base import TrainingRows
from lagwise.models.families import family
from lagwise.models.lag.encoding import CategoryEncoding
from lagwise.models.lag.head import MEDIAN, Head, Share
from lagwise.models.lag.regressor import Regressor
from lagwise.models.lag.spread import Spread
from lagwise.uncertainty.intermittent import SPARSE, has_regular_zeros

_NEAR_ZERO = 0.3  # in model units, where 1 is a typical change
_RESCALED = (
    "The model works on a curved scale (a logarithm or a root), so its SHAP values were rescaled "
    "in proportion to sum to the forecast in the target's units."
)
_HANDED_BACK = (
    "Two features add the covariates' recent effects to the target's usual value. Their SHAP "
    "values were shared out between the target and those covariates, in proportion."
)


class RegressionHead(Head):
    """One regressor for the point, and under a quantile likelihood one more for each level."""

    _spread: Spread | None
    _median: Regressor | None

    @staticmethod
    def default_features(
        layout: Layout, config: ModelConfig, labels: Floats
    ) -> tuple[ScalingSpec, list[FeatureSpec]]:
        return defaults.for_amounts(layout, config)

    def check(self) -> None:
        self._unfitted(MEDIAN).learner.check()

    def fit(self, table: FeatureTable, labels: Floats, weights: Floats, bands: bool) -> Self:
        is_sparse = _is_intermittent(labels, table.rows)
        labels = table.rows.scaling.to_model(labels)
        self._encoding = CategoryEncoding.by_mean(table.values, table.categorical, labels)
        rows = TrainingRows(self._encoding.encode(table.values), labels, weights)
        fits_levels = bands and self.config.likelihood == "quantile"
        levels = sorted({MEDIAN, *(self.task.levels if fits_levels else ())})
        experts = [i for i, feature in enumerate(table.features) if feature.unit == "level"]
        self._regressors = {level: self._unfitted(level, experts).fit(rows) for level in levels}
        # A model for each step fits its training rows too closely for their errors to tell much.
        spreads = bands and not fits_levels and self.config.multi_models == "pooled"
        self._spread = self._median = None
        if spreads:
            self._fit_spread(rows, experts, is_sparse)
        return self

    @property
    def has_quantiles(self) -> bool:
        return self._spread is not None or len(self._regressors) > 1

    @property
    def method(self) -> str:  # type: ignore[override]
        return self._regressors[MEDIAN].method

    def predict(self, table: FeatureTable, bands: bool) -> Forecasts:
        features, scaling = self._encoding.encode(table.values), table.rows.scaling
        point = scaling.to_target(self._regressors[MEDIAN].predict(features))
        if not bands:
            return Forecasts.of_points(point[:, None])
        if self._spread is not None:
            return self._around(point, features, scaling)[:, None]
        quantiles = [
            scaling.to_target(self._regressors[q].predict(features)) for q in self.task.levels
        ]
        return Forecasts(point[:, None], (np.array(quantiles) - point).T[:, None])

    def contributions(
        self, table: FeatureTable, outputs: Ints, level: float
    ) -> tuple[list[Share], list[str]]:
        regressor, rows = self._regressors[level], table.rows
        shares = regressor.contributions(self._encoding.encode(table.values))
        shares, base = _handed_back(shares[:, :-1], table), shares[:, -1]
        moved = shares.sum(axis=1)

        # Along a curve, the shares keep their proportions and stretch to the whole move.
        reach = np.where(np.abs(moved) > 1e-6, moved, 1e-6)
        low, high = (rows.scaling.to_target(regressor.link(raw)) for raw in (base, base + reach))
        shares = shares * ((high - low) / reach)[:, None]
        start = untransformed(rows.scaling.transform, rows.scaling.level)
        found: list[Share] = [(Feature(BASE, "", driver=LEVEL_DRIVER), start * np.nan, low - start)]
        for feature, values, share in zip(table.features, table.values.T, shares.T, strict=True):
            found.append((feature, _shown(feature, values, rows.scaling, start), share))
        if how := rows.scaler.described(rows.layout, rows.layout.window):
            found.append((Feature(None, f"{LEVEL} ({how})", driver=LEVEL_DRIVER), start, start))

        notes = [_RESCALED] * (regressor.learner.has_log_link or is_curved(self.config.transform))
        return found, notes + [_HANDED_BACK] * any(feature.includes for feature in table.features)

    def state(self) -> State:
        return {
            "encoding": self._encoding.state(),
            "regressors": [[level, one.state()] for level, one in self._regressors.items()],
            "spread": self._spread and self._spread.state(),
            "median": self._median and self._median.state(),
        }

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._encoding = CategoryEncoding.restored(state["encoding"])
        self._regressors = {
            q: self._unfitted(q).restore(one, trusted) for q, one in state["regressors"]
        }
        self._median = state["median"] and self._for_median().restore(state["median"], trusted)
        self._spread = state["spread"] and Spread(self.task).restore(state["spread"])
        return self

    def _fit_spread(self, rows: TrainingRows, experts: list[int], is_sparse: bool) -> None:
        """Around a mean, skewed errors make poor quantiles, so the median gets a fit of its own.
        Sparse data needs none, since its quantiles come from a hurdle model."""
        centre, around_mean = self._regressors[MEDIAN], not fits_median(self.config.objective)
        if (
            self.config.objective == "squared"
            and "quantile" in family(self.config.family).likelihoods
            and not is_sparse
        ):
            self._median = centre = self._for_median(experts).fit(rows)
            around_mean = False
        self._spread = Spread(self.task).fit(rows, around_mean, centre.fitted_ridge)

    def _around(self, point: Floats, features: Floats, scaling: Scaling) -> Forecasts:
        assert self._spread is not None
        if self._median is None:
            return self._spread.around(point, features, scaling)
        band = self._spread.around(
            scaling.to_target(self._median.predict(features)), features, scaling
        )
        mean = point if self.config.forecasts_mean else band.mean
        return Forecasts(point, band.offsets, np.column_stack([band.median - point, mean - point]))

    def _for_median(self, experts: Sequence[int] = ()) -> Regressor:
        return Regressor(
            self.config.model_copy(update={"loss": "absolute"}), self.task.seed, MEDIAN, experts
        )

    def _unfitted(self, level: float, experts: Sequence[int] = ()) -> Regressor:
        return Regressor(self.config, self.task.seed, level, experts)


def _is_intermittent(labels: Floats, rows: FeatureRows) -> bool:
    return bool(
        (labels == 0).mean() >= SPARSE
        and has_regular_zeros(rows.plain, rows.layout.season).mean() < 0.5
    )


def _handed_back(shares: Floats, table: FeatureTable) -> Floats:
    """Where a feature is a sum, each covariate in it gets its part of the feature's share.

    The share is taken as proportional to the sum, except near zero, where that says nothing.
    """
    for column, feature in enumerate(table.features):
        if parts := [table.features.index(part) for part in feature.includes]:
            total = np.nan_to_num(table.values[:, column])
            slope = shares[:, column] * total / (total**2 + _NEAR_ZERO**2)
            handed = slope[:, None] * np.nan_to_num(table.values[:, parts])
            shares[:, parts] += handed
            shares[:, column] -= handed.sum(axis=1)
    return shares


def _shown(feature: Feature, values: Floats, scaling: Scaling, start: Floats) -> Floats:
    """A feature's values, in the target's units where they have those."""
    if feature.unit == "plain":
        return values
    values = scaling.to_target(values.astype(float)) - start * (feature.unit == "change")
    # Single precision leaves dust where the value is really zero.
    return np.where(np.abs(values) < 1e-6 * np.abs(start), 0.0, values)
