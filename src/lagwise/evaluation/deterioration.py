"""Whether live errors have risen beyond noise: a scan for a change point, fit for daily use.

Overlapping forecasts repeat each other's errors, so only stretches that share no date are
compared. A few series give too few of those, so their innovations are scanned too. Each comparison
is held to a level so strict that a stable run seldom fails any in sixty updates.
experiments/benchmark_update.py measures the whole rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import stdtr

from lagwise.core.arrays import Floats, Ints
from lagwise.evaluation.innovations import Newest

FEW_SERIES = 9
_LEVEL = 0.001
_SHARED_LEVEL = 0.0001  # in its place where innovations are scanned too
_LEVEL_PER_DATE, _LOOSEST = 0.00016, 0.005  # of that scan: longer windows make fewer fresh looks
_FEWEST_DATES = 7  # of raised innovations: fewer may be one bad week
_MEAN_RISE, _MEDIAN_RISE = 1.5, 1.3  # the least that are worth tuning for, however sure
_HORIZONS = 1.5  # that a rise must have lasted
_FEWEST_STRETCHES, _FEWEST_STEPS = 3, 14  # before a rise; the second for parts of a season
_DRIFT = 0.07  # by which even a stable run's mean error wanders, as a share
_LEAST_SPREAD, _PRIOR_STRETCHES = 0.3, 3


@dataclass(frozen=True)
class Rise:
    origin: int  # the position of the first forecast that shows it
    ratio: float
    p_value: float


def find_rise(
    holdout: pd.DataFrame,
    live: pd.DataFrame,
    season: int,
    series: int,
    newest: Newest | None = None,
) -> Rise | None:
    """Each table has the mean error of so many `series`, by origin (its index, as positions) and
    step. An error that is not yet known is NaN. `newest` is for a run of `FEW_SERIES` or fewer.
    """
    horizon = holdout.shape[1]
    if len(live) < 2:
        return None
    cadence = int(np.clip(np.median(np.diff(live.index.to_numpy())), 1, horizon))
    in_stretches = _in_stretches(holdout, live, season, series, cadence)
    shortest = int(_HORIZONS * horizon)
    if newest is None or cadence > 1 or shortest < _FEWEST_DATES:
        return _surest(in_stretches, _LEVEL)
    in_innovations = _in_innovations(newest, season, series, shortest)
    level = min(_LEVEL_PER_DATE * shortest, _LOOSEST)
    return _surest(in_stretches, _SHARED_LEVEL) or _surest(in_innovations, level)


def _surest(rises: Iterator[Rise], level: float) -> Rise | None:
    best = min(rises, key=lambda rise: rise.p_value, default=None)
    return best if best and best.p_value < level else None


def _in_innovations(newest: Newest, season: int, series: int, shortest: int) -> Iterator[Rise]:
    if newest.is_live.sum() < shortest:
        return
    sizes = newest.innovation_sizes(season)
    seen = np.isfinite(sizes)
    longest = min((seen & newest.is_live).sum(), seen.sum() - _FEWEST_STEPS)
    for before, since in _raised(sizes[seen], shortest, longest):
        yield _rise(newest.origins[seen], before, since, _usual_spread(series, 1))


def _in_stretches(
    holdout: pd.DataFrame, live: pd.DataFrame, season: int, series: int, cadence: int
) -> Iterator[Rise]:
    """A holdout's origins may all fall on one weekday, so it is compared over whole seasons.

    If updates come more often than that, each forecast's first steps are compared with earlier
    ones too, and with the holdout's only if its origins are spread over the season.
    """
    horizon = holdout.shape[1]
    whole = min(max(cadence, season), horizon)
    is_even = len(np.unique(holdout.index % season)) == min(season, len(holdout))
    for steps in sorted({cadence, whole}):
        origins, errors = _stretches(live, steps)
        if steps == whole or is_even:
            errors = np.r_[_stretches(holdout, steps)[1], errors]
        fewest = max(_FEWEST_STRETCHES, ceil(_FEWEST_STEPS / steps) * (steps < whole))
        shortest = max(2, ceil(int(_HORIZONS * horizon) / steps))
        for before, since in _raised(errors, shortest, min(len(origins), len(errors) - fewest)):
            yield _rise(origins, before, since, _usual_spread(series, steps))


def _rise(origins: Ints, before: Floats, since: Floats, spread: float) -> Rise:
    ratio = since.mean() / before.mean()
    return Rise(int(origins[-len(since)]), ratio, _p_value(before, since, spread))


def _stretches(errors: pd.DataFrame, steps: int) -> tuple[Ints, Floats]:
    """Origins whose first steps share no date, counted back from the latest, and their errors."""
    origins, values = errors.index.to_numpy(), errors.to_numpy()
    seen = np.isfinite(values)
    now = np.max(origins[:, None] + np.arange(seen.shape[1]), where=seen, initial=-1)
    chosen: list[int] = []
    for row in np.flatnonzero(seen[:, :steps].any(axis=1) & (origins + steps - 1 <= now))[::-1]:
        if not chosen or origins[chosen[-1]] - origins[row] >= steps:
            chosen.append(row)
    return origins[chosen[::-1]], np.nanmean(values[chosen[::-1], :steps], axis=1)


def _raised(errors: Floats, shortest: int, longest: int) -> Iterator[tuple[Floats, Floats]]:
    """Each split whose latest errors are well above those before: on average, most of the time
    (so that a bad day is not enough), and still."""
    length = shortest
    while length <= longest:
        before, since = errors[:-length], errors[-length:]
        if since.mean() > _MEAN_RISE * before.mean() > 0:
            lasted = np.sort(since)[(length - 1) // 2] > _MEDIAN_RISE * np.median(before)
            if lasted and since[-shortest:].mean() > before.mean():
                yield before, since
        length = ceil(1.2 * length)


def _usual_spread(series: int, steps: int) -> float:
    """Of a stretch's mean error, as a share of it. Series and steps err partly together, so it
    falls far more slowly than it would for independent errors."""
    return float(max(_LEAST_SPREAD, 0.8 * series**-0.25 * steps**-0.15))


def _p_value(before: Floats, since: Floats, spread: float) -> float:
    """A one-sided moderated t test of the log ratio of two means of an AR(1) process.

    A few stretches can look calm by chance, so their variance is pulled toward `spread`'s.
    """
    residuals = np.r_[before / before.mean(), since / since.mean()] - 1
    count, squares = len(residuals), float(residuals @ residuals) + 1e-12
    correlation = residuals[1:] @ residuals[:-1] / squares
    # Its estimate is biased down, the more so because two means were taken out.
    correlation = float(np.clip(correlation + (2 + 4 * correlation) / count, 0, 0.9))
    freedom = max((count - 2) * (1 - correlation**2) / (1 + correlation**2), 1)
    variance = np.average([squares / (count - 2), spread**2], weights=[freedom, _PRIOR_STRETCHES])
    of_means = sum(_variance_of_mean(len(one), correlation) for one in (before, since))
    statistic = np.log(since.mean() / before.mean()) / np.sqrt(variance * of_means + _DRIFT**2)
    return float(stdtr(freedom + _PRIOR_STRETCHES, -statistic))


def _variance_of_mean(count: int, correlation: float) -> float:
    lags = np.arange(1, count)
    return float(1 + 2 * ((1 - lags / count) * correlation**lags).sum()) / count
