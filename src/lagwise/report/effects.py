"""Contributions made comparable between series, and their means."""

import itertools

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import BASE, LEVEL_DRIVER
from lagwise.report.chart import ALL
from lagwise.report.waterfall import is_start

FORECAST = ["series", "origin", "step"]  # what tells explained forecasts apart
_TERM = ["feature", "source", "driver", "value", "label", "lag", "contribution"]
MAX_STEP_GROUPS = 24
PRIOR_FORECASTS = 5


def effects(table: pd.DataFrame, scales: pd.Series | None) -> pd.DataFrame:
    """The rows that move a forecast, with `forecast` (a number) and `effect`.

    Given each series' MASE scale, an effect is a percentage of its series' usual total of absolute
    contributions, so that large series do not drown out small ones. Otherwise it is unchanged.
    """
    corrections = (table["source"] == BASE) & table["value"].isna()  # such as the floor at zero
    rows = table.loc[~(is_start(table) | corrections), [*FORECAST, *_TERM]]
    rows = rows.assign(forecast=rows.groupby(FORECAST).ngroup(), effect=rows["contribution"])
    if scales is None:
        return rows
    usual = rows["series"].map(_usual_totals(rows, scales))
    return rows.assign(effect=100 * rows["effect"] / usual.where(usual > 0, 1))


def _usual_totals(rows: pd.DataFrame, scales: pd.Series) -> pd.Series:
    """A series' own mean total, drawn towards what its scale suggests while it has few forecasts.

    Its own mean alone would make every lone forecast add up to 100%. Its scale alone would let tiny
    series swamp the rest, in a model whose base value is the mean of all series.
    """
    counts = rows.groupby("series")["forecast"].nunique()
    own = rows["effect"].abs().groupby(rows["series"]).sum() / counts
    scales = scales.where(scales > 0).reindex(own.index)
    suggested = (scales * (own / scales).dropna().quantile(0.5)).fillna(own)
    return (counts * own + PRIOR_FORECASTS * suggested) / (counts + PRIOR_FORECASTS)


def comparable_values(values: pd.Series, sizes: Floats) -> tuple[pd.Series, str]:
    """A feature's values and their title; if they grow with the series, relative to its size."""
    if sizes.max() <= 3 * sizes.min():
        return values, "The feature's value"
    own, size = values.abs(), pd.Series(sizes, values.index).where(values.notna())
    if own.nunique() > 2 and size.max() > 3 * size.min() and own.rank().corr(size.rank()) > 0.6:
        return 100 * values / size.where(size > 0), "Value (% of the series' mean size)"
    return values, "The feature's value"


def step_groups(steps: Ints) -> tuple[Ints, dict[int, str]]:
    """Each row's group, and the groups' names. Long horizons are cut into runs of steps."""
    distinct = np.unique(steps)
    many = len(distinct) > MAX_STEP_GROUPS
    parts = np.array_split(distinct, MAX_STEP_GROUPS // 2 if many else len(distinct))
    names = [f"t+{part[0]}" + (f" to t+{part[-1]}" if len(part) > 1 else "") for part in parts]
    groups = np.searchsorted([part[-1] for part in parts], steps)
    return np.asarray(groups), dict(enumerate(names))


def by_driver(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each forecast and driver, but for the level, which is where forecasts start.

    A driver that is one of the user's columns takes that column's value at the predicted time.
    """
    moves = rows[rows["driver"] != LEVEL_DRIVER]
    keys = [name for name in ("forecast", "driver", "series", "step", "steps") if name in moves]
    driver, source, feature = (moves[name].astype(str) for name in ("driver", "source", "feature"))
    shown = (source == driver) & ((moves["lag"] == 0) | (feature == source))
    moves = moves.assign(value=moves["value"].where(shown & ~is_label(moves)))
    grouped = moves.groupby(keys, sort=False, observed=True)
    return grouped.agg(effect=("effect", "sum"), value=("value", "first")).reset_index()


def is_label(rows: pd.DataFrame) -> pd.Series:
    """Which rows have a category for their value."""
    return rows["label"].notna() & (rows["label"] != "")


def main_drivers(rows: pd.DataFrame, count: int = 3) -> dict[str, float]:
    """The leading drivers, each with its share of all the drivers' absolute effects."""
    if rows.empty:
        return {}
    summed = rows.groupby(["forecast", "driver"], observed=True)["effect"].sum()
    sizes = summed.abs().groupby("driver", observed=True).sum().drop(LEVEL_DRIVER, errors="ignore")
    return dict((sizes[sizes > 0] / sizes.sum()).nlargest(count))


def importance(
    rows: pd.DataFrame, by: str, series: list[int], top: int, forecasts: pd.DataFrame
) -> pd.DataFrame:
    """The mean absolute effect of the `top` values of `by`, for each choice of series and step.

    Effects that share a value are added within a forecast first, so those that cancel count as
    nothing. `forecasts` has the series and steps of each forecast, in the order of their numbers.
    Columns: series, steps (each may be ALL), name, size; largest first.
    """
    codes, names = pd.factorize(rows[by], sort=True)
    named, sums = codes >= 0, np.zeros((len(forecasts), len(names)))
    places = rows["forecast"].to_numpy()[named], codes[named]
    np.add.at(sums, places, rows["effect"].to_numpy()[named])
    choices = np.array(list(itertools.product([ALL, *series], [ALL, *np.unique(forecasts.steps)])))
    own = forecasts[["series", "steps"]].to_numpy()
    picked = ((choices[:, None] == own) | (choices[:, None] == ALL)).all(axis=2)
    choices, picked = choices[picked.any(axis=1)], picked[picked.any(axis=1)]
    means = picked @ np.abs(sums) / picked.sum(axis=1, keepdims=True)
    order = np.argsort(-means, axis=1, kind="stable")[:, :top]
    table = pd.DataFrame(choices.repeat(order.shape[1], axis=0), columns=["series", "steps"])
    sizes = np.take_along_axis(means, order, axis=1)
    return table.assign(name=names.take(order.ravel()), size=sizes.ravel())


def swarm(effect: Floats, row: Ints, width: float) -> Floats:
    """Offsets from -1 to 1 that pile up the points of a row which share a bin of `width`."""
    piles = pd.Series(effect).groupby([row, np.round(effect / width)])
    turn = piles.cumcount().to_numpy()
    offset = (turn + 1) // 2 * np.where(turn % 2, 1, -1)
    # A pile too tall for its row is squeezed on its own, so that it does not flatten the others.
    return np.asarray(offset / np.maximum(piles.transform("size").to_numpy() / 2, 8))
