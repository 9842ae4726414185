"""Tables with a column per series, per date, or per month of the year."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.panel import Column, Columns, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.core.words import MONTHS
from lagwise.data.cells import as_text
from lagwise.data.dates import holds_dates
from lagwise.data.limits import check_grid_size
from lagwise.data.margins import is_total, leaving_out, total_rows
from lagwise.data.months import in_english
from lagwise.data.roles import TIME_NAMES, without_role
from lagwise.data.table import Table, listing

VALUE = "value"
_MOST_BESIDE_MONTHS = 12  # columns, such as the year, ids and totals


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


def melt_months(table: Table, settings: DataSettings) -> tuple[Table, DataSettings]:
    """A row per year with a column per month becomes a row per month. Other tables stay as they
    are, as does one whose months are given roles of their own."""
    months, years = _month_columns(table.names), None
    if months and set(months) <= set(without_role(table, settings)):
        rows = leaving_out(table, total_rows(table.frame.iloc[:, 0]))
        others = [name for name in settings.time or table.names if name not in months]
        cells = {name: as_text(rows.column(name)) for name in others if table.has(name)}
        years = next((name for name, own in cells.items() if own.map(_is_year).all()), None)
    if years is None:
        return table, settings
    target, kept = (*settings.target, VALUE)[0], rows.frame.drop(columns=months)
    each = (
        kept.assign(**{years: cells[years] + f"-{number:02}-01", target: rows.frame[name]})
        for number, name in enumerate(months, 1)
    )
    table.note(f"Each row is read as a year, with its months in {months[0]!r} to {months[-1]!r}.")
    roles = {"time": (years,), "target": (target,), "layout": "long"}
    return replace(rows, frame=pd.concat(each)), settings.model_copy(update=roles)


def _month_columns(names: list[str]) -> list[str]:
    """Twelve neighbours that name January to December, in any language that dates may have."""
    words = [name for name in names if name.rstrip(".").isalpha()]
    if not 12 <= len(words) <= _MOST_BESIDE_MONTHS + 12:
        return []
    english = in_english(pd.Series([f"{word} 2000" for word in words]))
    found = [text[:3].title() for text in english]
    starts = (i for i in range(len(words)) if found[i : i + 12] == list(MONTHS))
    return next((words[start : start + 12] for start in starts), [])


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
