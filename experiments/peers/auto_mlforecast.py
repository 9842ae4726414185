"""mlforecast's AutoMLForecast with its own LightGBM and feature spaces, and conformal intervals.

It has no place for past covariates.
"""

import os
from collections.abc import Iterator

import pandas as pd
from mlforecast.auto import AutoLightGBM, AutoMLForecast
from mlforecast.utils import PredictionIntervals
from tasks import Task

from peers import TRIALS
from peers.preparing import filled, season, validation_windows

_NAMES = {"item": "unique_id", "timestamp": "ds"}


def forecast(task: Task) -> Iterator[pd.DataFrame]:
    model, items = None, set()
    fit = {"static_features": task.static_columns}
    columns = {
        name: _column(level)
        for name, level in zip(task.quantiles, task.quantile_levels, strict=True)
    }
    levels = sorted({_width(level) for level in task.quantile_levels} - {0})
    for history, ahead in task.windows(filled(task)):
        past = history[[*_NAMES, "y", *task.known_covariates, *task.static_columns]]
        past = past.rename(columns=_NAMES).reset_index(drop=True)
        windows = validation_windows(task, history)
        if model is None:
            search = AutoMLForecast(
                {"point": AutoLightGBM()},
                freq=task.freq,
                season_length=season(task),
                fit_config=lambda _: dict(fit),
                num_threads=os.cpu_count(),
            )
            # A trial whose lags are too long for the data should not end the search.
            search.fit(
                past, windows, task.horizon, TRIALS,
                prediction_intervals=_intervals(task, windows),
                optimize_kwargs={"catch": (ValueError,)},
            )  # fmt: skip
            model = search.models_["point"]
        elif items != set(history["item"]):
            model.fit(past, prediction_intervals=_intervals(task, windows), **fit)
        else:
            model.update(past.groupby("unique_id").tail(task.horizon))
        items = set(history["item"])
        known = ahead[[*_NAMES, *task.known_covariates]].rename(columns=_NAMES)
        table = model.predict(
            task.horizon, X_df=known if task.known_covariates else None, level=levels
        )
        wanted = columns | _NAMES | {"point": "point"}
        yield pd.DataFrame({ours: table[theirs] for ours, theirs in wanted.items()})


def _intervals(task: Task, windows: int) -> PredictionIntervals:
    """They need two windows. Series too short for that get one width for all steps."""
    if windows > 1:
        return PredictionIntervals(n_windows=2, h=task.horizon)
    return PredictionIntervals(n_windows=max(2, task.horizon // 2), h=1)


def _width(level: float) -> int:
    return round(abs(200 * level - 100))


def _column(level: float) -> str:
    return "point" if level == 0.5 else f"point-{'lo' if level < 0.5 else 'hi'}-{_width(level)}"
