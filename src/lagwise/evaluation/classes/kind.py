"""How a run treats a target of labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts, Origins, Picks, Task
from lagwise.core.history import History
from lagwise.core.outcome import probability_column
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Splits
from lagwise.evaluation import tables
from lagwise.evaluation.amounts import Amounts
from lagwise.evaluation.classes.baselines import BASELINES
from lagwise.evaluation.classes.splits import MOST_LABELS, between_times, lay_class_splits
from lagwise.evaluation.classes.window import ClassWindow
from lagwise.evaluation.window import EvaluationWindow
from lagwise.uncertainty.quantiles import Final


class Classes(Amounts):
    window = ClassWindow
    fewest_scored = MOST_LABELS

    def splits(self, panel: Panel, settings: Settings, gap: int) -> Splits:
        return lay_class_splits(panel, settings, gap)

    def with_refits(self, splits: Splits, every: int, panel: Panel) -> Splits:
        return between_times(super().with_refits(splits, every, panel), panel)

    def future(
        self, history: History, task: Task, values: Mapping[str, Any], align: str
    ) -> tuple[EvaluationWindow, str | None]:
        """Of an event table, every row that has no label."""
        if not history.panel.clock.has_events:
            return super().future(history, task, values, align)
        series, at = np.nonzero(np.isnan(history.panel.targets.values[..., 0]))
        window = ClassWindow(history, task, Origins(series, at), np.zeros_like(at))
        return window, None if len(at) else "the events to classify"

    def baselines(self, panel: Panel, splits: Splits) -> tuple[str, ...]:
        return tuple(BASELINES)

    def contenders(self, panel: Panel, splits: Splits) -> list[str]:
        return []

    def baseline(self, name: str, window: EvaluationWindow) -> Forecasts:
        point = np.broadcast_to(BASELINES[name](window), window.actual.shape)
        return Forecasts.of_points(point)

    def holdout_table(
        self, window: EvaluationWindow, final: Final, baselines: dict[str, Final]
    ) -> pd.DataFrame:
        return _table(window, final, {"actual": window.actual}, baselines)

    def forecast_table(self, window: EvaluationWindow, final: Final) -> pd.DataFrame:
        return _table(window, final, {}, {}).drop(columns=["origin", "step"])


def _table(
    window: EvaluationWindow, final: Final, before: dict[str, Floats], baselines: dict[str, Final]
) -> pd.DataFrame:
    """Labels as text, and a column for each class's probability."""
    panel, horizon = window.history.panel, window.task.horizon
    rows = np.argsort(window.origins.series, kind="stable").repeat(horizon)
    steps = np.arange(len(rows)) % horizon

    def likeliest(probabilities: Floats) -> Any:
        codes = np.where(np.isnan(probabilities[..., 0]), -1, probabilities.argmax(axis=2))[
            rows, steps
        ]
        return pd.array(panel.classes, dtype="str").take(codes, allow_fill=True)

    columns = {name: likeliest(one) for name, one in (before | {"point": final.point}).items()}
    for code, label in enumerate(panel.classes):
        columns[probability_column(label)] = final.point[rows, steps, code]
    columns |= {name: likeliest(baseline.point) for name, baseline in baselines.items()}
    table = tables.keys(panel, window.task.gap, Picks(window.origins[rows], steps, 0 * steps))
    return table.drop(columns="class").assign(**columns)
