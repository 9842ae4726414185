"""Tables with a row for each event. Their positions are the rows, in time order."""

import numpy as np
import pandas as pd

from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import Stamps
from lagwise.data.frequency import ticks
from lagwise.data.grid import Grid, within_bounds
from lagwise.data.ids import read_ids
from lagwise.data.roles import without_role
from lagwise.data.rows import Rows
from lagwise.data.table import Table, listing
from lagwise.data.zones import resolve_zone

_MOST_REPEATS = 0.02  # fewer repeated times than this are faults in a regular table
_FEWEST_EVEN = 0.7  # of a regular table's gaps; business days have four in five


def holds_events(table: Table, stamps: Stamps, settings: DataSettings) -> bool:
    """Whether times repeat or are uneven within series, and no step was asked for."""
    if settings.freq or settings.aggregate or settings.layout != "long":
        return False
    times = ticks(stamps.written if stamps.instants is None else stamps.instants)[stamps.codes]
    series = read_ids(table, settings.id).codes
    order = np.lexsort((times, series))
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not len(gaps):
        return False
    even = np.abs(gaps - np.median(gaps)) <= 0.11 * np.median(gaps)  # as months are
    return bool(np.mean(gaps == 0) > _MOST_REPEATS or even.mean() < _FEWEST_EVEN)


def for_events(table: Table, settings: DataSettings) -> DataSettings:
    """All events form one sequence, so what describes a series describes each of its events."""
    for key in ("past_covariates", "covariates_path", "freq", "aggregate", "season"):
        if getattr(settings, key) not in (None, (), 1):
            raise LagwiseError(
                f"{table.name} has a row for each event, not regular steps, so data.{key} does not "
                "apply. Name what is known at each event in data.future_covariates, or gather "
                "the rows into steps with data.freq and data.aggregate=last."
            )
    known = (*settings.future_covariates, *settings.static_covariates)
    if not known:
        raise LagwiseError(
            f"{table.name} has uneven or repeated times, so each row is an event, classified from "
            "its own columns. Name those known at the event in data.future_covariates, from "
            f"{listing(without_role(table, settings), 20) or 'new columns'}. If it holds regular "
            "series, set data.id or data.freq."
        )
    categorical = (*settings.categorical, *(name for name in settings.id if name in known))
    update = {"future_covariates": known, "static_covariates": (), "categorical": categorical}
    return settings.model_copy(update=update | {"id": (), "layout": "events"})


def place_events(table: Table, stamps: Stamps, settings: DataSettings) -> Rows:
    """Rows of one time keep the table's order."""
    ranks, times = resolve_zone(table, stamps, np.arange(len(stamps.codes)), settings)
    inside = within_bounds(times, settings)[ranks]
    table, ranks = table.keep(inside), ranks[inside]
    order = np.argsort(ranks, kind="stable")
    first, zone = times[ranks[order[0]]], getattr(times, "tz", None)
    clock = Clock(
        first.isoformat() if isinstance(first, pd.Timestamp) else int(first),
        "events",
        zone and str(zone),
        tuple(ticks(times)[ranks[order]].tolist()),
    )
    places, grid = np.argsort(order), Grid(clock, np.arange(len(order)))
    return Rows(table, read_ids(table, ()), grid, places, places, False, int((~inside).sum()))
