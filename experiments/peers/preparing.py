"""What a user of these tools would work out by hand."""

import pandas as pd
from tasks import Task

_PER_YEAR = {"W": 52, "M": 12, "Q": 4}


def season(task: Task) -> int:
    """Some tasks scale errors by the last value although their data has a yearly cycle."""
    return task.seasonality if task.seasonality > 1 else _PER_YEAR.get(task.freq[0], 1)


def calendar(task: Task) -> list[str]:
    """The fields of the date that vary at this frequency."""
    first, second = pd.date_range("2020-01-01", periods=2, freq=task.freq)
    days = (second - first).days
    return ["hour", "dayofweek"] if days < 1 else ["dayofweek", "month"] if days < 7 else ["month"]


def validation_windows(task: Task, history: pd.DataFrame) -> int:
    """Three, or as many as leave half of the shortest series to train on."""
    shortest = int(history.groupby("item").size().min())
    return max(1, min(3, shortest // 2 // task.horizon))


def filled(task: Task) -> pd.DataFrame:
    """The long table as numbers with no gaps. Only a gap at the start takes a later value."""
    long, columns = task.long.copy(), ["y", *task.covariates]
    for name in long[columns].select_dtypes(exclude="number"):
        long[name] = pd.factorize(long[name])[0]
    values = long[columns].astype(float).groupby(long["item"]).ffill()
    # The holdout must not fill what comes before it.
    first = values[long["window"] < 0].groupby(long["item"]).first()
    long[columns] = values.fillna(first.reindex(long["item"]).set_axis(long.index)).fillna(0)
    return long
