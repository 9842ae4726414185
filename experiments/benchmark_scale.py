"""Time, memory and report size of the default run on large synthetic inputs.

    python experiments/benchmark_scale.py [--only daily m5 covariates prophet] [--series N --days N]

daily: 1,000 and 10,000 series of 1,000 days. m5: the shape of the M5 competition, simulated.
covariates: 200 against 20, on ten series. prophet: model=prophet_then_xgb on 100 series.
"""

import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from measuring import Result, Results, benchmark_parser, conclude, finished, measure_run, outcome
from synthetic import RETAIL_ROLES, ROLES, retail, sales, with_covariates

PLANNED = 60  # days of covariates ahead, so that the real forecast is made too
FEW, MANY, TIMES = 20, 200, 10  # covariates, and how many times as much the many may cost


@dataclass(frozen=True)
class Case:
    kind: str
    series: int
    days: int
    seconds: float | None = None  # the targets, where it has any
    gb: float | None = None
    covariates: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        kind = f"{self.covariates} covariates" if self.covariates else self.kind
        return f"{self.series:,} series of {self.days:,} days ({kind})"

    def write(self, path: Path) -> dict[str, Any]:
        """Its data, and the settings of a run on that."""
        make, roles = (retail, RETAIL_ROLES) if self.kind == "m5" else (sales, ROLES)
        table = make(self.series, self.days, PLANNED)
        if self.covariates:
            table, roles = with_covariates(table, self.covariates)
        table.to_parquet(path)
        return roles | {"data.path": str(path)} | self.settings


CASES = [
    Case("daily", 1_000, 1_000, seconds=120, gb=6),
    Case("daily", 10_000, 1_000, seconds=600, gb=6),
    Case("m5", 30_490, 1_941, seconds=600, gb=12, settings={"horizon": 28}),
    Case("covariates", 10, 730, covariates=FEW),
    Case("covariates", 10, 730, covariates=MANY),
    Case("prophet", 100, 730, gb=2, settings={"model": "prophet_then_xgb"}),
]


def run(case: Case, extra: dict[str, Any], cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # so that its memory is free again for the run
            settings = apart.submit(case.write, Path(folder, "sales.parquet")).result()
        return measure_run(settings | extra, cap, report_size)


def report_size(run_dir: Path) -> Result:
    return {"report_mb": (run_dir / "report.html").stat().st_size / 1e6}


def row(name: str, result: Result) -> Result:
    cells = {"Data": name, "Time": outcome(result), "CPU": f"{result['cpu_seconds']:.0f} s"}
    cells["Peak memory"] = f"{result['peak_gb']:.2f} GB"
    if finished(result):
        cells["Search"] = f"{result['inside']['search']:.1f} s"
        cells["Report"] = f"{result['report_mb']:.1f} MB"
    return cells


def targets(cases: list[Case], results: Mapping[str, Result]) -> dict[str, bool | None]:
    met: dict[str, bool | None] = {}
    for case in cases:
        result = results[case.name]
        for limit, figure, unit in ((case.seconds, "seconds", "s"), (case.gb, "peak_gb", "GB")):
            if limit and case in CASES:
                met[f"{case.name} in under {limit} {unit}"] = (
                    finished(result) and result[figure] < limit
                )
    if pair := [results[case.name] for case in cases if case.covariates]:
        few, many = pair
        within = all(many[name] <= TIMES * few[name] for name in ("cpu_seconds", "peak_gb"))
        name = f"{MANY} covariates take at most {TIMES} times the CPU and memory of {FEW}"
        met[name] = finished(few, many) and within
    return met


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_scale", cap=1200)
    kinds = list(dict.fromkeys(case.kind for case in CASES))
    parser.add_argument("--only", nargs="+", choices=kinds, default=["daily"])
    parser.add_argument("--series", type=int, help="instead of each case's own number")
    parser.add_argument("--days", type=int, help="instead of each case's own number")
    options = parser.parse_args()
    sized = (
        replace(case, series=options.series or case.series, days=options.days or case.days)
        for case in CASES
        if case.kind in options.only
    )
    cases, extra = list({case.name: case for case in sized}.values()), dict(options.set)
    saved = Results(options.out, options.cap, extra)
    results = {case.name: saved.get(case.name, run, case, extra, options.cap) for case in cases}
    return conclude([[row(*one) for one in results.items()]], targets(cases, results))


if __name__ == "__main__":
    sys.exit(main())
