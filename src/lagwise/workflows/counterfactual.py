"""The last step of a run with an intervention: what would have happened without it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.observer import Observer
from lagwise.core.outcome import Outcome
from lagwise.core.panel import Panel
from lagwise.core.words import DAY
from lagwise.data.table import listing
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.effects import effect_table, effects
from lagwise.evaluation.placebos import (
    forecast_paths,
    intervention_at,
    observed_after,
    usual_history,
)
from lagwise.search import Workers
from lagwise.workflows.running import Stage, assign

_YEAR = 365 * DAY


def with_effect(outcome: Outcome, job: Backtest, workers: Workers, observer: Observer) -> Outcome:
    assign(job, workers)
    fit_all = Stage("Forecasting from placebo dates", workers, observer, len(job.parts)).fit
    summary = outcome.summary
    table = effect_table(job.panel, forecast_paths(job, summary.winner.settings, fit_all))
    first, *others = effects(table)
    warnings = [*_gaps(job.panel, job.task.horizon, table), *_reach(job), *summary.warnings]
    update = {"effect": first, "other_effects": others, "warnings": warnings}
    return replace(outcome, summary=summary.model_copy(update=update), counterfactual=table)


def _gaps(panel: Panel, horizon: int, table: pd.DataFrame) -> list[str]:
    steps, warnings = table[(table["span"] == "step") & table["id"].notna()], []
    if missing := int(steps["observed"].isna().sum()):
        warnings.append(
            f"{missing:,} of {len(steps):,} values after the intervention are missing, and count "
            "on neither side of the effect. If a missing row means zero, add it to the data."
        )
    for key, names in (("id", panel.ids), ("target", panel.targets.names)):
        compared = set(steps[key].unique())
        if absent := [name for name in names if name not in compared]:
            warnings.append(
                f"Left out of the effect, for lack of values on one side of the intervention: "
                f"{listing(absent)}."
            )
    at = intervention_at(panel)
    seen = observed_after(panel)[:, :horizon]
    blank = np.isnan(panel.future.values[:, at : at + horizon][seen]).any(axis=0)
    if names := tuple(np.array(panel.future.names)[blank].tolist()):
        warnings.append(
            f"The expected values were made with gaps in {listing(names)} after the intervention, "
            "which the interval may not allow for."
        )
    return warnings


def _reach(job: Backtest) -> list[str]:
    panel, horizon, warnings = job.panel, job.task.horizon, []
    seen = observed_after(panel).any(axis=0)
    history, period = usual_history(panel), int(np.flatnonzero(seen)[-1]) + 1
    if horizon < period:
        warnings.append(
            f"The effect covers the first {horizon:,} of the {period:,} steps from the "
            f"intervention on. By default, horizon is at most a quarter of the {history:,} steps "
            "before it; it can be set to a third."
        )
    if panel.clock.step_seconds and history * panel.clock.step_seconds < _YEAR:
        warnings.append(
            "There is under a year of data before the intervention, so a yearly pattern would be "
            "taken for an effect."
        )
    return warnings
