"""Covariates from a second file, matched to the first by id and time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Panel
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import read_stamps
from lagwise.data.frequency import DAY, step_ticks, ticks
from lagwise.data.grid import wall_times
from lagwise.data.ids import Ids, read_ids
from lagwise.data.limits import MAX_STEPS, check_grid_size, check_limit
from lagwise.data.roles import COVARIATES, infer_time
from lagwise.data.rows import Rows, gather_covariate, per_series, place_rows, read_covariate
from lagwise.data.table import Table, listing


@dataclass(frozen=True, eq=False)
class Joined:
    length: int  # of the grid, which the second file may extend
    columns: dict[str, tuple[Column, Floats]]


def join(main: Rows, table: Table, settings: DataSettings, like: Panel | None) -> Joined:
    """A file that lacks an id column applies to every value of it."""
    names = [n for key in COVARIATES for n in getattr(settings, key) if not main.table.has(n)]
    if not names:
        raise LagwiseError(
            f"No column of {table.name} has a role. Name some of {listing(table.names)} in "
            "data.future_covariates, data.past_covariates or data.static_covariates."
        )
    settings = settings.model_copy(update={"id": tuple(filter(table.has, settings.id))})
    columns, length = {}, main.grid.length
    if static := [name for name in names if name in settings.static_covariates]:
        ids = read_ids(table, settings.id)
        series = _match_series(main.ids, ids, table, settings.id)
        for name in static:
            column, values = read_covariate(table, name, settings, like)
            columns[name] = (
                column,
                np.append(per_series(table, ids, column, values), np.nan)[series],
            )
    if timed := [name for name in names if name not in static]:
        rows = _place(main.grid.clock, table, timed, settings)
        series = _match_series(main.ids, rows.ids, table, settings.id)
        positions = _match_times(main, rows)
        length = len(positions)
        check_grid_size(
            max(len(series), len(rows.ids.keys)), max(length, rows.grid.length), len(timed)
        )
        for name in timed:
            column, values = read_covariate(rows.table, name, settings, like)
            array = gather_covariate(rows, column, values, settings)
            padded = np.pad(array, (0, 1), constant_values=np.nan)  # where index -1 lands
            columns[name] = column, padded[np.ix_(series, positions)]
    return Joined(length, columns)


def _place(clock: Clock, table: Table, names: list[str], settings: DataSettings) -> Rows:
    time = settings.time if all(map(table.has, settings.time)) else infer_time(table, settings)
    stamps = read_stamps(table, time, settings)
    if isinstance(stamps.written, pd.DatetimeIndex) != clock.has_dates:
        raise LagwiseError(f"One of the two files has dates and the other integers in {time[0]!r}.")
    freq = clock.freq
    # A past covariate of a longer period would be read before that period is over.
    past = [name for name in names if name in settings.past_covariates]
    if clock.has_dates and step_ticks(freq) < DAY and stamps.written.is_normalized:
        freq = "D"
        if past:
            raise LagwiseError(
                f"{listing(past)} in {table.name} is daily, so as a past covariate it would tell "
                f"each morning about its evening. Give it at steps of {clock.freq}."
            )
    zone = settings.timezone or (clock.timezone if stamps.instants is not None else None)
    update = {"time": time, "freq": str(freq), "timezone": zone, "start": None}
    return place_rows(table, stamps, settings.model_copy(update=update), sparse=not past)


def _match_series(main: Ids, other: Ids, table: Table, names: tuple[str, ...]) -> Ints:
    series = pd.Index(other.labels(names)).get_indexer(main.labels(names))
    if (series < 0).all():
        raise LagwiseError(
            f"No id in {table.name} ({listing(other.labels(names), 3)}) matches one in the data "
            f"({listing(main.labels(names), 3)}). Ids are compared as text."
        )
    return np.asarray(series)


def _match_times(main: Rows, other: Rows) -> Ints:
    """For each position of the main grid, extended to the other's end, the other's position."""
    clock, name = main.grid.clock, other.table.name
    theirs = other.grid.clock.times(np.arange(other.grid.length))
    by_day = clock.has_dates and step_ticks(clock.freq) < DAY <= step_ticks(other.grid.clock.freq)
    if not by_day and (clock.timezone is None) != (other.grid.clock.timezone is None):
        raise LagwiseError(
            f"Only one of {main.table.name} and {name} has UTC offsets. Set data.timezone."
        )
    span = ticks(theirs)[-1] - ticks(clock.times(np.array([0])))[0] + 2 * DAY * by_day
    steps = span / step_ticks(clock.freq)
    check_limit(steps, MAX_STEPS, f"steps up to {theirs[-1]} in {name}", "Set data.end.")
    ours = clock.times(np.arange(max(int(steps * 1.01) + 5, main.grid.length)))
    positions = theirs.get_indexer(wall_times(ours).normalize() if by_day else ours)
    if (positions[: main.grid.length] < 0).all():
        raise LagwiseError(
            f"No time in {name} ({theirs[0]} to {theirs[-1]}) matches one in {main.table.name} "
            f"({ours[0]} to {ours[main.grid.length - 1]}). It must cover the history too."
        )
    return np.asarray(positions[: max(np.flatnonzero(positions >= 0)[-1] + 1, main.grid.length)])
