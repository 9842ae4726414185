"""Forecasting tasks in a folder (tasks.json beside Parquet files), their holdouts and scores.

The peers' environment imports this too, so it needs only pandas.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SERIES = ["id", "target"]
KEY = [*SERIES, "timestamp"]


@dataclass(frozen=True)
class Task:
    """An entry of tasks.json. Its holdout is `num_windows` back-to-back horizons."""

    folder: Path
    name: str
    file: str
    freq: str
    targets: list[str]
    known_covariates: list[str]
    past_covariates: list[str]
    static_columns: list[str]
    horizon: int
    num_windows: int
    window_step_size: int
    seasonality: int
    min_context_length: int
    cutoffs: list[str] | None  # None counts the windows back from the end of each series
    quantile_levels: list[float]

    @property
    def covariates(self) -> list[str]:
        return [*self.known_covariates, *self.past_covariates, *self.static_columns]

    @property
    def quantiles(self) -> list[str]:
        return [f"q{level}" for level in self.quantile_levels]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The task's columns, up to the end of the holdout."""
        columns = ["id", "timestamp", *self.targets, *self.covariates]
        table = pd.read_parquet(self.folder / self.file, columns=columns)
        table = table.astype({"id": str, "timestamp": "datetime64[ns]"})
        if self.cutoffs:
            end = pd.date_range(self.cutoffs[-1], periods=self.horizon + 1, freq=self.freq)[-1]
            table = table[table["timestamp"] <= end]
        return table.sort_values(["id", "timestamp"], ignore_index=True)

    @cached_property
    def long(self) -> pd.DataFrame:
        """A row for each value `y`, with its holdout `window`: negative before the holdout."""
        if self.cutoffs:
            window = pd.to_datetime(self.cutoffs).searchsorted(self.table["timestamp"]) - 1
        else:
            after = self.table.groupby("id").cumcount(ascending=False)
            window = self.num_windows - 1 - after // self.horizon
        rows = self.table.drop(columns=self.targets).assign(window=window)
        parts = [rows.assign(target=t, y=self.table[t].astype(float)) for t in self.targets]
        long = pd.concat(parts, ignore_index=True)
        return long.assign(item=long.groupby(SERIES, sort=False).ngroup())

    def windows(
        self, long: pd.DataFrame | None = None
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each window's history and horizon, for the series that have enough of both."""
        long = self.long if long is None else long
        for window in range(self.num_windows):
            before, within = long["window"] < window, long["window"] == window
            usable = (before.groupby(long["item"]).transform("sum") >= self.min_context_length) & (
                within.groupby(long["item"]).transform("sum") == self.horizon
            )
            yield long[usable & before], long[usable & within]

    def score(self, forecasts: pd.DataFrame) -> dict[str, float]:
        """MASE and scaled quantile loss, as the mean over windows and targets.

        `forecasts` has the columns id, target, timestamp, point and one for each quantile.
        """
        forecasts = forecasts.astype({"id": str, "target": str, "timestamp": "datetime64[ns]"})
        forecasts = forecasts[[*KEY, "point", *self.quantiles]]
        means = [self._score_window(*window, forecasts) for window in self.windows()]
        return pd.concat(means).mean().to_dict()

    def _score_window(
        self, history: pd.DataFrame, ahead: pd.DataFrame, forecasts: pd.DataFrame
    ) -> pd.DataFrame:
        rows = ahead[[*KEY, "item", "y"]].merge(forecasts, how="left", on=KEY, validate="1:1")
        if not np.isfinite(rows[["point", *self.quantiles]].to_numpy(float)).all():
            raise ValueError("some holdout forecasts are missing or not finite")
        changes = history.groupby("item")["y"].diff(self.seasonality).abs()
        scale = rows["item"].map(changes.groupby(history["item"]).mean())
        over = rows[self.quantiles].sub(rows["y"], axis=0)
        pinball = over * ((over > 0) - np.array(self.quantile_levels))
        losses = {"SQL": 2 * pinball.mean(axis=1), "MASE": (rows["point"] - rows["y"]).abs()}
        return (
            pd.DataFrame(losses).div(scale.where(scale > 0), axis=0).groupby(rows["target"]).mean()
        )

    def settings(self, folder: Path) -> dict[str, Any]:
        """The problem as Lagwise is told it. Its data is written into `folder`."""
        self.table.to_parquet(path := folder / "data.parquet")
        return {
            "data.path": str(path),
            "data.id": "id",
            "data.time": "timestamp",
            "data.target": self.targets,
            "data.future_covariates": self.known_covariates,
            "data.past_covariates": self.past_covariates,
            "data.static_covariates": self.static_columns,
            "horizon": self.horizon,
            "quantiles": self.quantile_levels,
            "holdout.origins": self.num_windows,
            "backtest.align": "calendar" if self.cutoffs else "end",
        }


def load_tasks(folder: Path, names: Sequence[str] = ()) -> list[Task]:
    """The named tasks, or all of them."""
    entries = json.loads((folder / "tasks.json").read_text(encoding="utf-8"))
    known = {entry["name"]: entry | {"folder": folder.absolute()} for entry in entries}
    if unknown := set(names) - set(known):
        raise SystemExit(f"No task is named {min(unknown)}. Choose from {', '.join(known)}.")
    tasks = [Task(**{f.name: known[name][f.name] for f in fields(Task)}) for name in names or known]
    for task in tasks:
        if task.num_windows > 1 and task.window_step_size != task.horizon:
            raise SystemExit(f"{task.name}: window_step_size must equal the horizon.")
    return tasks


def add_task_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="holds tasks.json and its Parquet files")
    parser.add_argument("--tasks", nargs="+", default=[], help="by default all")
