"""Runs each script that docs/benchmarks.md names, as it is written there, but on little data."""

import subprocess
import sys
from pathlib import Path

import pytest
from cli.pages import CHECKOUT, blocks, commands
from forecasts import shops
from toy_tasks import write_task

QUICK = ["--set", "model=ridge", "search.trials=2", "backtest.folds=1", "holdout.refit_every=0"]
# What is added to each command, and what it must then print.
SMALL = {
    "benchmark_accuracy.py": (QUICK, "Geometric mean"),
    "benchmark_counterfactual.py": (["--series", "1", "--trees", "5"], "step of 4"),
    "benchmark_features.py": (
        ["--only", "format=tsv", "start", "--sizes", "small", *QUICK],
        "| format=tsv | small |",
    ),
    "benchmark_hierarchies.py": (QUICK, "| toy | Lagwise |"),
    "benchmark_peers.py": (
        ["--tasks", "toy", "--peers", "darts", "--python", sys.executable, "--limits", "1", *QUICK],
        "| darts | toy |",
    ),
    "benchmark_reading.py": (["--series", "3", "--days", "40"], "sales.parquet"),
    "benchmark_scale.py": (["--series", "3", "--days", "90", *QUICK], "3 series of 90 days"),
    "benchmark_search.py": (["--tasks", "toy", *QUICK], "| toy |"),
    "benchmark_update.py": (
        ["--series", "3", "--days", "90", "--updates", "1", "--runs", "1", *QUICK],
        "3 series of 90 days",
    ),
}
LINES = [
    words[1:]
    for mark, _, code in blocks(CHECKOUT / "docs/benchmarks.md")
    for words in commands(code)
    if words[0] == "python" and not mark
]


def test_when_there_is_a_benchmark_then_the_docs_give_its_command():
    scripts = {path.name for path in CHECKOUT.glob("experiments/benchmark_*.py")}
    assert {Path(line[0]).name for line in LINES} == scripts


@pytest.mark.parametrize("line", LINES, ids=" ".join)
def test_when_a_benchmarks_command_is_run_then_it_prints_its_figures(line, tmp_path):
    (tmp_path / "TASKS").mkdir()
    table = shops(90)[["shop", "day", "sales"]].set_axis(["id", "timestamp", "sales"], axis=1)
    write_task(tmp_path / "TASKS", table, seasonality=7, quantile_levels=[0.1, 0.5, 0.9])
    added, expected = SMALL[Path(line[0]).name]
    command = [sys.executable, CHECKOUT / line[0], *line[1:], *added]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    # The exit status also says whether a target of speed was met, which no test should judge.
    assert expected in done.stdout, done.stderr
    assert "Traceback" not in done.stderr
    assert "raised:" not in done.stdout + done.stderr
