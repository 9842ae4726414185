"""Finds the forecast that `explain.*` names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.forecasts import Origins
from lagwise.core.outcome import Outcome, probability_column
from lagwise.core.settings import ExplainSettings
from lagwise.core.splits import Fold
from lagwise.core.typed_time import compare_times
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.future import coming_origins
from lagwise.evaluation.window import EvaluationWindow


@dataclass(frozen=True)
class Spot:
    window: EvaluationWindow  # of that one origin
    cell: int  # a flat index into its forecasts
    fold: Fold | None  # the holdout's fit that made it, or None for the final one
    level: int | None  # which quantile, if not the point
    value: float


def locate(outcome: Outcome, job: Backtest, which: ExplainSettings) -> Spot:
    """By default, the first step of the next forecast."""
    panel, splits = outcome.panel, outcome.splits
    series = _index("id", which.id, panel.ids)
    target = _index("target", which.target, panel.targets.names)
    level = _level(which.quantile, job.task.levels)
    future, held = (
        table[(table["id"] == panel.ids[series]) & (table["target"] == panel.targets.names[target])]
        for table in (outcome.forecast, outcome.holdout)
    )
    rows = pd.concat([future.assign(future=True), held[::-1].assign(future=False)])
    if which.event is not None:
        rows = _of_event(rows, which.event)
    row = rows[_matching(rows["timestamp"], which.at)].iloc[0]
    at, fold = coming_origins(panel, job.task, splits.align).at[series], None
    if panel.clock.has_events:
        step, at = 0, row["event"] - 1
    elif row["future"]:
        step = int((future["timestamp"] < row["timestamp"]).sum())
    else:
        step = int(row["step"]) - splits.gap - 1
        at = panel.clock.times(np.arange(panel.end.max())).get_loc(row["origin"]) + 1
    if not row["future"]:
        offset = at - splits.anchors(panel)[series]
        fold = next(fold for fold in splits.holdout if offset in fold.origins)
    origins = Origins(np.array([series]), np.array([at]))
    window = job.kind.window(job.history, job.task, origins, np.zeros(1, int))
    if classes := panel.classes:
        label = which.label or (classes[1] if len(classes) == 2 else row["point"])
        # Settings spell a bare true as True.
        label = next((own for own in classes if own.casefold() == label.casefold()), label)
        cell = step * len(classes) + _index("label", label, classes)
        return Spot(window, cell, fold, None, float(row[probability_column(label)]))
    value = row["point" if level is None else f"q{which.quantile}"]
    return Spot(window, step * len(panel.targets) + target, fold, level, float(value))


def _of_event(rows: pd.DataFrame, event: int) -> pd.DataFrame:
    if event not in set(rows.get("event", ())):
        raise LagwiseError(
            f"explain.event={event} is not in the event column of forecast.csv or holdout.parquet."
        )
    return rows[rows["event"] == event]


def _index(key: str, asked: str | None, known: tuple[str, ...]) -> int:
    if asked is None:
        return 0
    if asked not in known:
        raise LagwiseError(f"explain.{key}={asked} is not in this run.{suggest(asked, known)}")
    return known.index(asked)


def _level(asked: float | None, levels: tuple[float, ...]) -> int | None:
    if asked is not None and asked not in levels:
        raise LagwiseError(f"explain.quantile={asked} is not among this run's: {list(levels)}.")
    return None if asked is None else levels.index(asked)


def _matching(times: pd.Series, asked: str | None) -> np.ndarray:
    if times.empty:
        raise LagwiseError("This run has no forecast of that series. Choose another explain.id.")
    if asked is None:
        return np.ones(len(times), dtype=bool)
    found = compare_times(pd.Index(times), asked, "explain.at") == 0
    if not found.any():
        raise LagwiseError(
            f"explain.at={asked} is not a time that was forecast. The forecasts to explain "
            f"run from {times.min()} to {times.max()}."
        )
    return np.asarray(found)
