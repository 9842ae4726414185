"""How a run treats a target of amounts. Another kind of target overrides what differs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.forecasts import Forecasts, Task
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Splits
from lagwise.evaluation import tables
from lagwise.evaluation.baselines import BENCHMARK, FAMILY_OF, baseline, baseline_names
from lagwise.evaluation.future import coming_origins, coverage
from lagwise.evaluation.splits import lay_splits, with_refits
from lagwise.evaluation.window import EvaluationWindow
from lagwise.uncertainty.quantiles import Final


class Amounts:
    window: type[EvaluationWindow] = EvaluationWindow
    fewest_scored = 2400  # values that even a cheap round scores, if its fold has them

    def splits(self, panel: Panel, settings: Settings, gap: int) -> Splits:
        return lay_splits(panel, settings, gap)

    def with_refits(self, splits: Splits, every: int, panel: Panel) -> Splits:
        return with_refits(splits, every)

    def future(
        self, history: History, task: Task, values: Mapping[str, Any], align: str
    ) -> tuple[EvaluationWindow, str | None]:
        """The real forecast's window. A series whose future covariates end too soon is left out,
        and the sentence says which dates are needed."""
        origins = coming_origins(history.panel, task, align)
        window = self.window(history, task, origins, np.zeros_like(origins.at))
        covered, lacks = coverage(window, values)
        return window[covered], lacks

    def baselines(self, panel: Panel, splits: Splits) -> tuple[str, ...]:
        return baseline_names(panel, splits.holdout_start(panel))

    def contenders(self, panel: Panel, splits: Splits) -> list[str]:
        """The families beside the searched one that may have a share in the winner."""
        names = [FAMILY_OF.get(n, n) for n in self.baselines(panel, splits) if n != BENCHMARK]
        return ["smoothing", *names, *["tsb"] * ("zero" in names)]

    def baseline(self, name: str, window: EvaluationWindow) -> Forecasts:
        return baseline(name, window)

    def holdout_table(
        self, window: EvaluationWindow, final: Final, baselines: dict[str, Final]
    ) -> pd.DataFrame:
        extra = {"scale": window.scale} | {
            name: baseline.point for name, baseline in baselines.items()
        }
        return tables.long_table(window, final, {"actual": window.actual}, extra)

    def forecast_table(self, window: EvaluationWindow, final: Final) -> pd.DataFrame:
        return tables.forecast_table(window, final)
