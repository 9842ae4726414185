"""Every metric, computed from one set of forecasts. To add one, add a line to METRICS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lagwise.core.arrays import Bools, Floats, ratio
from lagwise.core.functions import own_function


@dataclass(frozen=True, eq=False)
class Scored:
    """Forecasts beside actuals, one row each. Rows with no actual are left out by `measure`."""

    actual: Floats
    point: Floats
    scale: Floats  # mean absolute seasonal change before the origin; NaN where there is none
    quantiles: Floats  # (row, level)
    levels: tuple[float, ...]
    # A classifier's, (row, class); `actual` and `point` are then codes.
    probabilities: Floats | None = None
    squared_scale: Floats | None = None  # the mean squared seasonal change
    weights: Floats | None = None

    @classmethod
    def of_classes(cls, actual: Floats, probabilities: Floats) -> "Scored":
        known = np.isfinite(probabilities).all(axis=1)
        point = np.where(known, probabilities.argmax(axis=1), np.nan)
        return cls(
            actual, point, np.ones(len(actual)), np.empty((len(actual), 0)), (), probabilities
        )

    @property
    def error(self) -> Floats:
        return self.point - self.actual

    def mean(self, values: Floats | Bools) -> float:
        """Weighted, over the rows where `values` is defined."""
        weights = np.isfinite(values) * (1.0 if self.weights is None else self.weights)
        return _ratio(float(np.nansum(values * weights)), float(weights.sum()))

    def __getitem__(self, rows: Bools) -> "Scored":
        arrays: dict[str, Any] = {
            name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)
        }
        return replace(self, **arrays)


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


class Metrics(dict[str, Metric]):
    """A name with a dot is the user's own function of actuals and forecasts; lower is better.

    It is imported only when it is computed, so showing a saved score runs no code.
    """

    def __missing__(self, name: str) -> Metric:
        if "." not in name:
            raise KeyError(name)

        def compute(rows: Scored) -> float:
            return float(own_function("metric", name)(rows.actual.copy(), rows.point.copy()))

        return Metric(name.rpartition(".")[2], compute)


def metrics_for(classes: bool, also: str | None = None) -> dict[str, Metric]:
    own = {name: metric for name, metric in METRICS.items() if metric.for_classes == classes}
    return own | ({also: METRICS[also]} if also and also not in METRICS else {})


def measure(rows: Scored, also: str | None = None) -> dict[str, float]:
    """Every built-in metric that is defined on these rows, and `also` a user's own."""
    seen = np.isfinite(rows.actual)
    rows = rows[seen]
    if not (np.isfinite(rows.point).all() and np.isfinite(rows.quantiles).all()):
        raise ValueError("the model gave forecasts that are not finite numbers")
    own = metrics_for(rows.probabilities is not None, also)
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


def _rmsse(rows: Scored) -> float:
    """Pooled before the root is taken. A mean of each series' own would favour too low
    forecasts."""
    scale = np.full(len(rows.actual), np.nan) if rows.squared_scale is None else rows.squared_scale
    return float(np.sqrt(rows.mean(ratio(rows.error**2, scale))))


def _rmsle(rows: Scored) -> float:
    if (rows.actual < 0).any():
        return np.nan
    return float(np.sqrt(rows.mean((np.log1p(rows.point.clip(0)) - np.log1p(rows.actual)) ** 2)))


def _mape(rows: Scored) -> float:
    return 100 * rows.mean(np.abs(rows.error / rows.actual)) if rows.actual.all() else np.nan


def _smape(rows: Scored) -> float:
    size = np.abs(rows.actual) + np.abs(rows.point)
    return 200 * rows.mean(np.abs(rows.error) / np.where(size > 0, size, 1))


def _r2(rows: Scored) -> float:
    return 1 - _ratio(
        rows.mean(rows.error**2), rows.mean((rows.actual - rows.mean(rows.actual)) ** 2)
    )


def _coverage(rows: Scored) -> float:
    return rows.mean((rows.quantiles[:, 0] <= rows.actual) & (rows.actual <= rows.quantiles[:, -1]))


def _scikit(name: str, *arguments: Any, **options: Any) -> float:
    import sklearn.metrics  # slow to import, and needed only for labels

    return float(getattr(sklearn.metrics, name)(*arguments, **options))


def roc_auc(happened: Bools, probabilities: Floats) -> float:
    return (
        _scikit("roc_auc_score", happened, probabilities)
        if 0 < happened.sum() < len(happened)
        else np.nan
    )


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
    return _by_class(rows, lambda was, _, said: _scikit("f1_score", was, said))


def _log_loss(rows: Scored) -> float:
    labels = np.arange(np.asarray(rows.probabilities).shape[1])
    return _scikit("log_loss", rows.actual, rows.probabilities, labels=labels)


_CHANGES = "a target that changes from one season to the next"

METRICS = Metrics(
    {
        "mase": Metric("MASE", lambda r: r.mean(ratio(np.abs(r.error), r.scale)), needs=_CHANGES),
        "rmsse": Metric("RMSSE", _rmsse, needs=_CHANGES, wants_mean=True),
        "mae": Metric("MAE", lambda r: r.mean(np.abs(r.error))),
        "rmse": Metric("RMSE", lambda r: np.sqrt(r.mean(r.error**2)), wants_mean=True),
        "rmsle": Metric(
            "RMSLE",
            _rmsle,
            needs="a target that is never negative",
            everywhere=True,
            wants_mean=True,
        ),
        "mape": Metric("MAPE (%)", _mape, needs="a target that is never zero", everywhere=True),
        "smape": Metric("sMAPE (%)", _smape),
        "wape": Metric(
            "WAPE (%)", lambda r: 100 * _ratio(r.mean(np.abs(r.error)), r.mean(np.abs(r.actual)))
        ),
        "r2": Metric(
            "R²",
            _r2,
            loss=_shortfall,
            wants_mean=True,
        ),
        "bias": Metric(
            "Bias", lambda r: r.mean(r.error), loss=lambda value, _: abs(value), wants_mean=True
        ),
        "sql": Metric(
            "Scaled quantile loss",
            lambda r: r.mean(ratio(pinball(r), r.scale)),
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
)
