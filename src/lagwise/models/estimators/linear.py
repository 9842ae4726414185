"""scikit-learn's linear models, on standardised features and under any of our losses."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import State, Trusted
from lagwise.models.estimators.base import TWEEDIE_POWER, TrainingRows
from lagwise.models.estimators.scikit import Scikit

_KEPT = ("_means", "_sizes", "_slopes", "_intercept")
# Reweighted least squares: rounds, and the residual (as a share of the mean one) below which
# the loss is rounded off. Outer quantiles need a sharper corner than the median does.
_REWEIGHTING = {"absolute": (4, 0.15), "quantile": (20, 0.02)}


class Linear(Scikit):
    method = "exact linear SHAP"

    @property
    def has_log_link(self) -> bool:  # type: ignore[override]
        return self.spec.loss in ("poisson", "tweedie")

    def predict(self, features: Floats) -> Floats:
        # Not a matrix product, whose rounding would depend on how many rows come at once.
        return np.asarray(self._terms(features).sum(axis=1) + self._intercept)

    def contributions(self, features: Floats) -> Floats:
        return np.column_stack([self._terms(features), np.full(len(features), self._intercept)])

    def state(self) -> State:
        return {name.lstrip("_"): np.asarray(getattr(self, name)).tolist() for name in _KEPT}

    def restore(self, state: State, trusted: Trusted) -> Self:
        for name in _KEPT:
            setattr(self, name, np.array(state[name.lstrip("_")]))
        return self

    def _terms(self, features: Floats) -> Floats:
        return np.asarray(np.multiply(self._prepare(features), self._slopes, order="C"))

    def _prepare(self, features: Floats, fitting: bool = False) -> Floats:
        centred = super()._prepare(features) - self._means
        if fitting:
            sizes = centred.std(axis=0)
            # What varies by rounding alone is constant, and must not be blown up.
            self._sizes = np.where(sizes > 1e-7 * np.abs(self._means) + 1e-30, sizes, np.inf)
        return np.asarray(centred / self._sizes)

    def _train(self, rows: TrainingRows, **ours: Any) -> None:
        if self.has_log_link:
            self._fit_log_link(rows)
        elif self.spec.loss == "squared":
            self._fit_least_squares(rows)
        else:
            self._fit_reweighted(rows)

    def _fit_least_squares(self, rows: TrainingRows) -> None:
        self._adopt(super()._train(rows))

    def _fit_log_link(self, rows: TrainingRows) -> None:
        from sklearn.linear_model import TweedieRegressor  # slow, and no forecast needs it

        # Never quite zero, since many features are sums of others.
        penalty = max(self.spec.params.get("alpha", 0) / len(rows.labels), 1e-6)
        power = TWEEDIE_POWER if self.spec.loss == "tweedie" else 1
        model = TweedieRegressor(power=power, link="log", alpha=penalty, solver="newton-cholesky")
        self._adopt(model.fit(rows.features, rows.labels, rows.weights))

    def _fit_reweighted(self, rows: TrainingRows) -> None:
        rounds, corner = _REWEIGHTING[self.spec.loss]
        residuals = rows.labels - np.quantile(rows.labels, self.spec.level)
        for _ in range(rounds):
            size = np.abs(residuals)
            side = np.where(residuals > 0, self.spec.level, 1 - self.spec.level)
            weights = rows.weights * side / np.maximum(size, corner * size.mean() + 1e-12)
            self._fit_least_squares(replace(rows, weights=weights / weights.mean()))
            slopes = self._slopes.astype(rows.features.dtype)
            residuals = rows.labels - rows.features @ slopes - self._intercept

    def _adopt(self, model: Any) -> None:
        self._slopes, self._intercept = model.coef_, float(model.intercept_)
