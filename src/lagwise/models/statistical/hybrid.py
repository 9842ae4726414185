"""Prophet, with XGBoost on what it leaves unexplained."""

import gzip
import logging
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Native, State, Term
from lagwise.core.outcome import BASE, LEVEL_DRIVER
from lagwise.core.words import DAY
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.xgb import XGBoost
from lagwise.models.fidelity import fewer_trees
from lagwise.models.statistical.curves import Regression, Season, Trend, seasons, total
from lagwise.models.statistical.lines import Covariate, Line
from lagwise.models.statistical.local import Local, LocalModels
from lagwise.models.statistical.params import HybridParams, ProphetParams

_PREFIX = "Prophet's "


class FittedHybrid(Local):
    """Prophet is kept as its coefficients. Its own format would hold the training data too."""

    trend: Trend
    regression: Regression
    stacked: bool  # whether the trees see Prophet's prediction
    size: float = 1.0  # of a residual, which is the trees' unit
    trees: Any = Field(
        default=None, exclude=True
    )  # the learner's state; None if it had no features

    def predict(self, line: Line, at: Ints, ahead: Ints) -> Floats:
        curve = self.curve(line, at + ahead)
        if self.trees is None:
            return curve
        residuals = self._learner().predict(_matrix(self.features(line), at + ahead))
        return curve + self.size * residuals.reshape(ahead.shape)

    def terms(self, line: Line, at: Ints, ahead: Ints) -> list[Term]:
        terms, positions = self._components(line, at + ahead), at + ahead
        if self.trees is None:
            return terms
        features = self.features(line)
        both = self.size * self._learner().contributions(_matrix(features, positions))
        *shares, base = both.T.reshape(-1, *ahead.shape)
        terms += [f.term(positions, share) for f, share in zip(features, shares, strict=True)]
        return [*terms, Term(BASE, BASE, LEVEL_DRIVER, base)]

    def state(self) -> State:
        return super().state() | {"trees": self.trees}

    def curve(self, line: Line, positions: Ints) -> Floats:
        return total(self._components(line, positions), positions.shape)

    def features(self, line: Line) -> list[Covariate]:
        features, ticks = list(line.covariates), line.timeline.ticks
        if not line.timeline.panel.clock.has_dates:  # these stand in for calendar fields
            for season in self.regression.seasons:
                name = f"point of the {season.name}"
                features.append(
                    Covariate(name, "calendar", ticks % season.period, driver=season.driver)
                )
        if self.stacked:
            curve = self.curve(line, np.arange(len(ticks)))
            features.append(
                Covariate(
                    f"{_PREFIX}prediction, as a feature", line.name, curve, driver=LEVEL_DRIVER
                )
            )
        return features

    def _components(self, line: Line, positions: Ints) -> list[Term]:
        parts = (self.trend, self.regression)
        return [term for part in parts for term in part.terms(line, positions, _PREFIX)]

    def _learner(self) -> XGBoost:
        return XGBoost(Spec("squared", 0)).restore(_unpacked(self.trees), ())


class ProphetXgb(LocalModels):
    kind = FittedHybrid
    method = "Prophet's components and exact tree SHAP"
    note = (
        "Prophet's trend and seasons are its own components. The other terms are the SHAP values "
        "of XGBoost, which learned what Prophet left over. Neither reads recent values of the "
        "target, so a forecast follows new data only after a refit."
    )
    stacked = False

    def check(self) -> None:
        self._learner(1.0).check()

    def learn(self, line: Line, positions: Ints, values: Floats, fidelity: float) -> FittedHybrid:
        cycles = list(seasons(line.timeline, len(values)).values())
        positions, values = positions[np.isfinite(values)], values[np.isfinite(values)]
        params = HybridParams(**self.config.params)
        model = fit_prophet(line.timeline.ticks[positions], values, cycles, params, self.task.seed)
        trend, regression = coefficients(model, cycles)
        fitted = FittedHybrid(trend=trend, regression=regression, stacked=self.stacked)
        residuals = values - fitted.curve(line, positions)
        if (features := fitted.features(line)) and residuals.std() > 0:
            # In deviations, so that `gamma` means the same whatever the target's units.
            fitted.size = float(residuals.std())
            rows = TrainingRows(
                _matrix(features, positions), residuals / fitted.size, np.ones(len(values))
            )
            fitted.trees = _packed(self._learner(fidelity).fit(rows).state())
        return fitted

    def _learner(self, fidelity: float) -> XGBoost:
        params = HybridParams(**self.config.params).model_dump(
            exclude={*ProphetParams.model_fields}
        )
        return XGBoost(Spec("squared", self.task.seed, fewer_trees(params, fidelity)))


class ProphetThenXgb(ProphetXgb):
    stacked = True


def fit_prophet(
    ticks: Floats, values: Floats, cycles: list[Season], params: ProphetParams, seed: int
) -> Any:
    """Prophet is told that a step is a day, which suits every frequency, and integer time."""
    for name in ("prophet", "prophet.models", "prophet.plot", "cmdstanpy"):
        logging.getLogger(name).disabled = True
    from prophet import Prophet

    model = Prophet(
        **params.model_dump(include={*ProphetParams.model_fields}),
        yearly_seasonality=False,
        weekly_seasonality=False,
        daily_seasonality=False,
        uncertainty_samples=0,
    )
    for index, season in enumerate(cycles):
        model.add_seasonality(f"season{index}", season.period, season.order)
    with TemporaryDirectory() as folder:
        # On short series Prophet would choose Newton's method, which is far slower.
        table = pd.DataFrame({"ds": as_days(ticks), "y": values})
        return model.fit(table, algorithm="LBFGS", seed=seed, output_dir=folder)


def as_days(ticks: Floats) -> np.ndarray:
    return np.round(ticks * DAY).astype(np.int64).astype("datetime64[s]")


def coefficients(model: Any, cycles: list[Season]) -> tuple[Trend, Regression]:
    """A fitted Prophet's trend and seasons, in steps and the target's units."""
    slope, level, bends, weights = (
        model.y_scale * model.params[name][0] for name in ("k", "m", "delta", "beta")
    )
    start, span = model.start.timestamp() / DAY, model.t_scale.total_seconds() / DAY
    trend = Trend(
        end=start + span,
        level=level[0] + slope[0] + bends @ (1 - model.changepoints_t),
        slope=(slope[0] + bends.sum()) / span,
        knots=(start + span * model.changepoints_t).tolist(),
        bends=(bends / span).tolist(),
    )
    return trend, Regression(seasons=cycles).weighted(weights)


def _packed(state: State) -> State:
    """Every series' trees are in memory at once, and gzip makes them a third of their size."""
    native = state["booster"]
    return {"booster": Native(f"{native.suffix}.gz", gzip.compress(native.content, 1, mtime=0))}


def _unpacked(state: State) -> State:
    """A run folder of format 1 holds them as they are."""
    native = state["booster"]
    content = gzip.decompress(native.content) if native.suffix.endswith(".gz") else native.content
    return {"booster": Native(native.suffix.removesuffix(".gz"), content)}


def _matrix(features: list[Covariate], positions: Ints) -> Floats:
    return np.column_stack([feature.values[positions.ravel()] for feature in features])
