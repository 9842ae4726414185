"""A small made-up outcome, with text that files tend to mangle."""

import numpy as np
import pandas as pd

from lagwise.core.clock import Clock
from lagwise.core.outcome import Outcome, Summary
from lagwise.core.panel import Column, Columns, Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Fold, Splits

IDS = ("=1+1", "007", "NA")
MODEL_FILES = {"booster.txt": b"tree\n", "members/0.skops": bytes(range(256))}


def make_panel(steps=6):
    values = np.arange(3.0 * steps).reshape(3, steps, 1)
    values[1, 2] = np.nan
    return Panel(
        ids=IDS,
        clock=Clock("2024-03-31T00:00:00+00:00", "h", "CET"),
        targets=Columns((Column("sales"),), values),
        past=Columns((), np.empty((3, steps, 0))),
        future=Columns((Column("T [°C]"),), values / 7),
        static=Columns((Column("size", ("small", "large")),), np.array([[0.0], [1.0], [0.0]])),
        seasons=(2,),
        source="sales.csv",
        notes=("A column was left out.",),
    )


def make_settings(**changes):
    model = {"family": "lgbm", "params": {"depth": {"low": 1, "high": 5}}}
    data = {"path": "sales.csv", "target": "sales"}
    return Settings(**{"model": model, "data": data, "horizon": 2, **changes})


def make_outcome(settings=None):
    times = pd.date_range("2024-03-31", periods=3, freq="h", tz="CET", unit="us")
    forecast = pd.DataFrame({"id": IDS, "timestamp": times, "point": [-1 / 3, 0.1, 1e300]})
    winner = {"family": "lgbm", "params": {"depth": 3, "rate": 1e-05, "share": 1.0}}
    summary = Summary(
        metric="mase",
        winner={
            **{"id": "t1", "score": 0.1 + 0.2, "std": None, "description": "A model"},
            **{"settings": winner, "weights": {"t1": 1.0}},
        },
        holdout={"mase": 0.5, "mape": None},
        baselines={"naive": {"mase": 1.0}},
        skill={"baseline": "naive", "metric": "mase", "value": 0.5, "low": None, "high": None},
        beats_baseline=True,
        explained={"method": "exact", "sample": "All rows.", "notes": []},
        warnings=[],
        space={},
        seconds={"total": 1.0},
        versions={},
        fingerprint="0",
    )
    return Outcome(
        settings=settings or make_settings(),
        panel=make_panel(),
        splits=Splits(2, 0, "calendar", (Fold((-4,), 3),), (Fold((-2,)),)),
        summary=summary,
        trials=pd.DataFrame({"trial": ["t1"], "score": [0.3], "error": ["@cause"]}),
        holdout=forecast.assign(actual=[1.0, np.nan, 2.0]),
        forecast=forecast,
        shap=forecast.assign(feature=pd.Categorical(["a", "b", "a"])),
        forecast_shap=pd.DataFrame({"contribution": np.empty(0)}),
    )
