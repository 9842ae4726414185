"""What racing saves and loses, what a second worker gives, and tables of losses to replay.

    python experiments/benchmark_search.py FOLDER --tasks A B C [--modes race workers record]

race     whole runs with racing on and off; the racing winner's full score against the best one
workers  the same search with one worker and with two
record   every candidate on every fold at each fidelity, as OUT/TASK.csv for replay_racing.py
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import Result, Results, benchmark_parser, conclude, finished, measure_run, outcome
from tasks import add_task_options, load_tasks

from lagwise.api.folders import safe_name
from lagwise.api.layers import Layers
from lagwise.api.tuning import start_workers
from lagwise.core.observer import Observer
from lagwise.core.space import Space
from lagwise.core.trial import Candidate
from lagwise.search import Failure, Workers
from lagwise.search.entries import Entries
from lagwise.search.rule import RULE
from lagwise.search.samplers import find_sampler
from lagwise.store import write_table
from lagwise.workflows.prepare import check, prepare

SPEED_UP, REGRET, THROUGHPUT = 5, 0.02, 1.7


def full_scores(run: Path) -> Result:
    """By trial id, best first. The summary's winner may be a blend, which is no trial."""
    trials = pd.read_csv(run / "trials.csv").query("status == 'finished'")
    return {"scores": dict(zip(trials["trial"], trials["score"], strict=True))}


def racing(raced: Result, full: Result) -> tuple[Result, bool]:
    row = {"Racing": outcome(raced), "No racing": outcome(full)}
    if not finished(raced, full):
        return row, False
    ratio = full["seconds"] / raced["seconds"]
    winner, best = next(iter(raced["scores"])), next(iter(full["scores"].values()))
    regret = abs(full["scores"].get(winner, np.nan) / best - 1)
    row |= {
        "Times faster": f"{ratio:.1f}",
        "The search alone": f"{full['inside']['search'] / raced['inside']['search']:.1f}",
        "Scored in full": len(full["scores"]),
        "Winner behind the best": f"{regret:.2%}",
    }
    return row, bool(ratio >= SPEED_UP and regret <= REGRET)


def throughput(one: Result, two: Result) -> tuple[Result, bool]:
    if not finished(one, two):
        return {"One worker": outcome(one), "Two workers": outcome(two)}, False
    slow, fast = one["inside"]["search"], two["inside"]["search"]
    row = {
        "One worker": f"{slow:.1f} s",
        "Two workers": f"{fast:.1f} s",
        "Search throughput": f"{slow / fast:.2f}",
        "Same scores": one["scores"] == two["scores"],
    }
    return row, slow / fast >= THROUGHPUT


def record(
    name: str, given: dict[str, Any], fidelities: list[float], results: Results
) -> pd.DataFrame:
    """The losses of the candidates that a search with these settings would draw."""
    layers = Layers()
    layers.add_overlay()
    layers.add(given)
    settings = layers.settings()
    with start_workers(settings) as workers:
        settings, job = prepare(settings, None)
        space, search = Space.parse(job.searched()), settings.search
        check(job, space, workers, Observer())
        points = find_sampler(search.sampler).draw(
            space, search, np.random.default_rng(settings.seed)
        )
        fits = list(product(range(len(job.splits.folds)), fidelities))
        rows = [
            results.get(f"{name} {candidate.id} {fidelities}", evaluate, workers, candidate, fits)
            for candidate in Entries(space, job, search.cost_limit).admit(points)
        ]
    return pd.DataFrame([row for result in rows for row in result["rows"]])


def evaluate(workers: Workers, candidate: Candidate, fits: list[tuple[int, float]]) -> Result:
    started = time.perf_counter()
    scores = dict(workers.run("evaluate", [(candidate, *fit) for fit in fits]))
    rows = []
    for index, (fold, fidelity) in enumerate(fits):
        score = scores[index]
        loss, seconds = (None, 0) if isinstance(score, Failure) else (score.loss, score.seconds)
        rows.append(
            {
                "trial": candidate.id,
                "fold": fold,
                "fidelity": fidelity,
                "loss": loss,
                "seconds": seconds,
            }
        )
    return {"status": "finished", "seconds": time.perf_counter() - started, "rows": rows}


def timed(mode: str, name: str, settings: dict[str, Any], results: Results) -> tuple[Result, bool]:
    """Both modes use the raced run with two workers."""

    def run(race: bool, workers: int) -> Result:
        varied = settings | {"search.race": race, "workers": workers}
        label = f"{name} race={race} workers={workers}"
        return results.get(label, measure_run, varied, results.cap, full_scores)

    raced = run(True, 2)
    row, met = racing(raced, run(False, 2)) if mode == "race" else throughput(run(True, 1), raced)
    return {"Task": name} | row, met


def main() -> int:
    goals = {
        "race": f"racing is {SPEED_UP} times faster, with a winner within {REGRET:.0%} of the best",
        "workers": f"two workers give {THROUGHPUT} times one worker's search throughput",
    }
    parser = benchmark_parser(__doc__, "benchmark_search", cap=1800)
    add_task_options(parser)
    parser.add_argument("--modes", nargs="+", choices=[*goals, "record"], default=list(goals))
    parser.add_argument("--candidates", type=int, default=48)
    parser.add_argument("--fidelities", nargs="+", type=float, default=[r.fidelity for r in RULE])
    options = parser.parse_args()
    extra = {"search.trials": options.candidates} | dict(options.set)
    results = Results(options.out / "results", options.cap, [options.folder.resolve(), extra])

    tables: dict[str, list[Result]] = {mode: [] for mode in goals}
    targets = {}
    for task, mode in product(load_tasks(options.folder, options.tasks), options.modes):
        with tempfile.TemporaryDirectory() as folder:
            settings = task.settings(Path(folder)) | extra
            if mode == "record":
                losses = record(task.name, settings, sorted({*options.fidelities, 1.0}), results)
                write_table(losses, path := options.out / f"{safe_name(task.name)}.csv")
                print(f"Recorded {path}")
            else:
                row, targets[f"{task.name}: {goals[mode]}"] = timed(
                    mode, task.name, settings, results
                )
                tables[mode].append(row)
    return conclude(list(tables.values()), targets)


if __name__ == "__main__":
    sys.exit(main())
