"""The time of a daily update, and how often the advice to tune again is right.

python experiments/benchmark_update.py [--series 100] [--days 1000] [--updates 5] [--runs 100]
"""

import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import benchmark_parser, command_line, conclude, measure
from scipy.signal import lfilter
from scipy.stats import t
from synthetic import ROLES, sales

from lagwise.evaluation.deterioration import FEW_SERIES, find_rise
from lagwise.evaluation.innovations import Newest

SERIES, SECONDS = 100, 3.0
PLANNED = 60  # days of promotions ahead
LOOKS, SEASON = 60, 7
HOLDOUT_DAYS, FEWEST_ORIGINS = 110, 5  # as for two years of data
WEEKDAYS = np.array([0.7, 0.8, 0.8, 0.9, 1.1, 1.5, 1.2])  # how hard each is to forecast


@dataclass(frozen=True)
class Errors:
    """Daily forecast errors with heavy tails and a weekly pattern in their size."""

    series: int
    horizon: int
    memory: float  # how much of a shock is still in the next step's error; 1 is a random walk
    shared: float  # the share of each shock's variance that is common to all series
    persistence: float = 0.3  # the autocorrelation of the errors of one step ahead
    freedom: int = 8  # of the shocks' Student's t

    def __str__(self) -> str:
        parts = f"{self.series} series", f"horizon {self.horizon}", f"memory {self.memory:g}"
        parts += f"autocorrelation {self.persistence:g}", f"t({self.freedom})"
        return ", ".join(parts + (f"{self.shared:.0%} shared",) * (self.series > 1))

    def draw(self, days: int, seed: int) -> np.ndarray:
        """By series, origin and step. Overlapping forecasts meet the same shocks."""
        rng, length = np.random.default_rng(seed), days + self.horizon
        shocks = rng.standard_t(self.freedom, (self.series + 1, length))
        shocks = np.sqrt(1 - self.shared) * shocks[1:] + np.sqrt(self.shared) * shocks[0]
        # No model is perfect, so even its errors of one step ahead are autocorrelated.
        shocks = lfilter([1], [1, -self.persistence], shocks) * WEEKDAYS[np.arange(length) % SEASON]
        met = shocks[:, np.arange(days)[:, None] + np.arange(self.horizon)]
        return lfilter([1], [1, -self.memory], met)

    def first_advice(self, seed: int, looks: range, doubled_from: float = np.inf) -> int | None:
        """The first of these daily updates that advises tuning again."""
        held = max(HOLDOUT_DAYS // self.horizon, FEWEST_ORIGINS) * self.horizon
        start, days = 2 * held, np.arange(looks.stop)[:, None] + np.arange(self.horizon)
        errors = self.draw(start + looks.stop, seed)  # a backtest, a holdout, and then live
        errors[:, start:] *= np.where(days >= doubled_from, 2, 1)
        sizes = np.abs(errors).mean(axis=0)
        holdout = pd.DataFrame(sizes[:start])[held :: self.horizon]
        for look in looks:
            known = np.where(days < look, sizes[start:], np.nan)[:look]
            live = pd.DataFrame(known, start + np.arange(look))
            if find_rise(holdout, live, SEASON, self.series, self._newest(errors, start, look)):
                return look
        return None

    def rates(self, runs: int, seed: int = 0) -> tuple[float, float]:
        """The shares of stable runs that are advised, and of breaks flagged in two horizons."""
        seeds = range(seed, seed + runs)
        stable = [self.first_advice(one, range(1, LOOKS + 1)) for one in seeds]
        breaks = np.random.default_rng(seed).integers(0, LOOKS, runs)
        broken = [
            self.first_advice(one, range(day + 1, day + 2 * self.horizon + 1), day)
            for one, day in zip(seeds, breaks, strict=True)
        ]
        return sum(map(bool, stable)) / runs, sum(map(bool, broken)) / runs

    def oracle_power(self, runs: int = 20_000) -> float:
        """Of the likelihood-ratio scan of one series that knows its shocks' exact distribution
        and the size of the break, with the threshold that advises 5% of stable runs."""
        rng, window = np.random.default_rng(0), 2 * self.horizon
        shocks, density = rng.standard_t(self.freedom, (runs, LOOKS + window)), t(self.freedom)

        def cusum(shocks: np.ndarray) -> np.ndarray:
            """Page's, by run and day."""
            sums = (density.logpdf(shocks / 2) - np.log(2) - density.logpdf(shocks)).cumsum(axis=1)
            return sums - np.minimum.accumulate(sums, axis=1).clip(max=0)

        threshold = np.quantile(cusum(shocks[:, :LOOKS]).max(axis=1), 0.95)
        since = np.arange(LOOKS + window) - rng.integers(0, LOOKS, (runs, 1))
        advised = cusum(shocks * np.where(since >= 0, 2, 1)) > threshold
        return float((advised & (since >= 0) & (since < window)).any(axis=1).mean())

    def _newest(self, errors: np.ndarray, start: int, look: int) -> Newest | None:
        """As in an update, only the live errors of the last four horizons are at hand."""
        if self.series > FEW_SERIES:
            return None
        dates = np.r_[:start, start + max(look - 4 * self.horizon, 0) : start + look]
        origins = np.where(dates < start, dates - dates % self.horizon, dates)
        return Newest(errors[:, origins, dates - origins], dates, origins, dates >= start)


PANELS = [Errors(100, 7, 0, 0.1), Errors(100, 14, 1, 0.3), Errors(10, 14, 0.7, 0.3)]
PANELS += [Errors(10, 7, 0.5, 0.1), Errors(3, 28, 0.5, 0.3), Errors(3, 7, 0.5, 0.3)]
SINGLES = [Errors(1, 28, 0.5, 0), Errors(1, 14, 1, 0), Errors(1, 7, 0, 0)]
SINGLES += [Errors(1, 14, 0.5, 0, persistence=0.7), Errors(1, 14, 0.5, 0, freedom=3)]


def update_seconds(series: int, days: int, updates: int, extra: dict[str, Any], cap: float) -> list:
    """Of whole commands, each with one more day and the promotions that are planned."""
    table, seconds = sales(series, days + updates, PLANNED), []
    time, target = ROLES["data.time"], ROLES["data.target"]
    dates = np.unique(table[time])
    with tempfile.TemporaryDirectory() as folder:
        for day in range(days, days + updates + 1):
            rows = table[
                table[time].between(dates[0 if day == days else day - 1], dates[day + PLANNED - 1])
            ]
            rows = rows.assign(**{target: rows[target].where(rows[time] < dates[day])})
            rows.to_csv(Path(folder, "sales.csv"), index=False)
            settings = (
                ROLES | extra if day == days else {"command": "update", "update.refit_every": 0}
            )
            words = command_line(settings | {"data.path": "sales.csv", "run_dir": "run"})
            result = measure(words, Path(folder), cap)
            if result["status"] != "finished":
                sys.exit(f"{result['status']}: {result['error']}")
            seconds.append(result["seconds"])
    return seconds[1:]


def main() -> int:
    parser = benchmark_parser(__doc__, "benchmark_update", cap=600)
    for name, default in {"series": SERIES, "days": 1000, "updates": 5, "runs": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    timing, advice, targets = [], [], {}
    if options.updates:
        seconds = update_seconds(
            options.series, options.days, options.updates, dict(options.set), options.cap
        )
        name, median = (
            f"{options.series:,} series of {options.days:,} days",
            statistics.median(seconds),
        )
        timing.append(
            {"Data": name, "Update": f"{median:.2f} s", "Slowest": f"{max(seconds):.2f} s"}
        )
        if options.series == SERIES:
            targets[f"An update of {name} in {SECONDS:g} s"] = median < SECONDS
    for errors in (PANELS + SINGLES) * bool(options.runs):
        advised, flagged = errors.rates(options.runs)
        advice.append(
            {
                "Errors": str(errors),
                "Stable, advised": f"{advised:.0%}",
                "Doubled, flagged": f"{flagged:.0%}",
                "Oracle": f"{errors.oracle_power():.0%}" if errors.series == 1 else "",
            }
        )
        targets[f"{errors}: under 5% and at least 90%"] = advised < 0.05 and flagged >= 0.9
    return conclude([table for table in (timing, advice) if table], targets)


if __name__ == "__main__":
    sys.exit(main())
