"""skforecast's Bayesian search over a recursive LightGBM forecaster.

Its conformal intervals are calibrated on validation residuals, since those of the training rows
are too small. It has no place for past covariates, and no search space of its own.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from lightgbm import LGBMRegressor
from skforecast.model_selection import (
    TimeSeriesFold,
    backtesting_forecaster_multiseries,
    bayesian_search_forecaster_multiseries,
)
from skforecast.preprocessing import RollingFeatures
from skforecast.recursive import ForecasterRecursiveMultiSeries as Forecaster
from sklearn.preprocessing import StandardScaler
from tasks import Task

from peers import TRIALS
from peers.preparing import calendar, filled, season, validation_windows

_QUIET = {"show_progress": False, "suppress_warnings": True}


def forecast(task: Task) -> Iterator[pd.DataFrame]:
    long = filled(task)
    dates = {f"date_{field}": getattr(long["timestamp"].dt, field) for field in calendar(task)}
    known = [*task.known_covariates, *task.static_columns, *dates]
    model = None
    for history, ahead in task.windows(long.assign(**dates)):
        series = _by_item(task, history, "y")
        if model is None or set(series) != set(model.series_names_in_):
            data = {"series": series, "exog": _by_item(task, history, known)}
            held = validation_windows(task, history) * task.horizon
            times = history["timestamp"].nunique()
            folds = TimeSeriesFold(task.horizon, initial_train_size=times - held, verbose=False)
            model = model or _search(task, data, folds)
            _fit(model, data, folds)
        # Series are forecast together only if they end together.
        for _, rows in ahead.groupby(ahead.groupby("item")["timestamp"].transform("min")):
            exog = _by_item(task, rows, known)
            recent = pd.DataFrame({item: series[item] for item in exog}).asfreq(task.freq)
            yield _predict(task, model, recent.tail(model.window_size), exog)


def _by_item(task: Task, rows: pd.DataFrame, columns: str | list[str]) -> dict[str, Any]:
    groups = rows.set_index("timestamp").groupby("item")
    return {str(item): one[columns].asfreq(task.freq) for item, one in groups}


def _search(task: Task, data: dict[str, Any], folds: TimeSeriesFold) -> Forecaster:
    most = max(2, folds.initial_train_size // 2)
    lags = sorted({min(max(season(task), 3) * seasons, most) for seasons in (1, 2, 7)})

    def space(trial: Any) -> dict[str, Any]:
        return {
            "lags": trial.suggest_categorical("lags", lags),
            "n_estimators": trial.suggest_int("n_estimators", 100, 500, step=100),
            "max_depth": trial.suggest_int("max_depth", 3, 10),
            "min_child_samples": trial.suggest_int("min_child_samples", 10, 200, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.5, 1.0),
        }

    model = Forecaster(
        LGBMRegressor(random_state=0, verbose=-1),
        lags=lags[0],
        window_features=RollingFeatures(stats="mean", window_sizes=lags[0]),
        transformer_series=StandardScaler(),
    )
    bayesian_search_forecaster_multiseries(
        model, cv=folds, search_space=space, metric="mean_absolute_scaled_error",
        aggregate_metric="average", n_trials=TRIALS, **data, **_QUIET,
    )  # fmt: skip
    return model


def _fit(model: Forecaster, data: dict[str, Any], folds: TimeSeriesFold) -> None:
    if set(data["series"]) != set(model.series_names_in_):
        model.fit(**data, suppress_warnings=True)
    _, tried = backtesting_forecaster_multiseries(
        model, cv=folds, metric="mean_absolute_error", **data, **_QUIET
    )
    predicted = dict(iter(tried.dropna().groupby("level")["pred"]))
    actual = {item: data["series"][item].loc[one.index] for item, one in predicted.items()}
    model.set_out_sample_residuals(actual, predicted)


def _predict(
    task: Task, model: Forecaster, recent: pd.DataFrame, exog: dict[str, Any]
) -> pd.DataFrame:
    bounds = {}
    for low in sorted({round(min(q, 1 - q), 9) for q in task.quantile_levels} - {0.5}):
        # A few windows give each series too few residuals to split into bins.
        table = model.predict_interval(
            task.horizon, last_window=recent, exog=exog, interval=1 - 2 * low,
            use_in_sample_residuals=False, use_binned_residuals=False, suppress_warnings=True,
        )  # fmt: skip
        for level, column in ((low, "lower_bound"), (0.5, "pred"), (1 - low, "upper_bound")):
            bounds[f"q{round(level, 9)}"] = table[column].to_numpy()
    item = table["level"].to_numpy(int)
    return pd.DataFrame(bounds).assign(item=item, timestamp=table.index, point=bounds["q0.5"])
