"""CatBoost with a logistic or softmax loss."""

import inspect
from typing import Any, Self

import catboost

from lagwise.forecasting.forecaster import State, Trusted
from lagwise.forecasting.learners.base import Rows
from lagwise.forecasting.learners.cat import CatBoost


class CatBoostClassifier(CatBoost):
    @staticmethod
    def objective(classes: int) -> dict[str, Any]:
        # The default way of sampling rows for several classes refuses `subsample`.
        many = {
            "loss_function": "MultiClass",
            "bootstrap_type": "Bernoulli",
            "classes_count": classes,
        }
        return many if classes > 2 else {"loss_function": "Logloss", "boost_from_average": True}

    def check(self) -> None:
        self._refuse_unknown(inspect.signature(catboost.CatBoostClassifier).parameters, "CatBoost")

    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: Rows,
        tail: Rows | None,
        patience: int | None,
    ) -> int:
        ours = {"random_seed": self.spec.seed, "iterations": trees}
        quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        self._model = catboost.CatBoostClassifier(**ours | params | quiet)
        self._model.fit(_pool(rows), eval_set=tail and _pool(tail), early_stopping_rounds=patience)
        return int(self._model.tree_count_)

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._model = catboost.CatBoostClassifier().load_model(blob=state["booster"].content)
        return self


def _pool(rows: Rows) -> catboost.Pool:
    labels = rows.labels.astype(int)
    return catboost.Pool(rows.features, labels, weight=rows.weights, thread_count=1)
