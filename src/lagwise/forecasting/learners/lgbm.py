"""LightGBM."""

from typing import Any, Self

import lightgbm
import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.forecasting.forecaster import Native, State, Trusted
from lagwise.forecasting.learners.base import Booster, Rows

_OBJECTIVES = {"absolute": "l1", "squared": "l2", "poisson": "poisson", "quantile": "quantile"}


class LightGBM(Booster):
    def check(self) -> None:
        # Quiet LightGBM accepts any name, and keeps the only full list in a private class.
        aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
        self._refuse_unknown((name for names in aliases.values() for name in names), "LightGBM")

    def _train(
        self,
        params: dict[str, Any],
        trees: int,
        rows: Rows,
        tail: Rows | None,
        patience: int | None,
    ) -> int:
        params = {
            "objective": _OBJECTIVES[self.spec.loss],
            "alpha": self.spec.level,
            "seed": self.spec.seed,
            "subsample_freq": 1,  # without it, `subsample` does nothing
            "force_col_wise": True,  # or it times both ways, and results follow the clock
            "bin_construct_sample_cnt": 6000,  # plenty for the few bins that we use
            **params,
            "num_threads": 1,
            "verbose": -1,
        }
        data = lightgbm.Dataset(rows.features, rows.labels, weight=rows.weights, params=params)
        stopping: dict[str, Any] = {}
        if tail is not None:
            stopping["valid_sets"] = [data.create_valid(tail.features, tail.labels, tail.weights)]
            params["early_stopping_round"] = patience
        self._booster = lightgbm.train(params, data, trees, **stopping)
        return self._booster.best_iteration or trees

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
