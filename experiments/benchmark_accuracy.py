"""The default run's holdout error on each task, scored apart from Lagwise's own metrics.

python experiments/benchmark_accuracy.py FOLDER [--tasks A B] [--set seed=1]
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import pandas as pd
from measuring import Result, Results, benchmark_parser, conclude, finished, measure_run, outcome
from tasks import Task, add_task_options, load_tasks

METRICS = ("SQL", "MASE")


def run_lagwise(task: Task, extra: dict[str, Any], cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        settings = task.settings(Path(folder)) | extra
        return measure_run(settings, cap, lambda run: scores(task, run / "holdout.parquet"))


def scores(task: Task, path: Path) -> Result:
    try:
        return task.score(pd.read_parquet(path))
    except ValueError as error:
        return {"status": "raised", "error": str(error)}


def row(name: str, result: Result) -> Result:
    errors = {metric: f"{result[metric]:.3f}" for metric in METRICS if metric in result}
    return {"Task": name} | errors | {"Time": outcome(result)}


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_accuracy", cap=600)
    add_task_options(parser)
    options = parser.parse_args()
    extra = dict(options.set)
    saved = Results(options.out, options.cap, [options.folder.resolve(), extra])
    results = {
        task.name: saved.get(task.name, run_lagwise, task, extra, options.cap)
        for task in load_tasks(options.folder, options.tasks)
    }
    rows = [row(name, result) for name, result in results.items()]
    if complete := finished(*results.values()):
        means = {name: geometric_mean(one[name] for one in results.values()) for name in METRICS}
        time = {"status": "finished", "seconds": fmean(one["seconds"] for one in results.values())}
        rows.append(row("Geometric mean; mean time", means | time))
    return conclude([rows], {"every run finishes": complete})


if __name__ == "__main__":
    sys.exit(main())
