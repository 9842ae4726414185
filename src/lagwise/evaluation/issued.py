"""Forecasts that were really issued, in the holdout's columns, and their actuals as they arrive."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import Forecasts, Origins, Task
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.window import EvaluationWindow

KEYS = ["id", "target", "timestamp"]
_FORECASTS = r"^(point$|q\d|p_)"  # and quantiles, and a classifier's probabilities


@dataclass(frozen=True, eq=False)
class Cells:
    """Where each row of a table of forecasts lies in a panel. Positions may pass its end."""

    series: Ints
    positions: Ints
    targets: Ints

    @classmethod
    def of(cls, rows: pd.DataFrame, panel: Panel, task: Task) -> "Cells":
        grid = panel.clock.times(np.arange(panel.targets.values.shape[1] + task.gap + task.horizon))
        return cls(
            pd.Index(panel.ids).get_indexer(rows["id"]),
            grid.get_indexer(rows["timestamp"]),
            pd.Index(panel.targets.names).get_indexer(rows["target"]),
        )


def log_rows(
    forecast: pd.DataFrame, history: History, task: Task, baselines: Collection[str]
) -> pd.DataFrame:
    """The forecast beside the baselines' forecasts and the scale, from the same origins."""
    window, kind = _window(forecast, history, task), kind_of(history.panel)
    unchanged = np.ones((task.horizon, len(task.levels)))
    finals = {name: window.finished(kind.baseline(name, window), unchanged) for name in baselines}
    zeros = np.zeros(window.actual.shape)
    blank = Forecasts(zeros, np.zeros((*zeros.shape, len(task.levels))))
    rows = kind.holdout_table(window, window.finished(blank, unchanged), finals)
    own = rows[KEYS].merge(forecast.drop(columns=["origin", "step"], errors="ignore"), how="left")
    if "mean" in rows and "mean" not in own:  # as in a run of format 1
        own["mean"] = np.nan
    return rows.assign(**own.drop(columns=KEYS))[own["point"].notna()].reset_index(drop=True)


def with_actuals(rows: pd.DataFrame, panel: Panel, task: Task) -> pd.DataFrame:
    """As in a holdout, a closed or ignored row has none."""
    cells, values = Cells.of(rows, panel, task), panel.targets.values
    at = cells.positions.clip(max=values.shape[1] - 1)
    scored = (cells.positions == at) & ~panel.excluded[cells.series, at]
    actual = np.where(scored, values[cells.series, at, cells.targets], np.nan)
    if not panel.classes:
        return rows.assign(actual=actual)
    codes = np.nan_to_num(actual, nan=-1).astype(int)
    return rows.assign(actual=pd.array(panel.classes, dtype="str").take(codes, allow_fill=True))


def not_yet_logged(rows: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    """Leave out each series whose forecast is the one that it already has from that origin."""
    same_origin = log[log["origin"].isin(rows["origin"].unique())]
    if not len(same_origin):
        return rows
    keys, numbers = [*KEYS, "origin"], rows.select_dtypes(float).filter(regex=_FORECASTS)
    logged = rows[keys].merge(same_origin.drop_duplicates(keys, keep="last"), how="left")
    same = np.isclose(numbers, logged[numbers.columns], rtol=1e-5, atol=0).all(axis=1)
    return rows[rows["id"].isin(rows["id"][~same])]


def _window(forecast: pd.DataFrame, history: History, task: Task) -> EvaluationWindow:
    cells = Cells.of(forecast, history.panel, task)
    first = pd.Series(cells.positions).groupby(cells.series).min()
    origins = Origins(first.index.to_numpy(int), first.to_numpy(int) - task.gap)
    return kind_of(history.panel).window(history, task, origins, np.zeros_like(origins.at))
