"""Time and memory of reading and checking a large panel, from CSV and from Parquet.

python experiments/benchmark_reading.py [--series 10000] [--days 1000]
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from lagwise.core.settings.data import DataSettings
from lagwise.data import read_panel

MAX_SECONDS, MAX_GB = 15, 3


def write(folder: Path, series: int, days: int) -> None:
    rng = np.random.default_rng(0)
    dates = pd.date_range("2022-01-01", periods=days).to_numpy().astype("datetime64[D]")
    stores = pa.array([f"store-{i:05}" for i in range(series)])
    table = pa.table(
        {
            "store": stores.take(np.repeat(np.arange(series), days)),
            "date": np.tile(dates, series),
            "sales": rng.gamma(5, 20, series * days).round(2),
            "promo": rng.integers(0, 2, series * days),
        }
    )
    pyarrow.csv.write_csv(table, folder / "sales.csv")
    pyarrow.parquet.write_table(table, folder / "sales.parquet")


def read(path: Path) -> tuple[tuple[int, ...], float, float, float]:
    """The panel's shape, wall seconds, CPU seconds, and the process's peak memory in GB."""
    settings = DataSettings(
        path=str(path), id=("store",), target=("sales",), future_covariates=("promo",)
    )
    wall, cpu = time.perf_counter(), time.process_time()
    panel, _ = read_panel(settings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    return panel.targets.values.shape[:2], wall, cpu, peak


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Peak memory never falls, so each step gets a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=1_000)
    args = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(write, Path(folder), args.series, args.days)
        for path in sorted(Path(folder).iterdir()):
            shape, wall, cpu, peak = in_new_process(read, path)
            size = path.stat().st_size / 1e6
            print(f"{path.name} ({size:.0f} MB): {wall:.1f} s, {cpu:.1f} CPU s, {peak:.2f} GB")
            passed &= shape == (args.series, args.days) and wall < MAX_SECONDS and peak < MAX_GB
    print(f"{'Within' if passed else 'NOT within'} {MAX_SECONDS} s and {MAX_GB} GB")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
