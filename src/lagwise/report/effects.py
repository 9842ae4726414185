"""Contributions made comparable between series, and their means."""

import itertools

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import BASE
from lagwise.report.chart import ALL
from lagwise.report.waterfall import is_start

FORECAST = ["series", "origin", "step"]  # what tells explained forecasts apart
MAX_STEP_GROUPS = 24
PRIOR_FORECASTS = 5


def effects(table: pd.DataFrame, scales: pd.Series | None) -> pd.DataFrame:
    """The rows that move a forecast, with `forecast` (a number) and `effect`.

    Given each series' MASE scale, an effect is a percentage of its series' usual total of absolute
    contributions, so that large series do not drown out small ones. Otherwise it is unchanged.
    """
    corrections = (table["source"] == BASE) & table["value"].isna()  # such as the floor at zero
    rows = table[~(is_start(table) | corrections)]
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
    own, size = values.abs(), pd.Series(sizes, values.index).where(values.notna())
    varied = own.nunique() > 2 and size.max() > 3 * size.min()
    if varied and own.rank().corr(size.rank()) > 0.6:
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


def importance(rows: pd.DataFrame, by: str, series: list[int], top: int) -> pd.DataFrame:
    """The mean absolute effect of the `top` values of `by`, for each choice of series and step.

    Effects that share a value are added within a forecast first, so those that cancel count as
    nothing. Columns: series, steps (each may be ALL), name, size; largest first.
    """
    summed = rows.groupby(["forecast", by], observed=True)["effect"].sum().abs()
    forecasts = rows.groupby("forecast")[["series", "steps"]].first()
    sizes = summed.unstack(fill_value=0.0).reindex(forecasts.index, fill_value=0.0)
    matrix, names = sizes.to_numpy(), sizes.columns.to_numpy()
    of_series, of_steps = forecasts["series"].to_numpy(), forecasts["steps"].to_numpy()
    found = []
    for one, steps in itertools.product([ALL, *series], [ALL, *np.unique(of_steps).tolist()]):
        picked = ((of_series == one) | (one == ALL)) & ((of_steps == steps) | (steps == ALL))
        if picked.any():
            means = matrix[picked].mean(axis=0)
            order = np.argsort(-means, kind="stable")[:top]
            found += [(one, steps, names[at], means[at]) for at in order]
    return pd.DataFrame(found, columns=["series", "steps", "name", "size"])


def swarm(effect: Floats, width: float) -> Floats:
    """Offsets from -1 to 1 that pile up the points which fall in the same bin of `width`."""
    bins = pd.Series(np.round(effect / width))
    piles = bins.groupby(bins)
    turn = piles.cumcount().to_numpy()
    offset = (turn + 1) // 2 * np.where(turn % 2, 1, -1)
    # A pile too tall for its row is squeezed on its own, so that it does not flatten the others.
    return np.asarray(offset / np.maximum(piles.transform("size").to_numpy() / 2, 8))
