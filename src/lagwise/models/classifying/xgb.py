"""XGBoost with a logistic or softmax loss."""

from typing import Any

from lagwise.models.estimators.xgb import XGBoost


class XGBoostClassifier(XGBoost):
    @staticmethod
    def objective(classes: int) -> dict[str, Any]:
        many = {"objective": "multi:softprob", "num_class": classes}
        return many if classes > 2 else {"objective": "binary:logistic"}
