"""A search's trials as one table."""

import json
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any

from lagwise.core.space import Choices, Space, dotted, value_at
from lagwise.core.trial import Trial
from lagwise.search.run import SearchResult

if TYPE_CHECKING:
    import pandas as pd


def trials_table(result: SearchResult, space: Space, metric: str, n_folds: int) -> "pd.DataFrame":
    """Best first, with the columns that `Outcome.trials` lists.

    Scores are the metric as users read it, from the last round that each trial ran in. A searched
    column holds numbers if all its values are numbers, and otherwise text (JSON for non-text).
    """
    import pandas as pd

    from lagwise.core.metrics import METRICS

    measured = {name for t in result.trials for s in t.scores.values() for name in s.metrics}
    metrics = [name for name in dict.fromkeys([*METRICS, metric]) if name in measured]
    table = pd.DataFrame([_row(trial, metric, metrics, n_folds) for trial in result.trials])
    table["error"] = table["error"].astype("string")
    for key in space.dimensions:
        values = [value_at(trial.candidate.values, key) for trial in result.trials]
        if all(type(value) in (int, float) for value in values if value is not None):
            table[dotted(key)] = pd.to_numeric(pd.Series(values))
        else:
            table[dotted(key)] = [v if isinstance(v, str) else json.dumps(v) for v in values]
    return table


def describe_space(space: Space) -> dict[str, dict[str, Any]]:
    """Each searched column of the table: {low, high, log} or {choices}."""
    return {
        dotted(key): {"choices": list(dimension.values)}
        if isinstance(dimension, Choices)
        else {"low": dimension.low, "high": dimension.high, "log": dimension.log}
        for key, dimension in space.dimensions.items()
    }


def _row(trial: Trial, metric: str, metrics: list[str], n_folds: int) -> dict[str, Any]:
    nan = float("nan")
    by_fold = _by_fold(trial, metric)
    means = {name: fmean(_by_fold(trial, name).values() or [nan]) for name in metrics}
    return {
        "trial": trial.candidate.id,
        "status": trial.status,
        "score": means.get(metric, nan),
        "std": stdev(by_fold.values()) if len(by_fold) > 1 else nan,
        "folds": len(by_fold),
        "seconds": trial.seconds,
        "error": trial.error,
        "round": trial.round,
        "fidelity": trial.fidelity if trial.round else nan,
        **means,
        **{f"fold_{fold + 1}": by_fold.get(fold, nan) for fold in range(n_folds)},
    }


def _by_fold(trial: Trial, metric: str) -> dict[int, float]:
    return {fold: s.metrics[metric] for fold, s in trial.scores.items() if metric in s.metrics}
