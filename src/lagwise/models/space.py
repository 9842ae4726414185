"""A family's settings on given data: what `auto` means, what cannot run, and the work of a fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.forecasts import Task
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.core.splits import Splits
from lagwise.core.words import DAY


class FamilySpace(ABC):
    """Defaults follow from the data before the holdout, and from nothing later."""

    def __init__(self, model: Mapping[str, Any], panel: Panel, splits: Splits, task: Task) -> None:
        self.asked, self.panel, self.splits, self.task = model, panel, splits, task
        self.lengths = splits.steps_before_holdout(panel)
        self.length = int(self.lengths.max())

    def searched(self) -> dict[str, Any]:
        """The settings, with each `auto` that is searched replaced by its choices."""
        return dict(self.asked)

    @abstractmethod
    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        """Complete, safe settings for a sample, or why it cannot run."""

    @abstractmethod
    def cost(self, config: ModelConfig) -> float:
        """Roughly the seconds that one fit takes on one core. Counted, never timed."""

    @staticmethod
    @abstractmethod
    def describe(config: ModelConfig) -> str: ...

    @staticmethod
    @abstractmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        """For each future covariate in use, how many positions from the origin on it must cover."""

    def calendar_fields(self) -> list[str]:
        """Those that vary from step to step, and that come round again in the data."""
        if not self.panel.clock.has_dates or self.length < 2:
            return []
        first = int(self.panel.start[self.lengths.argmax()])
        times = pd.DatetimeIndex(self.panel.clock.times(first + np.arange(self.length)))
        step = (times[-1] - times[0]).total_seconds() / DAY / (self.length - 1)
        # Each with the step that is too long for it, and its cycle, in days.
        fields = {
            "hour": (1, 1),
            "dayofweek": (2, 7),
            "dayofyear" if step < 20 else "month": (200, 365),
        }
        return [
            name
            for name, (too_long, cycle) in fields.items()
            if step < too_long
            and self.length * step > 1.2 * cycle
            and getattr(times, name).nunique() > 1
        ]
