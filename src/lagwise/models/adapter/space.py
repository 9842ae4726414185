"""A Darts model's settings on given data. Nothing here imports Darts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.model import AUTO, ModelConfig
from lagwise.models.families import family
from lagwise.models.space import FamilySpace

_KEYS = ("family", "estimator", "params", "max_rows", "holidays", "events", "repair")
_ROWS, _SEASONS = 500, 5  # of history for each forecast, whichever is more


class DartsSpace(FamilySpace):
    def searched(self) -> dict[str, Any]:
        for key in sorted(self.asked.keys() - _KEYS):
            raise LagwiseError(
                f"model.{key} does not apply to model={self.asked['family']}. Darts' own "
                "arguments go under model.params, as in model.params.lags=24."
            )
        if not (self.asked.get("estimator") or family(self.asked["family"]).estimator):
            raise LagwiseError("model=darts needs a class, as in model.estimator=LightGBMModel.")
        return dict(self.asked)

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        rows = (
            max(_ROWS, _SEASONS * self.panel.season)
            if family(values["family"]).is_local
            else 20_000
        )
        return dict(values) | ({"max_rows": rows} if values.get("max_rows", AUTO) == AUTO else {})

    def cost(self, config: ModelConfig) -> float:
        """A local or pretrained model works anew at each origin."""
        origins = len(self.splits.folds[0].origins) * len(self.panel.targets)
        rows = np.minimum(self.lengths, config.max_rows) + _ROWS / 2
        return float(family(config.family).work * origins * rows.sum() / 1e3)

    @staticmethod
    def describe(config: ModelConfig) -> str:
        return (
            f"Darts' {config.estimator.rpartition('.')[2]}"
            if config.estimator
            else family(config.family).title
        )

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        return (
            {}
            if family(config.family).is_local
            else dict.fromkeys(panel.future.names, task.gap + task.horizon)
        )
