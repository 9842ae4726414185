"""XGBoost."""

from typing import Any, Self

import xgboost

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Native, State, Trusted
from lagwise.models.estimators.base import TWEEDIE_POWER, Booster, Spec, TrainingRows

_OBJECTIVES = {
    "absolute": "reg:absoluteerror",
    "squared": "reg:squarederror",
    "poisson": "count:poisson",
    "tweedie": "reg:tweedie",
    "quantile": "reg:quantileerror",
    "classes": "binary:logistic",
}
# The library reads these, though its scikit-learn class does not list them.
_OF_OBJECTIVES = ("tweedie_variance_power", "huber_slope", "quantile_alpha")


class XGBoost(Booster):
    def check(self) -> None:
        self._refuse_unknown([*xgboost.XGBRegressor().get_params(), *_OF_OBJECTIVES], "XGBoost")

    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: TrainingRows,
        tail: TrainingRows | None,
        patience: int | None,
    ) -> int:
        ours = {**_objective(self.spec), "random_state": self.spec.seed}
        self._booster = xgboost.train(
            {**ours, **params, "nthread": 1, "verbosity": 0},
            _matrix(rows),
            trees,
            evals=[(_matrix(tail), "tail")] if tail else None,
            early_stopping_rounds=patience,
            verbose_eval=False,
        )
        return self._booster.best_iteration + 1 if tail else trees

    def predict(self, features: Floats) -> Floats:
        matrix = xgboost.DMatrix(features, nthread=1)
        return self._booster.predict(matrix, output_margin=True).astype(float)

    def contributions(self, features: Floats) -> Floats:
        matrix = xgboost.DMatrix(features, nthread=1)
        return self._booster.predict(matrix, pred_contribs=True).astype(float)

    def state(self) -> State:
        return {"booster": Native("xgboost.ubj", bytes(self._booster.save_raw("ubj")))}

    def restore(self, state: State, trusted: Trusted) -> Self:
        saved = bytearray(state["booster"].content)
        self._booster = xgboost.Booster({"nthread": 1}, model_file=saved)
        return self


def _objective(spec: Spec) -> dict[str, Any]:
    if spec.classes > 2:
        return {"objective": "multi:softprob", "num_class": spec.classes}
    return {
        "objective": _OBJECTIVES[spec.loss],
        "quantile_alpha": spec.level,
        "tweedie_variance_power": TWEEDIE_POWER,
    }


def _matrix(rows: TrainingRows) -> xgboost.DMatrix:
    return xgboost.DMatrix(rows.features, rows.labels, weight=rows.weights, nthread=1)
