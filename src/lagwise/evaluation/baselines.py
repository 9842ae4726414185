"""The forecasts that a model has to beat."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts
from lagwise.core.history import read
from lagwise.evaluation.window import EvaluationWindow
from lagwise.uncertainty.quantiles import from_volatility

BASELINES = ("naive", "seasonal_naive")
_SEASONS_BACK = 8  # how far a missing value is looked for, before the last value stands in


def baseline(name: str, window: EvaluationWindow) -> Forecasts:
    history, origins = window.history, window.origins
    last = np.nan_to_num(history.last(origins.series, origins.at))
    point = np.broadcast_to(last[:, None], window.actual.shape)
    if name == "seasonal_naive":
        same = _same_point(window)
        point = np.where(np.isnan(same), point, same)
    return Forecasts(point, from_volatility(history, origins, window.task))


def _same_point(window: EvaluationWindow) -> Floats:
    panel, at = window.history.panel, window.origins.at[:, None]
    positions = at + (window.positions - at) % panel.season
    same = np.full(window.actual.shape, np.nan)
    for back in range(1, _SEASONS_BACK + 1):
        earlier = read(panel.targets.values, window.origins.series, positions - back * panel.season)
        same = np.where(np.isnan(same), earlier, same)
    return same
