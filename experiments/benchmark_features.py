"""Time every feature, by every route, on a small, a usual and a ten times larger input.

    python experiments/benchmark_features.py [--only family=lgbm sampler] [--routes cli] [--list]

Each feature is the default run with one thing changed; a file format is timed without a search,
which would hide its cost. Commands and Darts calls work on a finished default run. A family whose
extra is not installed is left out. A sweep has that one job, so its excess is the sweep's own cost.
"Outside fitting" is the share of the workers' time (seconds times workers) not spent in
estimators' own fitting; waiting counts as outside.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from feature_list import PLANNED, Feature, features, write_input
from measuring import (
    LAGWISE,
    Result,
    Results,
    benchmark_parser,
    command_line,
    conclude,
    finished,
    measure,
    measure_run,
    outcome,
)
from synthetic import ROLES

from lagwise.models.families import FAMILIES

SIZES = {"small": (1, 300 - PLANNED), "usual": (10, 730), "large": (100, 730)}  # series, days
ROUTES = ("cli", "sweep", "python")
DEFAULT = "family=lgbm"  # also the sampler lhs, and the format csv

Key = tuple[str, str, str]  # a feature's name, the size, the route


def sweep_line(settings: Mapping[str, Any]) -> list[str]:
    return [*command_line(settings), "-m"]


def python_line(settings: Mapping[str, Any]) -> list[str]:
    code = "import json, sys, lagwise; lagwise.tune(overrides=json.loads(sys.argv[1]))"
    return [sys.executable, "-c", code, json.dumps(settings)]


@dataclass
class Bench:
    """One size of input. Its files, and the run that commands work on, are made when needed."""

    size: str
    folder: Path
    extra: dict[str, Any]
    cap: float

    def time(self, feature: Feature, route: str) -> Result:
        if feature.words:
            result = measure([*LAGWISE, *feature.words], self.folder, self.cap)
            if not feature.refusal:
                return result
            return result | {
                "status": "finished" if feature.refusal in result["error"] else "raised"
            }
        if feature.needs_run:
            return self._command(feature, route)
        line = {"cli": command_line, "sweep": sweep_line, "python": python_line}[route]
        settings = self._settings(feature.suffix) | self._located(feature.settings)
        return measure_run(settings, self.cap, command=line)

    def _settings(self, suffix: str) -> dict[str, Any]:
        if not (path := self.folder / f"sales.{suffix}").exists():
            write_input(path, *SIZES[self.size])
        return ROLES | {"data.path": str(path)} | self.extra

    def _located(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {k: str(self.folder / v) if k.endswith("path") else v for k, v in settings.items()}

    @cached_property
    def _run(self) -> Result:
        settings = self._settings("csv") | {"run_dir": "tuned"}
        return measure(command_line(settings), self.folder, self.cap)

    def _command(self, feature: Feature, route: str) -> Result:
        if not finished(self._run):
            return self._run
        # On a copy, since an update changes the run.
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        shutil.copytree(self.folder / "tuned", self.folder / "run")
        line = command_line(feature.settings | {"run_dir": "run"})
        if route == "python":
            code = f"import lagwise; run = lagwise.load('run'); {feature.code}"
            line = [sys.executable, "-c", code]
        return measure(line, self.folder, self.cap)


def row(key: Key, result: Result, workers: int) -> Result:
    cells = dict(zip(("Feature", "Input", "Route"), key, strict=True))
    cells |= {"Time": outcome(result), "CPU": f"{result['cpu_seconds']:.1f} s"}
    cells["Peak memory"] = f"{result['peak_gb']:.2f} GB"
    if "inside" in result:
        fitting = result["inside"]["fitting"] / (result["seconds"] * workers)
        cells["Outside fitting"] = f"{1 - fitting:.0%}"
    return cells


def targets(results: Mapping[Key, Result]) -> dict[str, bool | None]:
    """Each target over the runs that bear on it, naming those that miss it."""

    def under(seconds: float, wanted: Callable[[str, str], bool]) -> dict[Key, bool]:
        chosen = {key: result for key, result in results.items() if wanted(*key[:2])}
        return {key: finished(one) and one["seconds"] < seconds for key, one in chosen.items()}

    def at_most(times: int, others: Mapping[Key, Key], *figures: str) -> dict[Key, bool]:
        return {
            key: finished(results[key], results[other])
            and all(results[key][name] <= times * results[other][name] for name in figures)
            for key, other in others.items()
            if other in results and other != key
        }

    usual = {key: (key[0], "usual", key[2]) for key in results if key[1] == "large"}
    # A model for each series must cost more on a panel; docs/statistical-models.md says so.
    shared = {f"family={name}" for name, kind in FAMILIES.items() if not kind.is_local}
    lgbm = {
        key: (DEFAULT, *key[1:])
        for key in results
        if key[0] in shared or (key[0].startswith("family=") and key[1] == "small")
    }
    checks = {
        "--help and a config error answer in under 1 s": under(
            1, lambda name, _: name.startswith("start=")
        ),
        "300 rows finish the default run in under 15 s": under(
            15, lambda *case: case == (DEFAULT, "small")
        ),
        "ten times the data costs at most ten times the time and memory": at_most(
            10, usual, "seconds", "peak_gb"
        ),
        "no family takes over three times lgbm's time, but for local ones on panels": at_most(
            3, lgbm, "seconds"
        ),
        "every run finishes": {key: finished(result) for key, result in results.items()},
    }
    verdicts = {}
    for target, passed in checks.items():
        missed = "; ".join(" ".join(key) for key in passed if not passed[key])
        verdicts[f"{target} ({missed})" if missed else target] = not missed if passed else None
    return verdicts


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_features", cap=600)
    parser.add_argument("--only", nargs="+", default=[], help="features, or kinds such as family")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--list", action="store_true", help="name the features and stop")
    options = parser.parse_args()
    names = [(one, {one.name, one.name.partition("=")[0]}) for one in features()]
    if unknown := set(options.only).difference(*(both for _, both in names)):
        parser.error(f"there is no feature {min(unknown)}; see --list")
    chosen = [one for one, both in names if not options.only or both & set(options.only)]
    if options.list:
        print(*(one.name for one in chosen), sep="\n")
        return 0

    paths = [os.environ.get("PYTHONPATH"), str(Path(__file__).parent)]  # has the user's functions
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    extra = {"workers": os.cpu_count()} | dict(options.set)
    saved, results = Results(options.out, options.cap, [extra, SIZES]), {}
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(size, Path(folder), extra, options.cap)
            for one, route in (
                (f, r) for r in options.routes for f in chosen if f.applies(size, r)
            ):
                key = one.name, size, route
                results[key] = saved.get(" ".join(key), bench.time, one, route)
    rows = [row(key, results[key], extra["workers"]) for key in sorted(results, key=lambda k: k[0])]
    return conclude([rows], targets(results))


if __name__ == "__main__":
    sys.exit(main())
