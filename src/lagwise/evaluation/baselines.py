"""The simple forecasts that a model has to beat, and that may join or replace it."""

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import Forecasts
from lagwise.core.history import read
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.evaluation.window import EvaluationWindow
from lagwise.models.families import family
from lagwise.uncertainty.quantiles import from_volatility

BENCHMARK = "benchmark"  # the user's own forecast
FAMILY_OF = {"theta": "fast_theta"}  # where a baseline's family has another name
_SPARSE = 0.25  # the share of zeros from which data is sparse


def is_sparse(panel: Panel, stops: Ints) -> bool:
    """Whether values before `stops` are often zero once a series has begun, and never below."""
    values = panel.targets.values
    before = (np.arange(values.shape[1]) < stops[:, None]) & ~panel.excluded
    live = before[..., None] & np.maximum.accumulate(values > 0, axis=1) & np.isfinite(values)
    return bool((values[live] == 0).sum() > _SPARSE * live.sum() and not (values[live] < 0).any())


def baseline_names(panel: Panel, stops: Ints) -> tuple[str, ...]:
    sparse = ("zero",) * is_sparse(panel, stops)
    return (
        "naive",
        "seasonal_naive",
        "theta",
        "recent_mean",
        *sparse,
        *[BENCHMARK] * len(panel.benchmark),
    )


def baseline(name: str, window: EvaluationWindow) -> Forecasts:
    """From the values as they are, with no events taken out and nothing repaired."""
    history, origins, task = window.history, window.origins, window.task
    if not len(origins):
        return Forecasts(window.actual, np.empty((*window.actual.shape, len(task.levels))))
    if name == BENCHMARK:
        given = read(history.panel.benchmark.values, origins.series, window.positions)
        point = np.where(np.isnan(given), baseline("seasonal_naive", window).point, given)
        return Forecasts(point, from_volatility(history, origins, task))
    config = ModelConfig(family=FAMILY_OF.get(name, name), loss="absolute")
    made: Forecasts = (
        family(config.family).load("forecaster")(config, task).predict(history, origins, True)
    )
    return made
