"""Time, memory and report size of the default run on many synthetic daily series.

python experiments/benchmark_scale.py [--series 1000 10000] [--days 1000]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import Result, Results, benchmark_parser, conclude, finished, measure_run, outcome
from synthetic import ROLES, sales

DAYS = 1000
BUDGETS = {1_000: (120, 6), 10_000: (600, 6)}  # seconds and GB, by the number of series
PLANNED = 60  # days of promotions ahead, so that the real forecast is made too


def run(series: int, days: int, extra: dict[str, Any], cap: float) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        sales(series, days, PLANNED).to_parquet(path := Path(folder, "sales.parquet"))
        return measure_run(ROLES | {"data.path": str(path)} | extra, cap, report_size)


def report_size(run_dir: Path) -> Result:
    return {"report_mb": (run_dir / "report.html").stat().st_size / 1e6}


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_scale", cap=1200)
    parser.add_argument("--series", nargs="+", type=int, default=list(BUDGETS))
    parser.add_argument("--days", type=int, default=DAYS)
    options = parser.parse_args()
    extra, days = dict(options.set), options.days
    results = Results(options.out, options.cap, extra)
    rows, targets = [], {}
    for series in options.series:
        name = f"{series:,} series of {days:,} days"
        result = results.get(name, run, series, days, extra, options.cap)
        row = {"Data": name, "Time": outcome(result), "Peak memory": f"{result['peak_gb']:.2f} GB"}
        if finished(result):
            row["Search"] = f"{result['inside']['search']:.1f} s"
            row["Report"] = f"{result['report_mb']:.1f} MB"
        rows.append(row)
        if days == DAYS and series in BUDGETS:
            seconds, memory = BUDGETS[series]
            within = result["seconds"] <= seconds and result["peak_gb"] < memory
            targets[f"{name} in {seconds} s and {memory} GB"] = finished(result) and within
    return conclude([rows], targets)


if __name__ == "__main__":
    sys.exit(main())
