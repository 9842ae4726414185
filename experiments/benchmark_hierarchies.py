"""The mean holdout error over a hierarchy's levels, beside MinT on AutoETS.

python experiments/benchmark_hierarchies.py FOLDER --python PEERS_PYTHON [--tasks A B]

The levels are the total, each static column, each pair of them that is a further grouping, and the
series. Without --python, only Lagwise is run.
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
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
from tasks import Task, add_task_options, load_tasks

METRICS = ("MASE", "RMSSE")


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


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_hierarchies", cap=900)
    add_task_options(parser)
    parser.add_argument("--python", type=Path, help="of an environment with hierarchicalforecast")
    options = parser.parse_args()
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


if __name__ == "__main__":
    sys.exit(main())
