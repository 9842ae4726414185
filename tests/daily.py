"""A small run in daily use, and the deliveries that it gets."""

import shutil

import numpy as np
import pandas as pd

import lagwise

KNOWN, HORIZON = 120, 4
DATES = pd.date_range("2024-01-01", periods=400)
STORES = ("east", "north", "south", "west")


def sales(first=0, stop=KNOWN, stores=STORES):
    """Those days of each store. A value does not depend on which days are asked for."""
    day, tables = np.arange(len(DATES)), []
    for store in stores:
        rng = np.random.default_rng(list(store.encode()))
        values = (
            rng.uniform(60, 120) + 12 * np.sin(2 * np.pi * day / 7) + rng.normal(0, 2, len(day))
        )
        table = pd.DataFrame({"date": DATES, "store": store, "sales": values.round(1)})
        tables.append(table[first:stop])
    return pd.concat(tables, ignore_index=True)


def day(number, stores=STORES):
    """The delivery of the so-manieth day after the run's data, counted from 0."""
    return sales(KNOWN + number, KNOWN + number + 1, stores)


def tuned(folder, table=None, **settings):
    quick = {"search": "none", "workers": 1, "backtest.folds": 1, "holdout.refit_every": 0}
    plain = {"model": "ridge", "model.events": False, "search.baselines": False}
    return lagwise.tune(
        sales() if table is None else table,
        target="sales",
        id="store",
        horizon=HORIZON,
        run_dir=folder,
        verbose=False,
        **quick | plain | settings,
    )


def copied(run, folder):
    return lagwise.load(shutil.copytree(run.path, folder))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def log(run):
    return pd.read_parquet(run.path / "live/forecasts.parquet")
