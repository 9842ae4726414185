"""Whether live errors have risen beyond noise: a scan for a change point, fit for daily use.

Overlapping forecasts repeat each other's errors, so only stretches that share no date are
compared. Each look is held to a level so strict that a stable run seldom fails any of sixty.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import stdtr

from lagwise.core.arrays import Floats, Ints

_LEVEL = 0.001  # of each comparison; experiments/benchmark_update.py measures the whole rule
_TOLERATED = 1.1  # a rise that is not worth tuning for, however sure
_WORTHWHILE = 1.3
_FEWEST_BEFORE = 3


@dataclass(frozen=True)
class Rise:
    origin: int  # the position of the first forecast that shows it
    ratio: float
    p_value: float


def find_rise(holdout: pd.DataFrame, live: pd.DataFrame, season: int) -> Rise | None:
    """Each table has mean errors by origin (rows, as positions) and step, NaN where unknown.

    A holdout's origins may all fall on one weekday, so it is compared over whole seasons. If
    updates come more often than that, each forecast's first steps are compared with earlier ones.
    """
    horizon, origins = holdout.shape[1], live.index.to_numpy()
    if len(origins) < 2:
        return None
    cadence = int(np.clip(np.median(np.diff(origins)), 1, horizon))
    whole = min(max(cadence, season), horizon)
    rises = []
    for steps in {whole, cadence}:
        promised = _stretches(holdout, steps)[1] if steps == whole else np.empty(0)
        at, errors = _stretches(live, steps)
        rises += _scan(promised, errors, at, max(2, ceil(horizon / steps)))
    best = min(rises, key=lambda rise: rise.p_value, default=None)
    return best if best and best.p_value < _LEVEL else None


def _stretches(errors: pd.DataFrame, steps: int) -> tuple[Ints, Floats]:
    """Origins whose first steps share no date, counted back from the latest, and their errors."""
    origins, values = errors.index.to_numpy(), errors.to_numpy()[:, :steps]
    seen = np.isfinite(errors.to_numpy())
    now = np.max(origins[:, None] + np.arange(seen.shape[1]), where=seen, initial=-1)
    chosen: list[int] = []
    for row in np.flatnonzero(seen[:, :steps].any(axis=1) & (origins + steps - 1 <= now))[::-1]:
        if not chosen or origins[chosen[-1]] - origins[row] >= steps:
            chosen.append(row)
    return origins[chosen[::-1]], np.nanmean(values[chosen[::-1]], axis=1)


def _scan(promised: Floats, live: Floats, origins: Ints, shortest: int) -> list[Rise]:
    """Each run of latest errors that is well above all before it, most of the time and still."""
    errors, rises = np.r_[promised, live], []
    longest = min(len(live), len(errors) - _FEWEST_BEFORE)
    if longest < shortest:
        return []
    for length in np.unique(np.geomspace(shortest, longest, 16).round().astype(int)):
        before, since = errors[:-length], errors[-length:]
        usual, typical = before.mean(), np.sort(since)[(length - 1) // 2]
        lasts = typical > _TOLERATED * np.median(before) and since[-shortest:].mean() > usual
        if lasts and since.mean() > _WORTHWHILE * usual > 0:
            rises.append(Rise(int(origins[-length]), since.mean() / usual, _p_value(before, since)))
    return rises


def _p_value(before: Floats, since: Floats) -> float:
    """A one-sided t test of the ratio of two means, on the cube-root scale that makes a mean of
    sizes nearly normal (Wilson and Hilferty), with the variance of an AR(1) process."""
    residuals = np.r_[before / before.mean(), since / since.mean()] - 1
    count, squares = len(residuals), float(residuals @ residuals) + 1e-12
    correlation = residuals[1:] @ residuals[:-1] / squares
    # Its estimate is biased down, the more so because two means were taken out (Kendall).
    correlation = float(np.clip(correlation + (2 + 4 * correlation) / count, 0, 0.9))
    variance = sum(_variance_of_mean(len(one), correlation) for one in (before, since))
    error = np.sqrt(variance * squares / (count - 2)) / 3
    top, bottom = np.cbrt([since.mean(), _TOLERATED * before.mean()])
    freedom = max((count - 2) * (1 - correlation**2) / (1 + correlation**2), 1)
    return float(stdtr(freedom, (bottom - top) / (bottom * error)))


def _variance_of_mean(count: int, correlation: float) -> float:
    lags = np.arange(1, count)
    return float(1 + 2 * ((1 - lags / count) * correlation**lags).sum()) / count
