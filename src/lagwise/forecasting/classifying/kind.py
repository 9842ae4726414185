"""How a run treats a target of labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.folds import Plan
from lagwise.core.outcome import probability_column
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.forecasting import tables
from lagwise.forecasting.amounts import Amounts
from lagwise.forecasting.classifying.baselines import BASELINES
from lagwise.forecasting.classifying.exam import ClassExam
from lagwise.forecasting.classifying.folds import MOST_LABELS, between_times, lay_class_plan
from lagwise.forecasting.forecaster import Forecasts, Origins, Picks, Task
from lagwise.forecasting.history import History
from lagwise.forecasting.scoring import Exam, Final


class Classes(Amounts):
    exam = ClassExam
    baselines = tuple(BASELINES)
    fewest_scored = MOST_LABELS

    def plan(self, panel: Panel, settings: Settings, lead: int) -> Plan:
        return lay_class_plan(panel, settings, lead)

    def with_refits(self, plan: Plan, every: int, panel: Panel) -> Plan:
        return between_times(super().with_refits(plan, every, panel), panel)

    def future(
        self, history: History, task: Task, values: Mapping[str, Any]
    ) -> tuple[Exam, str | None]:
        """Of an event table, every row that has no label."""
        if not history.panel.clock.has_events:
            return super().future(history, task, values)
        series, at = np.nonzero(np.isnan(history.panel.targets.values[..., 0]))
        exam = ClassExam(history, task, Origins(series, at), np.zeros_like(at))
        return exam, None if len(at) else "the events to classify"

    def baseline(self, name: str, exam: Exam) -> Forecasts:
        point = np.broadcast_to(BASELINES[name](exam), exam.actual.shape)
        return Forecasts(point, np.empty((*point.shape, 0)))

    def holdout_table(self, exam: Exam, final: Final, rivals: dict[str, Final]) -> pd.DataFrame:
        return _table(exam, final, {"actual": exam.actual}, rivals)

    def forecast_table(self, exam: Exam, final: Final) -> pd.DataFrame:
        return _table(exam, final, {}, {}).drop(columns=["origin", "step"])


def _table(
    exam: Exam, final: Final, before: dict[str, Floats], rivals: dict[str, Final]
) -> pd.DataFrame:
    """Labels as text, and a column for each class's probability."""
    panel, horizon = exam.history.panel, exam.task.horizon
    rows = np.argsort(exam.origins.series, kind="stable").repeat(horizon)
    steps = np.arange(len(rows)) % horizon

    def likeliest(chances: Floats) -> Any:
        codes = np.where(np.isnan(chances[..., 0]), -1, chances.argmax(axis=2))[rows, steps]
        return pd.array(panel.classes, dtype="str").take(codes, allow_fill=True)

    columns = {name: likeliest(one) for name, one in (before | {"point": final.point}).items()}
    for code, label in enumerate(panel.classes):
        columns[probability_column(label)] = final.point[rows, steps, code]
    columns |= {name: likeliest(rival.point) for name, rival in rivals.items()}
    table = tables.keys(panel, exam.task.lead, Picks(exam.origins[rows], steps, 0 * steps))
    return table.drop(columns="class").assign(**columns)
