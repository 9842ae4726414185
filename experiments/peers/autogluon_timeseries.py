"""AutoGluon-TimeSeries' medium_quality preset without its pretrained models.

That leaves seasonal naive, ETS, Theta, two tabular models and their ensemble.
"""

import tempfile
from collections.abc import Iterator

import pandas as pd
from autogluon.timeseries import TimeSeriesDataFrame, TimeSeriesPredictor
from tasks import Task

PRETRAINED = ["Chronos", "Chronos2", "Toto", "Toto2"]


def forecast(task: Task) -> Iterator[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as folder:
        predictor = TimeSeriesPredictor(
            target="y",
            known_covariates_names=task.known_covariates,
            prediction_length=task.horizon,
            freq=task.freq,
            eval_metric="SQL",
            eval_metric_seasonal_period=task.seasonality,
            quantile_levels=task.quantile_levels,
            path=folder,
            verbosity=1,
        )
        for window, (history, ahead) in enumerate(task.windows()):
            past = _frame(history, ["y", *task.known_covariates, *task.past_covariates])
            if task.static_columns:
                static = history.groupby("item")[task.static_columns].first()
                past.static_features = static.rename_axis("item_id")
            if window == 0:  # its models take new series as they are
                predictor.fit(past, presets="medium_quality", excluded_model_types=PRETRAINED)
            known = _frame(ahead, task.known_covariates) if task.known_covariates else None
            table = pd.DataFrame(predictor.predict(past, known)).add_prefix("q")
            table["point"] = table.get("q0.5", table["qmean"])
            yield table.rename_axis(["item", "timestamp"]).reset_index()


def _frame(rows: pd.DataFrame, columns: list[str]) -> TimeSeriesDataFrame:
    return TimeSeriesDataFrame.from_data_frame(rows[["item", "timestamp", *columns]], "item")
