"""The user's calendar of named days and periods, from `data.calendar_path`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import NamedPeriod, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.cells import as_text
from lagwise.data.dates import read_stamps
from lagwise.data.files import read_file
from lagwise.data.table import Table, listing

_OWN_COLUMNS = ("date", "start", "end", "name")


def load_calendar(settings: DataSettings, like: Panel | None) -> Table | None:
    """None without a file. A run keeps its calendar, so that its folder works elsewhere too."""
    path = settings.calendar_path
    if path is None or (like and like.calendar and not Path(path).expanduser().exists()):
        return None
    table = read_file(path, DataSettings(time=_OWN_COLUMNS, encoding=settings.encoding))
    if not table.has("name") or not (table.has("date") or table.has("start")):
        raise LagwiseError(
            f"data.calendar_path: {table.name} needs the columns 'date' (or 'start' and 'end') "
            f"and 'name', and has {listing(table.names)}."
        )
    return table


def scope_columns(table: Table | None) -> list[str]:
    """The columns that may say where a period applies."""
    return [name for name in table.names if folded(name) not in _OWN_COLUMNS] if table else []


def with_calendar(panel: Panel, table: Table, settings: DataSettings, like: Panel | None) -> Panel:
    if not panel.clock.has_dates:
        raise LagwiseError("data.calendar_path needs dates, but the time column holds integers.")
    names = as_text(table.column("name"))
    if (empty := (names == "").to_numpy(dtype=bool)).any():
        raise table.fault("name", empty, "has rows with no name", "Fill or remove them.")
    scopes = _scopes(panel, table)
    rows = zip(names, *_spans(table, settings), scopes, strict=True)
    periods = {NamedPeriod(*row) for row in rows if row[-1] != ()}
    if not periods and like is None:
        raise LagwiseError(
            f"No row of {table.name} applies to any series. Spell the values of "
            f"{listing(scope_columns(table))} as in the data, or leave them empty for all series."
        )
    notes = list(panel.notes)
    if unused := [name for name in scope_columns(table) if panel.attribute(name) is None]:
        notes.append(f"Columns of {table.name} not in the data are left out: {listing(unused)}.")
    if () in scopes:
        notes.append(f"Rows of {table.name} that apply to no series: {scopes.count(()):,}.")
    ordered = sorted(periods, key=lambda one: (one.start, one.end, one.name, one.ids or ()))
    return replace(panel, calendar=tuple(ordered), notes=tuple(notes))


def _spans(table: Table, settings: DataSettings) -> tuple[list[str], list[str]]:
    """Each row's first and last day. One with no end lasts a day."""
    blank = pd.Series("", index=table.frame.index)
    date, start, end = (
        as_text(table.column(name)) if table.has(name) else blank for name in _OWN_COLUMNS[:3]
    )
    start = start.mask(start == "", date)
    # As one column, so that all cells settle the order of day and month together.
    name = "date" if table.has("date") else "start"
    both = replace(table, frame=pd.concat([start, end.mask(end == "", start)]).to_frame(name))
    stamps = read_stamps(both, (name,), DataSettings(date_order=settings.date_order))
    if not isinstance(stamps.written, pd.DatetimeIndex):
        raise LagwiseError(f"{table.name} must hold dates, such as 2024-12-25.")
    first, last = np.split(stamps.written.strftime("%Y-%m-%d").to_numpy()[stamps.codes], 2)
    if (last < first).any():
        raise table.fault("end", last < first, "has ends before their start", "Correct them.")
    return list(first), list(last)


def _scopes(panel: Panel, table: Table) -> list[tuple[str, ...] | None]:
    """The ids that each row applies to; None for all. An empty cell matches every series."""
    known = {name: own for name in scope_columns(table) if (own := panel.attribute(name))}
    if not known:
        return [None] * len(table.frame)
    series = np.array([_keys(pd.Series(own, dtype=object)) for own in known.values()])
    rows = list(zip(*(_keys(table.column(name)) for name in known), strict=True))
    ids, found = np.array(panel.ids, dtype=object), {}
    for row in set(rows):
        wanted = np.array(row)[:, None]
        found[row] = tuple(ids[((series == wanted) | (wanted == "")).all(axis=0)])
    return [found[row] if any(row) else None for row in rows]


def _keys(cells: pd.Series) -> list[str]:
    return [folded(text) for text in as_text(cells)]
