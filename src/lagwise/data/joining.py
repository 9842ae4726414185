"""Covariates from another file, matched to the first by id and time."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data.columns import TIMED, ColumnReader, Found
from lagwise.data.dates import read_stamps
from lagwise.data.flags import read_flags
from lagwise.data.frequency import DAY, step_ticks, ticks
from lagwise.data.grid import wall_times
from lagwise.data.ids import Ids, match_ids, read_ids, with_one_spelling
from lagwise.data.limits import MAX_STEPS, check_grid_size, check_limit
from lagwise.data.margins import without_margins
from lagwise.data.roles import infer_time
from lagwise.data.rows import Rows, place_rows
from lagwise.data.table import Table, listing


def join(main: Rows, table: Table, reader: ColumnReader) -> dict[tuple[str, str], Found]:
    """A file's columns by role and name. One that lacks an id column applies to every value of it.

    Timed columns may run past the end of the main file.
    """
    own = [(role, name) for role, names in reader.wanted.items() for name in names]
    own = [(role, name) for role, name in own if table.has(name) and not main.table.has(name)]
    if not own and reader.like is None:
        raise LagwiseError(
            f"No column of {table.name} has a role. Name some of {listing(table.names)} in "
            "data.future_covariates, data.past_covariates or data.static_covariates."
        )
    settings = reader.settings
    settings = settings.model_copy(update={"id": tuple(filter(table.has, settings.id))})
    columns = {}
    if static := [(role, name) for role, name in own if role not in TIMED]:
        ids = read_ids(table, settings.id)
        series = _match_series(main.ids, ids, table, settings.id)
        for role, name in static:
            column, values = reader.static(table, ids, role, name)
            columns[role, name] = column, np.append(values, np.nan)[series]
    if timed := [(role, name) for role, name in own if role in TIMED]:
        rows = _place(main.grid.clock, table, [name for _, name in timed], settings)
        series = _match_series(main.ids, rows.ids, table, settings.id)
        positions = _match_times(main, rows)
        length = max(len(positions), rows.grid.length)
        check_grid_size(max(len(series), len(rows.ids.keys)), length, len(timed))
        for role, name in timed:
            column, values = reader.timed(rows, role, name)
            padded = np.pad(values, (0, 1), constant_values=np.nan)  # where index -1 lands
            found = column, padded[np.ix_(series, positions)]
            columns[role, name] = reader.joined_future(*found) if role == "future" else found
            if role == "closed":
                _check_closures(main, rows, name)
    return columns


def _check_closures(main: Rows, rows: Rows, name: str) -> None:
    if (main.grid.resampled or rows.grid.resampled) and read_flags(rows.table, name).all():
        raise LagwiseError(
            f"{rows.table.name} lists only closures, so it cannot show which whole steps of "
            f"{main.grid.clock.freq} are closed. Add the open times to it, with {name!r} as 0."
        )


def _place(clock: Clock, table: Table, names: list[str], settings: DataSettings) -> Rows:
    time = settings.time if all(map(table.has, settings.time)) else infer_time(table, settings)
    own_format = None if settings.date_format == "retail" else settings.date_format
    settings = settings.model_copy(update={"time": time, "date_format": own_format})
    table = without_margins(table, settings)
    stamps = read_stamps(table, time, settings)
    table = with_one_spelling(table, settings.id, stamps.codes)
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
    update = {"freq": str(freq), "timezone": zone, "start": None}
    return place_rows(table, stamps, settings.model_copy(update=update), sparse=not past)


def _match_series(main: Ids, other: Ids, table: Table, names: tuple[str, ...]) -> Ints:
    series = match_ids(main.labels(names), other.labels(names))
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
