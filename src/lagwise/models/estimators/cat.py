"""CatBoost."""

import inspect
import tempfile
from pathlib import Path
from typing import Any, Self

import catboost
import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Native, State, Trusted
from lagwise.models.estimators.base import TWEEDIE_POWER, Booster, Spec, TrainingRows


class CatBoost(Booster):
    @property
    def _kind(self) -> Any:
        return catboost.CatBoostClassifier if self.spec.classes else catboost.CatBoostRegressor

    def check(self) -> None:
        self._refuse_unknown(inspect.signature(self._kind).parameters, "CatBoost")

    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: TrainingRows,
        tail: TrainingRows | None,
        patience: int | None,
    ) -> int:
        ours = {**_objective(self.spec), "random_seed": self.spec.seed}
        if "objective" in params:
            ours["loss_function"] = params["objective"]
        quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        self._model = self._kind(**ours | {"iterations": trees} | params | quiet)
        self._model.fit(_pool(rows), eval_set=tail and _pool(tail), early_stopping_rounds=patience)
        return int(self._model.tree_count_)

    def predict(self, features: Floats) -> Floats:
        return np.asarray(self._model.predict(features, "RawFormulaVal", thread_count=1))

    def contributions(self, features: Floats) -> Floats:
        pool = catboost.Pool(features, thread_count=1)
        return np.asarray(self._model.get_feature_importance(pool, "ShapValues", thread_count=1))

    def state(self) -> State:
        with tempfile.TemporaryDirectory() as folder:
            self._model.save_model(path := str(Path(folder, "model")))
            return {"booster": Native("catboost.cbm", Path(path).read_bytes())}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._model = self._kind().load_model(blob=state["booster"].content)
        return self


def _objective(spec: Spec) -> dict[str, Any]:
    if spec.classes > 2:
        # The default way of sampling rows for several classes refuses `subsample`.
        return {
            "loss_function": "MultiClass",
            "bootstrap_type": "Bernoulli",
            "classes_count": spec.classes,
        }
    if spec.classes:
        return {"loss_function": "Logloss", "boost_from_average": True}
    names = {
        "absolute": "MAE",
        "squared": "RMSE",
        "poisson": "Poisson",
        "tweedie": f"Tweedie:variance_power={TWEEDIE_POWER}",
        "quantile": f"Quantile:alpha={spec.level}",
    }
    return {"loss_function": names[spec.loss]}


def _pool(rows: TrainingRows) -> catboost.Pool:
    return catboost.Pool(rows.features, rows.labels, weight=rows.weights, thread_count=1)
