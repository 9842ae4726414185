"""Reconciles a run's means with forecasts of its aggregates, where backtests showed that it helps.

Only `mean` moves. `point` and the quantiles stay the model's own, as its explanations have them.
"""

import pandas as pd

from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.core.outcome import Outcome
from lagwise.uncertainty.lines import Lines


def reconciled(table: pd.DataFrame, outcome: Outcome, history: History, task: Task) -> pd.DataFrame:
    """A table of forecasts made from `history`, with its means reconciled as the run's own were."""
    weight = float(outcome.levels["weight"].iloc[0]) if len(outcome.levels) else 0.0
    return with_weight(table, weight, outcome, history, task)


def with_weight(
    table: pd.DataFrame, weight: float, outcome: Outcome, history: History, task: Task
) -> pd.DataFrame:
    """`weight` is that of the aggregates' own forecasts. At 0 the series are simply summed."""
    if not weight:
        return table
    # SciPy's sparse algebra is slow to import, and most runs have no groups.
    from lagwise.core.hierarchy import Hierarchy
    from lagwise.evaluation.reconciliation import reconciled_means

    lines = Lines.of(table, history.panel, task)
    groups = Hierarchy.of(history.panel, outcome.settings.totals.by)
    mean = table["mean"].to_numpy(float, copy=True)
    [moved] = reconciled_means(lines, groups.matrix, history, task, [weight])
    mean[lines.rows[lines.rows >= 0]] = moved[lines.rows >= 0]
    return table.assign(mean=mean)
