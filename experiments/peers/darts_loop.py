"""Darts' LightGBMModel at its defaults, retrained at each origin by `historical_forecasts`.

Nothing is tuned. The default chunk of one step is its cheapest honest set-up: with a chunk of the
whole horizon it would train a booster for every step and quantile at every origin.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing.transformers import Scaler
from darts.models import LightGBMModel
from tasks import Task

from peers.preparing import calendar, filled, season

SAMPLES = 100


def forecast(task: Task) -> Iterator[pd.DataFrame]:
    long = filled(task)
    origins = pd.concat(ahead for _, ahead in task.windows()).groupby("item")["timestamp"].min()
    spans = long.groupby("item")["timestamp"].agg(["min", "max"]).loc[origins.index]
    # A global backtest cuts series to their common span, so only equal spans share a model.
    for (*_, start), group in spans.assign(start=origins).groupby(["min", "max", "start"]):
        yield from _backtest(task, long[long["item"].isin(group.index)], start)


def _backtest(task: Task, long: pd.DataFrame, start: pd.Timestamp) -> Iterator[pd.DataFrame]:
    items = {item: rows.set_index("timestamp") for item, rows in long.groupby("item")}

    def series(columns: list[str]) -> list[TimeSeries] | None:
        if not columns:
            return None
        return [TimeSeries.from_dataframe(rows[columns], freq=task.freq) for rows in items.values()]

    known = [*task.known_covariates, *task.static_columns]
    history = long.loc[long["timestamp"] < start, "timestamp"].nunique()
    model = LightGBMModel(
        lags=max(1, min(max(2 * season(task), 12), history // 2)),
        # A shorter lag would read the covariate's future.
        lags_past_covariates=[-task.horizon] if task.past_covariates else None,
        lags_future_covariates=[0],
        add_encoders={"datetime_attribute": {"future": calendar(task)}},
        likelihood="quantile",
        quantiles=task.quantile_levels,
        random_state=0,
        verbose=-1,
    )
    backtests = model.historical_forecasts(
        series(["y"]),
        past_covariates=series(task.past_covariates),
        future_covariates=series(known),
        start=start,
        forecast_horizon=task.horizon,
        stride=task.horizon,
        retrain=True,
        apply_globally=True,
        last_points_only=False,
        num_samples=SAMPLES,
        data_transformers={"series": Scaler()},
    )
    for item, forecasts in zip(items, backtests, strict=True):
        samples = np.concatenate([one.all_values()[:, 0] for one in forecasts])
        quantiles = np.quantile(samples, task.quantile_levels, axis=1)
        yield pd.DataFrame(dict(zip(task.quantiles, quantiles, strict=True))).assign(
            item=item,
            timestamp=np.concatenate([one.time_index for one in forecasts]),
            point=np.median(samples, axis=1),
        )
