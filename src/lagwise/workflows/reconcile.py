"""Reconciles a run's means with forecasts of its aggregates, where backtests showed that it helps.

Only `mean` moves. `point` and the quantiles stay the model's own, as its explanations have them.
"""

import pandas as pd

from lagwise.core.forecasts import Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.history import History
from lagwise.core.outcome import Outcome
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.reconciliation import corrected, corrections


def reconciled(table: pd.DataFrame, outcome: Outcome, history: History, task: Task) -> pd.DataFrame:
    """A table of forecasts made from `history`, with its means reconciled as the run's own were."""
    strength = float(outcome.levels["strength"].iloc[0]) if len(outcome.levels) else 0.0
    return with_strength(table, strength, outcome, history, task)


def with_strength(
    table: pd.DataFrame, strength: float, outcome: Outcome, history: History, task: Task
) -> pd.DataFrame:
    """`strength` is the share of the full correction, from 0 to 1."""
    if not strength:
        return table
    lines = Lines.of(table, history.panel, task)
    groups = Hierarchy.of(history.panel, outcome.settings.totals.by)
    mean = table["mean"].to_numpy(float, copy=True)
    mean[lines.rows] = corrected(lines, strength * corrections(lines, groups.matrix, history, task))
    return table.assign(mean=mean)
