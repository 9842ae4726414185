"""Drivers, without their features, for the series whose next forecast is not explained in full."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Contributions, Picks, State, Term
from lagwise.core.outcome import LEVEL_DRIVER
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.window import EvaluationWindow

EXPLANATIONS = 600  # of one forecast by one member: what is spent on more than one step or member
_MOST_STEPS = 12


def driver_cells(window: EvaluationWindow, done: Ints, members: int, most: int) -> Ints:
    """Flat indices of a few steps of each series that is not `done`, the largest first."""
    lines = window.has_history & ~np.isin(window.origins.series, done)[:, None]
    sizes = np.abs(np.nan_to_num(window.history.mean(window.origins.series, window.origins.at)))
    lines.flat[np.argsort(np.where(lines, -sizes, np.inf), axis=None, kind="stable")[most:]] = False
    count = np.clip(min(EXPLANATIONS, most) // max(1, members * lines.sum()), 1, _MOST_STEPS)
    steps = np.zeros(window.task.horizon, dtype=bool)
    steps[np.linspace(0, len(steps) - 1, count).round().astype(int)] = True
    return np.flatnonzero(lines[:, None] & (steps & window.inside)[..., None])


def member_drivers(
    job: Backtest, values: Mapping[str, Any], state: State, picks: Picks
) -> pd.Series:
    """One member's contributions, by pick and driver."""
    table = job.explain(values, [state], picks).table
    return table.groupby(["pick", "driver"])["contribution"].sum()


def as_contributions(drivers: pd.Series, point: Floats, columns: tuple[str, ...]) -> Contributions:
    """The level takes what the drivers leave of `point`: bounds, and members left out."""
    picks, names = (drivers.index.get_level_values(i).to_numpy() for i in (0, 1))
    left = point - np.bincount(picks, drivers.to_numpy(), len(point))
    sources = np.where(np.isin(names, columns), names, "series")
    own = Contributions.table_of([Term(names, sources, names, drivers.to_numpy())], picks)
    rest = Contributions.of_amounts(LEVEL_DRIVER, "series", LEVEL_DRIVER, left)
    return replace(rest, table=pd.concat([own, rest.table], ignore_index=True))
