"""Every metric, computed from one set of forecasts. To add one, add a line to METRICS."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lagwise.core.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Scored:
    """Forecasts beside actuals, one row each. Rows with no actual are left out by `measure`."""

    actual: Floats
    point: Floats
    scale: Floats  # mean absolute seasonal change before the origin; NaN where there is none
    quantiles: Floats  # (row, level)
    levels: tuple[float, ...]

    @property
    def error(self) -> Floats:
        return self.point - self.actual

    def __getitem__(self, rows: Bools) -> "Scored":
        return Scored(
            self.actual[rows], self.point[rows], self.scale[rows], self.quantiles[rows], self.levels
        )


@dataclass(frozen=True)
class Metric:
    title: str
    compute: Callable[[Scored], float]  # NaN where it is undefined
    # Turns the value into something to minimise.
    loss: Callable[[float, tuple[float, ...]], float] = field(default=lambda value, _: value)
    needs_quantiles: bool = False
    needs: str = "actual values"  # what the data must have for it to be defined
    everywhere: bool = False  # whether one fold without that rules it out


def measure(rows: Scored) -> dict[str, float]:
    """Every metric that is defined on these rows."""
    seen = np.isfinite(rows.actual)
    rows = rows[seen]
    if not (np.isfinite(rows.point).all() and np.isfinite(rows.quantiles).all()):
        raise ValueError("the model gave forecasts that are not finite numbers")
    usable = {n: m for n, m in METRICS.items() if rows.levels or not m.needs_quantiles}
    values = {name: metric.compute(rows) for name, metric in usable.items() if seen.any()}
    return {name: float(value) for name, value in values.items() if np.isfinite(value)}


def pinball(rows: Scored) -> Floats:
    """Twice the quantile loss of each row, averaged over the levels."""
    miss, levels = rows.actual[:, None] - rows.quantiles, np.asarray(rows.levels)
    return np.asarray(2 * np.maximum(levels * miss, (levels - 1) * miss).mean(axis=1))


def band(levels: tuple[float, ...]) -> float:
    """The share of actuals that the outermost quantiles should enclose."""
    return levels[-1] - levels[0]


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else np.nan


def _scaled_mean(losses: Floats, scale: Floats) -> float:
    usable = scale > 0
    return _ratio(float((losses[usable] / scale[usable]).sum()), int(usable.sum()))


def _rmsle(rows: Scored) -> float:
    if (rows.actual < 0).any():
        return np.nan
    return float(np.sqrt(np.mean((np.log1p(rows.point.clip(0)) - np.log1p(rows.actual)) ** 2)))


def _mape(rows: Scored) -> float:
    return float(100 * np.abs(rows.error / rows.actual).mean()) if rows.actual.all() else np.nan


def _smape(rows: Scored) -> float:
    size = np.abs(rows.actual) + np.abs(rows.point)
    return float(200 * np.mean(np.abs(rows.error) / np.where(size > 0, size, 1)))


def _coverage(rows: Scored) -> float:
    inside = (rows.quantiles[:, 0] <= rows.actual) & (rows.actual <= rows.quantiles[:, -1])
    return float(inside.mean())


_CHANGES = "a target that changes from one season to the next"

METRICS: dict[str, Metric] = {
    "mase": Metric("MASE", lambda r: _scaled_mean(np.abs(r.error), r.scale), needs=_CHANGES),
    "mae": Metric("MAE", lambda r: np.abs(r.error).mean()),
    "rmse": Metric("RMSE", lambda r: np.sqrt(np.mean(r.error**2))),
    "rmsle": Metric("RMSLE", _rmsle, needs="a target that is never negative", everywhere=True),
    "mape": Metric("MAPE (%)", _mape, needs="a target that is never zero", everywhere=True),
    "smape": Metric("sMAPE (%)", _smape),
    "wape": Metric(
        "WAPE (%)", lambda r: 100 * _ratio(np.abs(r.error).sum(), np.abs(r.actual).sum())
    ),
    "r2": Metric(
        "R²",
        lambda r: 1 - _ratio(float(np.mean(r.error**2)), float(r.actual.var())),
        loss=lambda value, _: 1 - value,
    ),
    "bias": Metric("Bias", lambda r: r.error.mean(), loss=lambda value, _: abs(value)),
    "sql": Metric(
        "Scaled quantile loss",
        lambda r: _scaled_mean(pinball(r), r.scale),
        needs_quantiles=True,
        needs=_CHANGES,
    ),
    "coverage": Metric(
        "Coverage",
        _coverage,
        loss=lambda value, levels: abs(value - band(levels)),
        needs_quantiles=True,
    ),
}
