"""The local families' settings on given data: what is allowed, what `auto` means, and the work."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationError

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.base import Section
from lagwise.core.settings.model import AUTO, ModelConfig
from lagwise.core.space import Choices, Space
from lagwise.core.splits import Splits
from lagwise.features.calendar import calendar
from lagwise.models.blend import members
from lagwise.models.families import family
from lagwise.models.space import FamilySpace
from lagwise.models.statistical.params import (
    LONGEST_ARIMA_SEASON,
    NET_ROWS,
    ArimaParams,
    HybridParams,
    NetParams,
)

_KEYS = ("family", "params", "max_rows", "encoders", "holidays", "events", "repair")


class LocalSpace(FamilySpace):
    params: ClassVar[type[Section]]
    rows: ClassVar[int]  # that a series learns from by default, unless its seasons need more

    def __init__(self, model: Mapping[str, Any], panel: Panel, splits: Splits, task: Task) -> None:
        super().__init__(model, panel, splits, task)
        self._lengths = self.lengths[self.lengths > 0].clip(
            max=splits.final.window or panel.end.max()
        )
        for member in members(model)[1]:
            self._check(member)

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        longest = max(self.panel.seasons, default=0)
        defaults = {"max_rows": max(self.rows, 4 * longest), "encoders": self._encoders()}
        return dict(values) | {k: v for k, v in defaults.items() if values.get(k, AUTO) == AUTO}

    def cost(self, config: ModelConfig) -> float:
        rows = self._lengths.clip(max=config.max_rows)
        return len(self.panel.targets) * float(self._work(self.params(**config.params), rows).sum())

    @staticmethod
    def describe(config: ModelConfig) -> str:
        return f"{family(config.family).title}, fitted to each series"

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        return dict.fromkeys(panel.future.names, task.gap + task.horizon)

    def _work(self, params: Any, rows: np.ndarray) -> np.ndarray:
        """Roughly the seconds that one core takes to fit series of these lengths."""
        raise NotImplementedError

    def _encoders(self) -> list[str]:
        return []

    def _check(self, model: Mapping[str, Any]) -> None:
        """Refuse a setting that would do nothing, and a wrong choice or end of a range."""
        for key in sorted(model.keys() - _KEYS):
            moved = f"Use model.params.{key}." if key in self.params.model_fields else "Remove it."
            raise LagwiseError(f"model.{key} does not apply to model={model['family']}. {moved}")
        space = Space.parse(model)
        samples = [space.fill({})] + [
            space.fill({key: value})
            for key, one in space.dimensions.items()
            for value in (one.values if isinstance(one, Choices) else (one.low, one.high))
        ]
        for sample in samples:
            self._check_params(sample)
            encoders = sample.get("encoders", AUTO)
            named = () if encoders == AUTO else tuple(encoders)
            calendar(self.panel.clock, 2, named, sample.get("holidays"))

    def _check_params(self, sample: Mapping[str, Any]) -> None:
        try:
            self.params(**sample.get("params", {}))
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                known = self.params.model_fields
                raise LagwiseError(
                    f"model.params.{name} is not a parameter of model={sample['family']}."
                    f"{suggest(name, known)} It has {', '.join(known)}."
                ) from None
            reason = fault["msg"].replace("Input should", "it should")
            raise LagwiseError(f"model.params.{name}={fault['input']!r}: {reason}.") from None


class ArimaSpace(LocalSpace):
    params = ArimaParams
    rows = 1000

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        """Without a season for them, seasonal bounds would only multiply equal candidates."""
        if not 1 < self.panel.season <= LONGEST_ARIMA_SEASON:
            unused = {"max_P": 0, "max_D": 0, "max_Q": 0}
            values = {**values, "params": {**values.get("params", {}), **unused}}
        return super().repair(values)

    def _work(self, params: ArimaParams, rows: np.ndarray) -> np.ndarray:
        orders = params.max_p + params.max_q + params.max_P + params.max_Q
        width = self.panel.season * max(params.max_P, params.max_Q)
        return 0.02 + orders**2 * (0.0025 + 3.5e-8 * rows * (20 + width))


class HybridSpace(LocalSpace):
    params = HybridParams
    rows = 3000

    def _encoders(self) -> list[str]:
        return self.calendar_fields()

    def _work(self, params: HybridParams, rows: np.ndarray) -> np.ndarray:
        trees = params.n_estimators * min(params.max_depth, 12)
        return 0.08 + 2e-4 * rows + trees * (3e-5 + 3e-8 * rows)


class NetSpace(LocalSpace):
    params = NetParams
    rows = 3000

    def _work(self, params: NetParams, rows: np.ndarray) -> np.ndarray:
        rows, outputs = rows.clip(max=NET_ROWS), self.task.gap + self.task.horizon
        batches = np.ceil(rows / params.batch_size) * 1.5e-4 * (1 + 0.5 * params.hidden_layers)
        return 0.01 + params.epochs * (1e-3 + batches + 2e-8 * rows * outputs)
