"""Every metric, computed from one set of forecasts. To add one, add a line to METRICS."""

from collections.abc import Callable
from dataclasses import dataclass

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
    probabilities: Floats | None = (
        None  # a classifier's, (row, class); `actual` and `point` are codes
    )

    @classmethod
    def of_classes(cls, actual: Floats, probabilities: Floats) -> "Scored":
        point = np.where(
            np.isfinite(probabilities).all(axis=1), probabilities.argmax(axis=1), np.nan
        )
        return cls(
            actual, point, np.ones(len(actual)), np.empty((len(actual), 0)), (), probabilities
        )

    @property
    def error(self) -> Floats:
        return self.point - self.actual

    def __getitem__(self, rows: Bools) -> "Scored":
        actual, point, scale = self.actual[rows], self.point[rows], self.scale[rows]
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Scored(actual, point, scale, self.quantiles[rows], self.levels, probabilities)


def _itself(value: float, _: tuple[float, ...]) -> float:
    return value


def _shortfall(value: float, _: tuple[float, ...]) -> float:
    return 1 - value


@dataclass(frozen=True)
class Metric:
    title: str
    compute: Callable[[Scored], float]  # NaN where it is undefined
    # Turns the value into something to minimise.
    loss: Callable[[float, tuple[float, ...]], float] = _itself
    needs_quantiles: bool = False
    needs: str = "actual values"  # what the data must have for it to be defined
    everywhere: bool = False  # whether one fold without that rules it out
    for_classes: bool = False
    wants_mean: bool = False  # whether a mean suits it better than a median
    is_share: bool = False  # and so is shown as a percentage

    @property
    def is_error(self) -> bool:
        """Whether it is a size of error, so that a ratio of two values means something."""
        return self.loss is _itself

    @property
    def is_best_at_one(self) -> bool:
        return self.loss is _shortfall


def metrics_for(classes: bool) -> dict[str, Metric]:
    return {name: metric for name, metric in METRICS.items() if metric.for_classes == classes}


def measure(rows: Scored) -> dict[str, float]:
    """Every metric that is defined on these rows."""
    seen = np.isfinite(rows.actual)
    rows = rows[seen]
    if not (np.isfinite(rows.point).all() and np.isfinite(rows.quantiles).all()):
        raise ValueError("the model gave forecasts that are not finite numbers")
    own = metrics_for(rows.probabilities is not None)
    usable = {n: m for n, m in own.items() if rows.levels or not m.needs_quantiles}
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


def roc_auc(happened: Bools, probabilities: Floats) -> float:
    """How often a row where it happened has the higher chance of a pair; a tie counts half."""
    others, own = np.sort(probabilities[~happened]), probabilities[happened]
    below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return _ratio(float(below.sum()), 2 * len(own) * len(others))


def _by_class(rows: Scored, score: Callable[[Bools, Floats, Bools], float]) -> float:
    """The positive class's score; with more than two, the mean over those that occur.

    Whether it is defined follows from the actuals alone, so it is the same for all candidates.
    """
    probabilities = np.asarray(rows.probabilities)
    codes = [int(k) for k in np.unique(rows.actual) if k == 1 or probabilities.shape[1] > 2]
    scores = [score(rows.actual == k, probabilities[:, k], rows.point == k) for k in codes]
    return _ratio(sum(scores), len(scores))


def _roc_auc(rows: Scored) -> float:
    return _by_class(rows, lambda happened, probabilities, _: roc_auc(happened, probabilities))


def _f1(rows: Scored) -> float:
    return _by_class(rows, lambda was, _, said: 2 * (was & said).sum() / (was.sum() + said.sum()))


def _log_loss(rows: Scored) -> float:
    given = np.asarray(rows.probabilities)[np.arange(len(rows.actual)), rows.actual.astype(int)]
    return float(-np.log(given.clip(np.finfo(float).eps)).mean())


_CHANGES = "a target that changes from one season to the next"

METRICS: dict[str, Metric] = {
    "mase": Metric("MASE", lambda r: _scaled_mean(np.abs(r.error), r.scale), needs=_CHANGES),
    "mae": Metric("MAE", lambda r: np.abs(r.error).mean()),
    "rmse": Metric("RMSE", lambda r: np.sqrt(np.mean(r.error**2)), wants_mean=True),
    "rmsle": Metric(
        "RMSLE", _rmsle, needs="a target that is never negative", everywhere=True, wants_mean=True
    ),
    "mape": Metric("MAPE (%)", _mape, needs="a target that is never zero", everywhere=True),
    "smape": Metric("sMAPE (%)", _smape),
    "wape": Metric(
        "WAPE (%)", lambda r: 100 * _ratio(np.abs(r.error).sum(), np.abs(r.actual).sum())
    ),
    "r2": Metric(
        "R²",
        lambda r: 1 - _ratio(float(np.mean(r.error**2)), float(r.actual.var())),
        loss=_shortfall,
        wants_mean=True,
    ),
    "bias": Metric(
        "Bias", lambda r: r.error.mean(), loss=lambda value, _: abs(value), wants_mean=True
    ),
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
        is_share=True,
    ),
    "roc_auc": Metric("ROC AUC", _roc_auc, _shortfall, needs="two classes", for_classes=True),
    "log_loss": Metric("Log loss", _log_loss, for_classes=True),
    "f1": Metric("F1", _f1, _shortfall, needs="the positive class", for_classes=True),
    "accuracy": Metric(
        "Accuracy",
        lambda r: np.mean(r.actual == r.point),
        _shortfall,
        for_classes=True,
        is_share=True,
    ),
}
