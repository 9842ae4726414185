"""Chooses an ARIMA's orders, after Hyndman and Khandakar: tests for differences, then AICc."""

import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.models.statistical.sarima import Orders, Process

_STRONG_SEASON = 0.64  # of the variance that the trend leaves
_KPSS_5_PERCENT = 0.463
_STARTS = (Orders(), Orders(2, 2, 1, 1), Orders(1, 0, 1, 0), Orders(0, 1, 0, 1))
_MOVES = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (1, 1, 0, 0), (0, 0, 1, 1))
_VALUES_PER_COEFFICIENT = 5


def differencing(values: Floats, season: int, most: int, most_seasonal: int) -> Process:
    """`values` has no gaps, and is scaled to a deviation near 1."""
    seasonal = season > 1 and most_seasonal > 0 and _strength(values, season) > _STRONG_SEASON
    process = Process(season=season, D=int(seasonal))
    while process.d < most and _wanders(process.differenced(values)):
        process.d += 1
    return process


def select(process: Process, changes: Floats, seen: Bools, most: Orders) -> Process:
    """Step to the best neighbouring orders until none has a lower AICc."""
    n = int(seen.sum())

    @cache
    def scored(orders: Orders) -> tuple[float, Process]:
        fitted, k = process.fitted(orders, changes, seen), sum(orders) + 1
        return misfit(fitted.errors(changes)[seen]) + 2 * k * n / max(n - k - 1, 1), fitted

    def best(candidates: list[Orders]) -> Orders:
        bounded = (Orders(*np.clip(orders, 0, most).tolist()) for orders in candidates)
        able = (orders for orders in bounded if sum(orders) * _VALUES_PER_COEFFICIENT <= n)
        return min(able, key=lambda orders: scored(orders)[0])

    chosen = best([process.orders] if any(process.orders) else list(_STARTS))
    while (better := best([chosen, *_neighbours(chosen)])) != chosen:
        chosen = better
    return scored(chosen)[1]


def misfit(errors: Floats) -> float:
    """Minus twice the log likelihood, but for a constant. Errors at rounding size all tie."""
    return len(errors) * float(np.log(max(float(np.mean(errors**2)), 1e-12)))


def _neighbours(orders: Orders) -> Iterator[Orders]:
    for move in _MOVES:
        for sign in (-1, 1):
            yield Orders(*(order + sign * by for order, by in zip(orders, move, strict=True)))


def _strength(values: Floats, season: int) -> float:
    from statsmodels.tsa.seasonal import STL

    parts = STL(values, period=season, seasonal=11, seasonal_deg=0).fit(inner_iter=2)
    both = np.var(parts.resid + parts.seasonal)
    return float(1 - np.var(parts.resid) / both) if both > 1e-12 else 0.0


def _wanders(values: Floats) -> bool:
    from statsmodels.tsa.stattools import kpss

    if len(values) < 8 or values.std() < 1e-6:
        return False
    with warnings.catch_warnings(action="ignore"):  # about the p-value, which is not used
        return bool(kpss(values, nlags=int(3 * np.sqrt(len(values)) / 13))[0] > _KPSS_5_PERCENT)
