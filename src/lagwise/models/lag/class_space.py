"""A classifier's settings on given data: what `auto` means, and what cannot run."""

from collections.abc import Mapping
from typing import Any

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.model import AUTO, ModelConfig
from lagwise.features.inputs import lay_out
from lagwise.models.families import family
from lagwise.models.lag.space import LagSpace, lag_fault

_LONGEST_WINDOW = 400
_FOR_AMOUNTS = ("likelihood", "transform", "loss", "pooled", "estimator")


class ClassSpace(LagSpace):
    """Its chunk is the whole horizon, so it never reads its own guesses as labels."""

    def searched(self) -> dict[str, Any]:
        for key in _FOR_AMOUNTS:
            if self.asked.get(key) not in (None, "none", AUTO):
                raise LagwiseError(f"model.{key} does not apply to a classifier. Leave it unset.")
        return dict(self.asked)

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        if values.get("output_chunk_length", AUTO) not in (AUTO, self.task.horizon):
            return "a classifier forecasts the whole horizon at once; unset output_chunk_length"
        defaults = self._defaults()
        values = {k: defaults.get(k, v) if v == AUTO else v for k, v in values.items()}
        values = {k: v for k, v in values.items() if v != AUTO and k not in _FOR_AMOUNTS}
        values |= {"output_chunk_length": self.task.horizon, "output_chunk_shift": self.task.gap}
        if values.get("multi_models") is False and self.task.horizon > 1:
            return "a classifier takes model.multi_models=pooled or true"
        layout = lay_out(ModelConfig(**values), self.panel)
        if self.panel.clock.has_events and any(c.asked not in ((), (0,)) for c in layout.channels):
            return "events have no regular steps, so they take no lags; leave model.lags* unset"
        return lag_fault(layout, self.length, _LONGEST_WINDOW) or values

    def cost(self, config: ModelConfig) -> float:
        classes = len(self.panel.classes)
        return super().cost(config) * (classes if classes > 2 else 1)

    @staticmethod
    def describe(config: ModelConfig) -> str:
        each = config.multi_models is True and config.output_chunk_length > 1
        return f"{family(config.family).title}{' for each step' * each}"

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        return {} if panel.clock.has_events else LagSpace.ahead(config, panel, task)

    def _defaults(self) -> dict[str, Any]:
        panel, events = self.panel, self.panel.clock.has_events
        window = min(max(8 * panel.season, 24), _LONGEST_WINDOW, max(1, self.length // 3))
        known = [0] if events else [-2, -1, 0]
        return {
            "lags": None if events else window,
            "lags_past_covariates": 3 if len(panel.past) else None,
            "lags_future_covariates": known if len(panel.future) else None,
            "encoders": self.calendar_fields(),
            "multi_models": "pooled",
        }
