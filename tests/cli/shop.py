"""A small made-up shop, and the cheapest settings that still run every stage."""

import numpy as np
import pandas as pd

from lagwise.cli import main

QUICK = ["workers=1", "backtest.folds=3", "holdout.origins=2", "search=none", "horizon=7"]


def sales(days=200):
    """Daily sales of two stores. More days add rows and change none."""
    day = np.arange(days)
    tables = []
    for number, store in enumerate(["north", "south"]):
        noise = np.random.default_rng(number).normal(0, 2, days)
        values = 50 + 30 * number + 12 * np.sin(2 * np.pi * day / 7) + 0.05 * day + noise
        dates = pd.date_range("2023-09-01", periods=days)
        tables.append(pd.DataFrame({"date": dates, "store": store, "sales": values.round(1)}))
    return pd.concat(tables, ignore_index=True)


def quick(path, *words):
    """The words of a quick run on the file."""
    return [f"data.path={path}", "data.target=sales", "data.id=store", *QUICK, *words]


def run(*words):
    return main([str(word) for word in words])
