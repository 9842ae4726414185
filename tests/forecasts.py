"""Small made-up data, and the shortest way from it to a fitted model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lagwise.api.layers import Layers
from lagwise.api.tuning import execute
from lagwise.core.forecasts import Picks
from lagwise.core.observer import Observer
from lagwise.core.space import Space
from lagwise.models.blend import forecaster
from lagwise.workflows.prepare import prepare

ROLES = {"time": "day", "target": "sales", "id": "shop"}
COVARIATES = {
    "past_covariates": ["visits"],
    "future_covariates": ["price", "weather"],
    "static_covariates": ["region"],
}
FEW_TREES = {"n_estimators": 8}


def shops(days=160, count=2, seed=0, ahead=0):
    """Daily sales that follow the weekday, the price and the weather."""
    rng, frames = np.random.default_rng(seed), []
    for shop in range(count):
        n = days + ahead
        price, weather = rng.uniform(1, 3, n), rng.choice(["sun", "rain"], n)
        sales = 60 + 10 * np.sin(np.arange(n) * 2 * np.pi / 7) - 8 * price + 6 * (weather == "sun")
        sales = (1 + shop) * (sales + rng.normal(size=n))
        frame = pd.DataFrame(
            {
                "day": pd.date_range("2023-01-02", periods=n),
                "shop": f"s{shop}",
                "sales": sales,
                "returns": 0.1 * sales + rng.uniform(size=n),
                "visits": rng.normal(100, 10, n),
                "price": price,
                "weather": weather,
                "region": ["north", "south"][shop % 2],
            }
        )
        frame.loc[days:, ["sales", "returns", "visits"]] = np.nan
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def single(values, freq="D", **columns):
    days = pd.date_range("2023-01-02", periods=len(values), freq=freq)
    return pd.DataFrame({"day": days, "shop": "s0", "sales": values, **columns})


def settings_for(family="lgbm", model=None, data=None, **settings):
    layers = Layers()
    layers.add_overlay()
    layers.add({"model": family})
    layers.add({"model": model or {}, "data": ROLES | (data or {}), "horizon": 7, **settings})
    return layers.settings()


def tuned(settings, frame):
    return execute(settings, Path(settings.run_dir), Observer(), frame).outcome


def job_for(frame, family="lgbm", model=None, data=None, **settings):
    return prepare(settings_for(family, model, data, **settings), frame)[1]


def default_of(job):
    values = job.repair(Space.parse(job.searched()).fill({}))
    assert not isinstance(values, str), values
    return values


def fitted(job, fold=None, values=None):
    """The default candidate fitted before the holdout, and the holdout's exam."""
    fold = fold or job.splits.holdout[0]
    model = forecaster(values or default_of(job), job.task).fit(job.history, job.training(fold))
    return model, job.window([fold])


def final_of(job):
    model, window = fitted(job)
    return window, window.calibrated(model.predict(job.history, window.origins, bands=True))


def every_pick(window, rows):
    shape = (len(rows), window.task.horizon, len(window.history.panel.targets))
    which, steps, targets = np.indices(shape).reshape(3, -1)
    return Picks(window.origins[np.asarray(rows)[which]], steps, targets)


def changed(job, role, where, change):
    """The same job, with `change` applied to one role's values at the positions `where`."""
    columns = getattr(job.panel, role)
    values = columns.values.copy()
    values[:, where] = change(values[:, where])
    return replace(job, panel=replace(job.panel, **{role: replace(columns, values=values)}))
