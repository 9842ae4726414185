"""Quick forecasts of many aggregates at once: Holt-Winters exponential smoothing.

Nothing is optimised or kept. A grid of settings runs over each series side by side, and their
forecasts are averaged with weights that follow their one-step errors.
"""

from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

from lagwise.core.arrays import Floats

_LEVEL_RATES, _SEASON_RATES = (0.05, 0.15, 0.3, 0.55, 0.9), (0.0, 0.2)
# Whether it starts with the history's drift, how fast it learns, and its damping.
_TRENDS = ((0, 0.0, 0.0), (1, 0.0, 1.0), (1, 0.1, 0.95))
_GRID = np.array([(a, g, *t) for a, g, t in product(_LEVEL_RATES, _SEASON_RATES, _TRENDS)])
_MOST_EVIDENCE = 30  # errors; more would let one setting take all of the weight
_STATES_AT_ONCE = 2_000_000


def smoothed(values: Floats, season: int, steps: int) -> Floats:
    """The next `steps` of each row of `values`, which has no gaps.

    A row that stays well above zero is smoothed as logarithms, so its season grows with it.
    """
    season = season if values.shape[1] >= 2 * season else 1
    in_logs = values.min(axis=1, keepdims=True) > 0.1 * np.abs(values).mean(axis=1, keepdims=True)
    values = np.log(values, where=in_logs, out=values.astype(float))
    pieces = np.array_split(
        values, 1 + len(values) * len(_GRID) * (season + steps) // _STATES_AT_ONCE
    )
    found = np.concatenate([_holt_winters(one, season, steps) for one in pieces if len(one)])
    return np.exp(found, where=in_logs, out=found)


def _holt_winters(values: Floats, season: int, steps: int) -> Floats:
    length = values.shape[1]
    level_rate, season_rate, drifts, trend_rate, damping = _GRID.T[..., None]
    start, drift, cycle = _first_states(values, season)
    level, trend = start - drifts * drift * (season + 1) / 2, drifts * drift
    cycles, squares = np.repeat(cycle.T[:, None], len(_GRID), axis=1), np.zeros_like(level)
    season_rate = season_rate * (1 - level_rate) * (season > 1)
    for at, value in enumerate(values.T):
        trend = damping * trend
        error = value - level - trend - cycles[at % season]
        level = level + trend + level_rate * error
        trend += level_rate * trend_rate * error
        cycles[at % season] += season_rate * error
        squares += error**2
    ahead = np.arange(steps)
    growth = np.cumsum(damping ** (ahead[:, None, None] + 1), axis=0)
    forecasts = level + growth * trend + cycles[(length + ahead) % season]
    squares += np.finfo(float).tiny
    weights = (squares.min(axis=0) / squares) ** (min(length, _MOST_EVIDENCE) / 2)
    return np.asarray(((forecasts * weights).sum(axis=1) / weights.sum(axis=0)).T)


def _first_states(values: Floats, season: int) -> tuple[Floats, Floats, Floats]:
    """The level, the drift and the season, by classical decomposition."""
    length = values.shape[1]
    moving = uniform_filter1d(values, season, axis=1, mode="reflect")
    phases = np.arange(length) % season == np.arange(season)[:, None]
    cycle = (values - moving) @ phases.T / phases.sum(axis=1)
    cycle -= cycle.mean(axis=1, keepdims=True)
    times = np.arange(length) - (length - 1) / 2
    drift = (values - cycle @ phases) @ times / max(times @ times, 1)
    return values[:, :season].mean(axis=1), drift, cycle
