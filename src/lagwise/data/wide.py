"""Tables with a column per series, or a column per date."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.panel import Column, Columns, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.dates import holds_dates
from lagwise.data.limits import check_grid_size
from lagwise.data.margins import is_total, leaving_out, total_rows
from lagwise.data.roles import TIME_NAMES, without_role
from lagwise.data.table import Table, listing

VALUE = "value"


def has_dates_across(table: Table, settings: DataSettings) -> bool:
    names = [name for name in table.names if not is_total(name)]
    if len(names) <= 3:
        return False
    if sum(map(_is_year, names[-5:])) < 3:
        return holds_dates(pd.Series(names[-3:]), settings) or holds_dates(
            pd.Series(names[-6:]), settings
        )
    # Headers such as 2001 may also be the ids of series, beside a column of times.
    others = [name for name in names if not _is_year(name)][:20]
    return not any(
        holds_dates(table.column(name), settings) or folded(name) in TIME_NAMES for name in others
    )


def melt_dates(table: Table, settings: DataSettings) -> Table:
    """A row per series becomes a row per series and date."""

    def is_date(name: str) -> bool:
        return _is_year(name) or holds_dates(pd.Series([name]), settings)

    table = without_total_columns(table, settings)
    first, last = (
        table.names.index(next(filter(is_date, names)))
        for names in (table.names, table.names[::-1])
    )
    labels = [*table.names[:first], *table.names[last + 1 :]]
    if first:
        table = leaving_out(table, total_rows(table.frame.iloc[:, 0]))
    long = table.frame.melt(
        id_vars=labels,
        var_name=(*settings.time, "time")[0],
        value_name=(*settings.target, VALUE)[0],
        ignore_index=False,
    )
    return replace(table, frame=long)


def without_total_columns(table: Table, settings: DataSettings) -> Table:
    """Leave out a pivot table's totals, unless they are given a role or are all there is."""
    free = without_role(table, settings)
    totals = list(filter(is_total, free))
    if not totals or len(free) - len(totals) < 2:
        return table
    table.note(f"Columns of totals are left out: {listing(totals)}.")
    return replace(table, frame=table.frame.drop(columns=totals))


def _is_year(name: str) -> bool:
    return re.fullmatch(r"(1[89]|20)\d\d", name) is not None


def targets_as_series(panel: Panel) -> Panel:
    """One series with many targets becomes many series, which share the covariates."""
    order = np.argsort(panel.targets.names)
    check_grid_size(len(order), panel.past.values.shape[1], 1 + len(panel.past) + len(panel.future))

    def shared(role: Columns) -> Columns:
        return replace(role, values=role.values.repeat(len(order), axis=0))

    return replace(
        panel,
        ids=tuple(panel.targets.names[i] for i in order),
        targets=Columns((Column(VALUE),), panel.targets.values.transpose(2, 1, 0)[order]),
        past=shared(panel.past),
        future=shared(panel.future),
        static=shared(panel.static),
        closed=shared(panel.closed),
        ignored=shared(panel.ignored),
        attributes=shared(panel.attributes),
    )
