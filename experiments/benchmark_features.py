"""Time every feature, by every route, on a small, a usual and a ten times larger input.

    python experiments/benchmark_features.py [--only family=lgbm sampler] [--routes cli] [--list]

Each feature is the default run with one thing changed; a file format is timed without a search,
which would hide its cost. A sweep has that one job, so its excess is the sweep's own cost.
"Outside fitting" is the share of the workers' time (seconds times workers) not spent in
estimators' own fitting; waiting counts as outside.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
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
from synthetic import ROLES, sales

from lagwise.api.configs import options as configs
from lagwise.models.families import FAMILIES

PLANNED = 30  # days of promotions ahead
SIZES = {"small": (1, 300 - PLANNED), "usual": (10, 730), "large": (100, 730)}  # series, days
ROUTES = ("cli", "sweep", "python")
DEFAULT = "family=lgbm"  # also the sampler lhs, and the format csv
WRITERS: dict[str, Callable[..., None]] = {
    "csv": pd.DataFrame.to_csv,
    "csv.gz": pd.DataFrame.to_csv,
    "tsv": partial(pd.DataFrame.to_csv, sep="\t"),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": pd.DataFrame.to_excel,
}
# The default family's whole grid has thousands of points.
_SMALL_GRID = {"model": "ridge", "search.grid_points": 2}

Key = tuple[str, str, str]  # a feature's name, the size, the route


@dataclass(frozen=True)
class Feature:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    suffix: str = "csv"
    method: str | None = None  # the same command as a method of a finished run
    words: tuple[str, ...] = ()  # a whole command line that needs no data
    refusal: str | None = None  # in the error that it should end with

    def applies(self, size: str, route: str) -> bool:
        if self.words:
            return (size, route) == ("small", "cli")
        return route != "sweep" or "command" not in self.settings


def features() -> list[Feature]:
    def each(kind: str, key: str, values: list[Any]) -> list[Feature]:
        return [Feature(f"{kind}={str(value).lower()}", {key: value}) for value in values]

    def family(name: str) -> Feature:
        labels = {"data.target": "trade"} if name.endswith("classifier") else {}
        return Feature(f"family={name}", {"model": name} | labels)

    def command(name: str, method: str, **settings: Any) -> Feature:
        return Feature(f"command={name}", {"command": name} | settings, method=method)

    return [
        Feature("start=help", words=("--help",)),
        Feature("start=config_error", words=("horizn=7",), refusal="horizn"),
        *map(family, configs("model")),
        *each("multi_models", "model.multi_models", ["pooled", True, False]),
        *each("likelihood", "model.likelihood", ["quantile", "poisson"]),
        *each("sampler", "search", [n for n in configs("search") if n not in ("lhs", "grid")]),
        Feature("sampler=grid", {"search": "grid"} | _SMALL_GRID),
        command("forecast", "forecast()"),
        command("refit", "forecast(refit=True)", command="forecast", refit=True),
        command("explain", "explanation()"),
        command("report", "redraw()"),
        *(Feature(f"format={end}", {"search": "none"}, end) for end in WRITERS if end != "csv"),
    ]


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """With a target for the classifiers."""
    rank = table.groupby("store", observed=True)["sales"].rank(pct=True)
    return table.assign(trade=pd.cut(rank, 3, labels=["slow", "usual", "busy"]))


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
        if feature.method:
            return self._command(feature, route)
        line = {"cli": command_line, "sweep": sweep_line, "python": python_line}[route]
        return measure_run(
            self._settings(feature.suffix) | feature.settings, self.cap, command=line
        )

    def _settings(self, suffix: str) -> dict[str, Any]:
        if not (path := self.folder / f"sales.{suffix}").exists():
            WRITERS[suffix](labelled(sales(*SIZES[self.size], PLANNED)), path, index=False)
        return ROLES | {"data.path": str(path)} | self.extra

    @cached_property
    def _run(self) -> Result:
        settings = self._settings("csv") | {"run_dir": "run"}
        return measure(command_line(settings), self.folder, self.cap)

    def _command(self, feature: Feature, route: str) -> Result:
        if not finished(self._run):
            return self._run
        line = command_line(feature.settings | {"run_dir": "run"})
        if route == "python":
            line = [sys.executable, "-c", f"import lagwise; lagwise.load('run').{feature.method}"]
        return measure(line, self.folder, self.cap)


def row(key: Key, result: Result, workers: int) -> Result:
    cells = dict(zip(("Feature", "Input", "Route"), key, strict=True))
    cells |= {"Time": outcome(result), "Peak memory": f"{result['peak_gb']:.2f} GB"}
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
