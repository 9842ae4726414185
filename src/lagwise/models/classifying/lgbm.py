"""LightGBM with a logistic or softmax loss."""

from typing import Any

from lagwise.models.estimators.lgbm import LightGBM


class LightGBMClassifier(LightGBM):
    @staticmethod
    def objective(classes: int) -> dict[str, Any]:
        many = {"objective": "multiclass", "num_class": classes}
        return many if classes > 2 else {"objective": "binary"}
