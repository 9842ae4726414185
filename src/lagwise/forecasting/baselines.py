"""The forecasts that a model has to beat."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.forecasting.bands import from_volatility
from lagwise.forecasting.forecaster import Forecasts
from lagwise.forecasting.history import read
from lagwise.forecasting.scoring import Exam

BASELINES = ("naive", "seasonal_naive")
_SEASONS_BACK = 8  # how far a missing value is looked for, before the last value stands in


def baseline(name: str, exam: Exam) -> Forecasts:
    history, origins = exam.history, exam.origins
    last = np.nan_to_num(history.last(origins.series, origins.at))
    point = np.broadcast_to(last[:, None], exam.actual.shape)
    if name == "seasonal_naive":
        same = _same_point(exam)
        point = np.where(np.isnan(same), point, same)
    return Forecasts(point, from_volatility(history, origins, exam.task))


def _same_point(exam: Exam) -> Floats:
    panel, at = exam.history.panel, exam.origins.at[:, None]
    positions = at + (exam.positions - at) % panel.season
    same = np.full(exam.actual.shape, np.nan)
    for back in range(1, _SEASONS_BACK + 1):
        earlier = read(panel.targets.values, exam.origins.series, positions - back * panel.season)
        same = np.where(np.isnan(same), earlier, same)
    return same
