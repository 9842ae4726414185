"""LightGBM."""

from collections.abc import Callable
from typing import Any, Self

import lightgbm
import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Native, State, Trusted
from lagwise.models.estimators.base import TWEEDIE_POWER, Booster, Spec, TrainingRows

# As shares of the typical residual: where the absolute loss is rounded off, and the shortest step.
_CORNER, _STEP = 0.3, 0.5


class LightGBM(Booster):
    def check(self) -> None:
        # Quiet LightGBM accepts any name, and keeps the only full list in a private class.
        aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
        self._refuse_unknown((name for names in aliases.values() for name in names), "LightGBM")

    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: TrainingRows,
        tail: TrainingRows | None,
        patience: int | None,
    ) -> int:
        params = {
            **_objective(self.spec),
            "seed": self.spec.seed,
            "subsample_freq": 1,  # without it, `subsample` does nothing
            "force_col_wise": True,  # or it times both ways, and results follow the clock
            "enable_bundle": False,  # our features are dense, so looking for bundles finds none
            "bin_construct_sample_cnt": 2500,  # plenty for the few bins that we use
            **params,
            "num_threads": 1,
            "verbose": -1,
        }
        data = lightgbm.Dataset(rows.features, rows.labels, weight=rows.weights, params=params)
        start = 0.0
        # LightGBM takes no objective of ours if it has no feature to split on.
        if params["objective"] == "l1" and _can_split(data):
            start = float(np.median(rows.labels))
            params = {"metric": "l1", **params, "objective": _rounded_absolute(rows, start)}
        stopping: dict[str, Any] = {}
        if tail is not None:
            valid = data.create_valid(tail.features, tail.labels - start, tail.weights)
            stopping["valid_sets"], params["early_stopping_round"] = [valid], patience
        self._booster = booster = lightgbm.train(params, data, trees, **stopping)
        if start:
            _add_to_first_tree(booster, start)
        return booster.best_iteration or trees

    def predict(self, features: Floats) -> Floats:
        return np.asarray(self._booster.predict(features, raw_score=True, num_threads=1))

    def contributions(self, features: Floats) -> Floats:
        return np.asarray(self._booster.predict(features, pred_contrib=True, num_threads=1))

    def leaves(self, features: Floats) -> Ints:
        """Shaped (row, tree)."""
        found = self._booster.predict(features, pred_leaf=True, num_threads=1)
        return np.asarray(found).reshape(len(features), -1)

    def state(self) -> State:
        return {"booster": Native("lightgbm.txt", self._booster.model_to_string().encode())}

    def restore(self, state: State, trusted: Trusted) -> Self:
        self._booster = lightgbm.Booster(model_str=state["booster"].content.decode())
        return self


def _objective(spec: Spec) -> dict[str, Any]:
    if spec.classes > 2:
        return {"objective": "multiclass", "num_class": spec.classes}
    name = {"absolute": "l1", "squared": "l2", "classes": "binary"}.get(spec.loss, spec.loss)
    return {"objective": name, "alpha": spec.level, "tweedie_variance_power": TWEEDIE_POWER}


def _can_split(data: lightgbm.Dataset) -> bool:
    return any(data.feature_num_bin(i) for i in range(data.construct().num_feature()))


def _add_to_first_tree(booster: lightgbm.Booster, amount: float) -> None:
    """So that the saved booster is complete."""
    for leaf in range(booster.dump_model(num_iteration=1)["tree_info"][0]["num_leaves"]):
        booster.set_leaf_output(0, leaf, booster.get_leaf_output(0, leaf) + amount)


def _rounded_absolute(rows: TrainingRows, start: float) -> Callable[..., tuple[Floats, Floats]]:
    """Gradients of the absolute loss, with steps in proportion to the residuals.

    LightGBM's own sorts every leaf of every tree for its median, which doubles the time of a fit.
    """
    labels, weights = (rows.labels - start).astype(np.float32), rows.weights.astype(np.float32)

    def gradients(predicted: Floats, _: lightgbm.Dataset) -> tuple[Floats, Floats]:
        residuals = predicted.astype(np.float32) - labels
        sizes = np.abs(residuals)
        typical = 1.25 * np.sqrt(sizes).mean() ** 2 + 1e-20  # the mean size, but for outliers
        slopes = weights * np.clip(residuals / (_CORNER * typical), -1, 1)
        curvatures = weights / (sizes + _STEP * typical)
        return slopes / curvatures.mean(), curvatures / curvatures.mean()

    return gradients
