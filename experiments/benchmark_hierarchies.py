"""The mean holdout error over a hierarchy's levels, beside MinT on AutoETS.

python experiments/benchmark_hierarchies.py FOLDER --python PEERS_PYTHON [--tasks A B]
python experiments/benchmark_hierarchies.py --cost 1000

The levels are the total, each static column, each pair of them that is a further grouping, and the
series. Without --python, only Lagwise is run. --cost instead compares the CPU time of a default run
on so many simulated series with and without totals.
"""

import argparse
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from measuring import (
    Result,
    Results,
    benchmark_parser,
    conclude,
    finished,
    measure,
    measure_run,
    outcome,
)
from synthetic import ROLES, sales
from tasks import Task, load_tasks

METRICS = ("MASE", "RMSSE")
TOTALS = {"totals.by": ["total", "region", "kind", ["region", "kind"]], "totals.over": "week"}
REGIONS, KINDS, MOST_COST = 20, 5, 0.2


def groupings(task: Task) -> list[list[str]]:
    """Those between the total and the series. A nested pair is just its finer column."""
    series, names = task.table.drop_duplicates("id"), task.static_columns

    def count(*columns: str) -> int:
        return series.groupby(list(columns)).ngroups

    pairs = [[a, b] for a, b in combinations(names, 2) if count(a, b) > max(count(a), count(b))]
    return [one for one in [*([name] for name in names), *pairs] if count(*one) < len(series)]


def scores(task: Task, forecasts: pd.DataFrame) -> Result:
    """Of the series' means added up: the mean over groups, then over windows and levels."""
    forecasts = forecasts.astype({"id": str, "timestamp": "datetime64[ns]"})
    found = []
    for history, ahead in task.windows():
        rows = ahead.dropna(subset="y").merge(forecasts[["id", "timestamp", "mean"]], how="left")
        if rows["mean"].isna().any():
            return {"status": "raised", "error": "some holdout forecasts are missing"}
        rows = rows.assign(y=rows["mean"] - rows["y"])
        changes = history.assign(y=history.groupby("id")["y"].diff(task.seasonality))
        for names in [["target"], *groupings(task), ["id"]]:
            error, scale = (_summed(table, names) for table in (rows, changes))
            mase = error.abs().mean(axis=1) / scale.abs().mean(axis=1)
            rmsse = ((error**2).mean(axis=1) / (scale**2).mean(axis=1)) ** 0.5
            found.append({"MASE": mase.mean(), "RMSSE": rmsse.mean()})
    return pd.DataFrame(found).mean().to_dict()


def _summed(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return table.groupby([*names, "timestamp"])["y"].sum(min_count=1).unstack()


def run_lagwise(task: Task, extra: dict[str, Any], cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        by = {"totals.by": ["total", *groupings(task)]}
        return measure_run(
            task.settings(Path(folder)) | by | extra,
            cap,
            lambda run: scores(task, pd.read_parquet(run / "holdout.parquet")),
        )


def run_peer(task: Task, python: Path, cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        out, levels = Path(folder, "forecasts.parquet"), map("/".join, groupings(task))
        command = [python.absolute(), "-m", "peers.mint_ets", task.folder, task.name, out, *levels]
        result = measure(list(map(str, command)), Path(__file__).parent, cap)
        return result | (scores(task, pd.read_parquet(out)) if finished(result) else {})


def row(task: str, tool: str, result: Result) -> Result:
    errors = {metric: f"{result[metric]:.3f}" for metric in METRICS if metric in result}
    return {"Task": task, "Tool": tool} | errors | {"Time": outcome(result)}


def cpu_seconds(settings: dict[str, Any], cap: float) -> float:
    """Of a whole run and its workers. Windows does not report it."""
    before = psutil.Process().cpu_times()
    if not finished(result := measure_run(settings, cap)):
        sys.exit(outcome(result))
    after = psutil.Process().cpu_times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def cost(options: argparse.Namespace) -> int:
    table = sales(options.cost, options.days, planned=14)
    stores = np.asarray(table["store"].cat.codes)
    groups = {"region": stores % REGIONS, "kind": stores // REGIONS % KINDS}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.parquet")
        table.assign(**groups).astype(dict.fromkeys(groups, str)).to_parquet(path)
        settings = ROLES | {"data.path": str(path), "data.static_covariates": list(groups)}
        plain, summed = (
            cpu_seconds(settings | more | dict(options.set), options.cap) for more in ({}, TOTALS)
        )
    name, added = f"{options.cost:,} series of {options.days:,} days", summed / plain - 1
    times = {"CPU without totals": f"{plain:.1f} s", "With": f"{summed:.1f} s"}
    return conclude(
        [[{"Data": name, **times, "Added": f"{added:.0%}"}]],
        {f"Totals add under {MOST_COST:.0%} on {name}": added < MOST_COST},
    )


def accuracy(options: argparse.Namespace) -> int:
    extra, folder = dict(options.set), options.folder.resolve()
    ours, theirs = (Results(options.out, options.cap, [folder, one]) for one in (extra, None))
    rows, targets = [], {}
    for task in load_tasks(options.folder, options.tasks):
        own = ours.get(task.name, run_lagwise, task, extra, options.cap)
        rows.append(row(task.name, "Lagwise", own))
        targets[goal := f"{task.name}: both errors are below MinT's"] = None
        if options.python:
            peer = theirs.get(f"{task.name} MinT", run_peer, task, options.python, options.cap)
            rows.append(row(task.name, "MinT on AutoETS", peer))
            targets[goal] = finished(own, peer) and all(own[m] < peer[m] for m in METRICS)
    return conclude([rows], targets)


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_hierarchies", cap=900)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("folder", nargs="?", type=Path, help="holds tasks.json and its Parquet files")
    what.add_argument("--cost", type=int, metavar="SERIES", help="time totals on so many series")
    parser.add_argument("--tasks", nargs="+", default=[], help="by default all")
    parser.add_argument("--python", type=Path, help="of an environment with hierarchicalforecast")
    parser.add_argument("--days", type=int, default=1000, help="of each series, with --cost")
    options = parser.parse_args()
    return cost(options) if options.cost else accuracy(options)


if __name__ == "__main__":
    sys.exit(main())
