"""A classifier's settings on given data: what `auto` means, and what cannot run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.model import AUTO, ModelConfig
from lagwise.core.splits import Splits
from lagwise.features.inputs import lay_out
from lagwise.features.layout import Layout
from lagwise.models.families import family
from lagwise.models.lag.size import work
from lagwise.models.lag.space import lag_fault

_DAY = 86_400
_LONGEST_WINDOW = 400
_FOR_AMOUNTS = ("likelihood", "transform", "loss", "pooled", "estimator")


def layout_of(config: ModelConfig, panel: Panel) -> Layout:
    """Future lags count from the predicted time, whether or not the steps share a model."""
    return lay_out(config.model_copy(update={"multi_models": "pooled"}), panel)


class ClassSpace:
    def __init__(self, model: Mapping[str, Any], panel: Panel, splits: Splits, task: Task) -> None:
        self._asked, self._panel, self._task = model, panel, task
        self._cutoffs, lengths = splits.holdout_start(panel), splits.steps_before_holdout(panel)
        self._length, self._positions = int(lengths.max()), int(lengths.sum())

    def searched(self) -> dict[str, Any]:
        for key in _FOR_AMOUNTS:
            if self._asked.get(key) not in (None, "none", AUTO):
                raise LagwiseError(f"model.{key} does not apply to a classifier. Leave it unset.")
        return dict(self._asked)

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        """Complete settings for a sample, or why it cannot run."""
        panel, task = self._panel, self._task
        if values.get("output_chunk_length", AUTO) not in (AUTO, task.horizon):
            return "a classifier forecasts the whole horizon at once; unset output_chunk_length"
        defaults = self._defaults()
        values = {k: defaults.get(k, v) if v == AUTO else v for k, v in values.items()}
        values = {k: v for k, v in values.items() if v != AUTO}  # the recipe's own defaults
        values = {k: v for k, v in values.items() if k not in _FOR_AMOUNTS}
        values |= {"output_chunk_length": task.horizon, "output_chunk_shift": task.gap}
        if values.get("multi_models") is False and task.horizon > 1:
            return "a classifier takes model.multi_models=pooled or true"
        layout = layout_of(ModelConfig(**values), panel)
        own_row = all(c.asked in ((), (0,)) for c in layout.channels)
        if panel.clock.has_events and not own_row:
            return "events have no regular steps, so they take no lags; leave model.lags* unset"
        return lag_fault(layout, self._length, _LONGEST_WINDOW) or values

    def cost(self, config: ModelConfig) -> float:
        classes = len(self._panel.classes)
        one = work(config, layout_of(config, self._panel), self._positions, 1)
        return one * (classes if classes > 2 else 1)

    @staticmethod
    def describe(config: ModelConfig) -> str:
        each = config.multi_models is True and config.output_chunk_length > 1
        return f"{family(config.family).title}{' for each step' * each}"

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        """For each future covariate in use, how many positions from the origin on it must cover."""
        future = [] if panel.clock.has_events else layout_of(config, panel).of("future")
        return {channel.name: channel.lags[-1] + 1 for channel in future}

    def _defaults(self) -> dict[str, Any]:
        panel, events = self._panel, self._panel.clock.has_events
        window = min(max(8 * panel.season, 24), _LONGEST_WINDOW, max(1, self._length // 3))
        known = [0] if events else [-2, -1, 0]
        return {
            "lags": None if events else window,
            "lags_past_covariates": 3 if len(panel.past) else None,
            "lags_future_covariates": known if len(panel.future) else None,
            "encoders": self._calendar(),
            "multi_models": "pooled",
        }

    def _calendar(self) -> list[str]:
        """The fields that vary before the holdout, and come round again in that time."""
        if not self._panel.clock.has_dates:
            return []
        positions = np.arange(self._panel.start.min(), self._cutoffs.max())
        times = self._panel.clock.times(positions)
        days = (times[-1] - times[0]).total_seconds() / _DAY
        cycles = {"hour": 1.2, "dayofweek": 8, "month": 440}
        step = (self._panel.clock.step_seconds or 0) / _DAY
        return [
            name
            for name, least in cycles.items()
            if days > least > 2 * step and getattr(times, name).nunique() > 1
        ]
