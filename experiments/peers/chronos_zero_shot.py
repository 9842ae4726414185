"""Amazon's pretrained Chronos-2, in its makers' package, on the last 2,048 values and covariates.

Nothing is fitted, and the series of a batch inform each other.
The weights must have been downloaded before it is timed.
"""

from collections.abc import Iterator

import pandas as pd
from chronos import Chronos2Pipeline
from tasks import Task

CONTEXT = 2048


def forecast(task: Task) -> Iterator[pd.DataFrame]:
    model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    known = ["item", "timestamp", *task.known_covariates]
    for history, ahead in task.windows():
        table = model.predict_df(
            history.groupby("item").tail(CONTEXT)[[*known, *task.past_covariates, "y"]],
            ahead[known] if task.known_covariates else None,
            id_column="item",
            target="y",
            prediction_length=task.horizon,
            quantile_levels=task.quantile_levels,
            freq=task.freq,
            cross_learning=True,
            batch_size=100,
        )
        names = dict(zip(map(str, task.quantile_levels), task.quantiles, strict=True))
        yield table.rename(columns=names | {"predictions": "point"})
