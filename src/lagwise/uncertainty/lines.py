"""A table of forecasts as arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.uncertainty.bounds import limits


@dataclass(frozen=True, eq=False)
class Lines:
    """Each line is the forecast of one series and target from one origin: (line, step, ...)."""

    series: Ints
    targets: Ints
    at: Ints
    mean: Floats
    quantiles: Floats
    actual: Floats
    rows: Ints  # of the table; -1 past the end of a calendar horizon, where the line is zero

    @classmethod
    def of(cls, table: pd.DataFrame, panel: Panel, task: Task) -> "Lines":
        """`table` has the holdout's or the forecast's columns, and every step of each line.

        A line is left out if the panel no longer has its series or its origin.
        """
        times = panel.clock.times(np.arange(panel.end.max()))
        keys = (
            pd.Index(panel.ids).get_indexer(table["id"]),
            pd.Index(panel.targets.names).get_indexer(table["target"]),
            times.get_indexer(table["origin"]) + 1,
        )
        rows = np.lexsort((table["step"], *reversed(keys)))
        listed = rows[(keys[0][rows] >= 0) & (keys[2][rows] > 0)]
        steps = table["step"].to_numpy(int)[listed] - task.gap - 1
        rows = np.full(((steps == 0).sum(), task.horizon), -1)
        rows[(steps == 0).cumsum() - 1, steps] = listed
        series, targets, at = (key[rows[:, 0]] for key in keys)
        mean = table["mean" if "mean" in table else "point"].to_numpy(float)
        quantiles = table[[f"q{level}" for level in task.levels]].to_numpy(float)
        actual = table["actual"].to_numpy(float) if "actual" in table else mean * np.nan
        mean, quantiles, actual = mean[rows], quantiles[rows], actual[rows]
        mean[rows < 0], quantiles[rows < 0], actual[rows < 0] = 0, 0, np.nan
        return cls(series, targets, at, mean, quantiles, actual, rows)

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, index: Any) -> "Lines":
        return replace(self, **{name: array[index] for name, array in vars(self).items()})

    def columns(self, panel: Panel) -> Ints:
        """Each line's place among all pairs of a series and a target."""
        return self.series * len(panel.targets) + self.targets

    def where_scored(self) -> "Lines":
        """With 0 wherever there is no actual, so that sums of both cover the same values."""
        seen = np.isfinite(self.actual)
        quantiles, actual = self.quantiles * seen[..., None], np.nan_to_num(self.actual)
        return replace(self, mean=self.mean * seen, quantiles=quantiles, actual=actual)

    def limits(self, history: History, task: Task) -> tuple[Floats, Floats]:
        """The lowest and the highest value allowed, by line and step."""
        low, high = (
            np.broadcast_to(one[np.arange(len(self)), :, self.targets], self.mean.shape)
            for one in limits(history, Origins(self.series, self.at), task)
        )
        return np.where(self.rows < 0, 0, low), np.where(self.rows < 0, 0, high)
