"""CatBoost with a logistic or softmax loss."""

from typing import Any

import catboost

from lagwise.models.estimators.cat import CatBoost


class CatBoostClassifier(CatBoost):
    _kind = catboost.CatBoostClassifier

    @staticmethod
    def objective(classes: int) -> dict[str, Any]:
        # The default way of sampling rows for several classes refuses `subsample`.
        many = {
            "loss_function": "MultiClass",
            "bootstrap_type": "Bernoulli",
            "classes_count": classes,
        }
        return many if classes > 2 else {"loss_function": "Logloss", "boost_from_average": True}
