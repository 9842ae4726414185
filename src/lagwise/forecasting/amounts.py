"""How a run treats a target of amounts. Another kind of target overrides what differs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.folds import Plan
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.forecasting import tables
from lagwise.forecasting.baselines import BASELINES, baseline
from lagwise.forecasting.forecaster import Forecasts, Origins, Task
from lagwise.forecasting.future import coverage
from lagwise.forecasting.history import History
from lagwise.forecasting.plan import lay_plan, with_refits
from lagwise.forecasting.scoring import Exam, Final


class Amounts:
    exam: type[Exam] = Exam
    baselines: tuple[str, ...] = BASELINES
    fewest_scored = 2400  # values that even a cheap round scores, if its fold has them

    def plan(self, panel: Panel, settings: Settings, lead: int) -> Plan:
        return lay_plan(panel, settings, lead)

    def with_refits(self, plan: Plan, every: int, panel: Panel) -> Plan:
        return with_refits(plan, every)

    def future(
        self, history: History, task: Task, values: Mapping[str, Any]
    ) -> tuple[Exam, str | None]:
        """Each series from its own end. One whose future covariates end too soon is left out, and
        the sentence says which dates are needed."""
        origins = Origins(np.arange(len(history.panel.ids)), history.panel.end)
        exam = self.exam(history, task, origins, np.zeros_like(origins.at))
        covered, lacks = coverage(exam, values)
        return exam[covered], lacks

    def baseline(self, name: str, exam: Exam) -> Forecasts:
        return baseline(name, exam)

    def holdout_table(self, exam: Exam, final: Final, rivals: dict[str, Final]) -> pd.DataFrame:
        extra = {"scale": exam.scale} | {name: rival.point for name, rival in rivals.items()}
        return tables.long_table(exam, final, {"actual": exam.actual}, extra)

    def forecast_table(self, exam: Exam, final: Final) -> pd.DataFrame:
        return tables.forecast_table(exam, final)
