"""How soon Lagwise reaches the holdout error of other tools, on the same data and cores.

    python -m venv PEERS && PEERS/bin/pip install -r experiments/peers/requirements.txt
    python experiments/benchmark_peers.py FOLDER --python PEERS/bin/python [--tasks ...]

AutoGluon and Chronos have requirements of their own. Name their interpreters after the first, as
in --python PEERS/bin/python autogluon=A/bin/python chronos=C/bin/python.

Every run is timed from the start of its process. Lagwise runs afresh with each time limit, from the
shortest, until it has matched every peer or more time cannot help. Its seconds are those of the
first run that matched. Delete OUT/lagwise to measure it again against the saved peers.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmark_accuracy import run_lagwise, scores
from measuring import Result, Results, benchmark_parser, conclude, finished, measure, outcome
from peers import PEERS
from tasks import Task, add_task_options, load_tasks

SPEED_UP, FEWEST_TASKS = 10, 8


def run_peer(python: Path, peer: str, task: Task, cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "forecasts.parquet")
        command = [str(python), "-m", "peers", peer, str(task.folder), task.name, str(out)]
        result = measure(command, Path(__file__).parent, cap)
        return result | scores(task, out) if finished(result) else result


def climb(
    task: Task, limits: list[float], extra: dict[str, Any], results: Results
) -> Iterator[Result]:
    """Lagwise's runs with more and more time, for as long as more time can change the result."""
    for limit in sorted(limits):
        budget, label = {"search.time_limit": limit}, f"time_limit={limit:g}"
        run = results.get(f"{task.name} {label}", run_lagwise, task, extra | budget, results.cap)
        yield run | {"label": label}
        if not finished(run) or run["seconds"] < limit / 2:
            return


def until_matched(runs: Iterator[Result], peers: list[Result], metric: str) -> list[Result]:
    """The first run is made even if no peer finished, to show that the task can be done."""
    made = []
    for run in runs:
        made.append(run)
        if all(first_match(made, peer, metric) for peer in peers if finished(peer)):
            break
    return made


def first_match(runs: list[Result], peer: Result, metric: str) -> Result | None:
    return next((run for run in runs if finished(run) and run[metric] <= peer[metric]), None)


def compare(peer: Result, runs: list[Result], metric: str) -> dict[str, Any]:
    """A row of the table. Without a match it shows Lagwise's best run."""
    match = first_match(runs, peer, metric) if finished(peer) else None
    shown = match or min(filter(finished, runs), key=lambda run: run[metric], default=runs[-1])
    lost = "loss" if finished(peer) else ""
    return {
        f"Peer's {metric}": f"{peer[metric]:.3f}" if finished(peer) else "",
        "Peer's time": outcome(peer),
        f"Lagwise's {metric}": f"{shown[metric]:.3f}" if finished(shown) else "",
        "Lagwise's time": outcome(shown),
        "With": shown["label"],
        "Times faster": f"{peer['seconds'] / match['seconds']:.1f}" if match else lost,
    }


def summarise(pairs: list[tuple[Result, list[Result]]], metric: str) -> tuple[Result, bool | None]:
    """One peer over all tasks, and whether the target is met. A loss has no ratio to average."""
    scored = [(peer, first_match(runs, peer, metric)) for peer, runs in pairs if finished(peer)]
    ratios = [peer["seconds"] / match["seconds"] for peer, match in scored if match]
    mean = geometric_mean(ratios) if ratios else 0
    row = {
        "Tasks matched": len(ratios),
        "Times faster on those (geometric mean)": f"{mean:.1f}" if ratios else "",
        "Losses": len(scored) - len(ratios),
        "Peer raised or was stopped": len(pairs) - len(scored),
    }
    met = mean >= SPEED_UP and len(ratios) >= FEWEST_TASKS
    return row, met if len(scored) >= FEWEST_TASKS else None


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_peers", cap=600)
    add_task_options(parser)
    parser.add_argument(
        "--python", nargs="+", required=True, metavar="[PEER=]PATH", help="the peers' interpreters"
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--metric", choices=["SQL", "MASE"], default="SQL")
    parser.add_argument("--limits", nargs="+", type=float, default=[0.1, 10, 20, 60])
    parser.add_argument("--peers-only", action="store_true", help="leave Lagwise for later")
    options = parser.parse_args()
    given = {one.rpartition("=")[0]: Path(one.rpartition("=")[2]) for one in options.python}
    pythons = {name: given.get(name, given.get("", Path())).absolute() for name in options.peers}
    if lacking := [name for name, python in pythons.items() if not python.is_file()]:
        parser.error(f"--python names no interpreter for {lacking[0]}")
    extra, metric, folder = dict(options.set), options.metric, options.folder.resolve()
    theirs = Results(options.out / "peers", options.cap, folder)
    ours = Results(options.out / "lagwise", options.cap, [folder, extra])

    pairs: dict[str, dict[str, tuple[Result, list[Result]]]] = {name: {} for name in options.peers}
    for task in load_tasks(folder, options.tasks):
        peers = {
            name: theirs.get(
                f"{task.name} {name}", run_peer, pythons[name], name, task, options.cap
            )
            for name in pairs
        }
        if not options.peers_only:
            runs = climb(task, options.limits, extra, ours)
            made = until_matched(runs, list(peers.values()), metric)
            for name, peer in peers.items():
                pairs[name][task.name] = peer, made
    return 0 if options.peers_only else show(pairs, metric)


def show(pairs: dict[str, dict[str, tuple[Result, list[Result]]]], metric: str) -> int:
    rows, means, targets = [], [], {}
    for name, tasks in pairs.items():
        rows += [{"Peer": name, "Task": task} | compare(*tasks[task], metric) for task in tasks]
        mean, met = summarise(list(tasks.values()), metric)
        means.append({"Peer": name} | mean)
        targets[f"{name}'s error {SPEED_UP} times sooner, over {FEWEST_TASKS} tasks or more"] = met
    return conclude([rows, means], targets)


if __name__ == "__main__":
    sys.exit(main())
