"""Placed rows and joined files as a panel."""

from dataclasses import replace
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Panel
from lagwise.data import classes
from lagwise.data.attributes import id_parts
from lagwise.data.cells import distinct, holds_numbers, read_numbers
from lagwise.data.columns import TIMED, ColumnReader, Found, extended
from lagwise.data.joining import join
from lagwise.data.limits import check_grid_size
from lagwise.data.rows import Rows, stack
from lagwise.data.table import Table, listing

_ALWAYS = ("past", "future", "static")


def gather(rows: Rows, others: list[Table], reader: ColumnReader, labels: bool) -> Panel:
    settings, like = reader.settings, reader.like
    joined = {key: one for table in others for key, one in join(rows, table, reader).items()}
    ends = [values.shape[1] for _, values in joined.values() if values.ndim > 1]
    shape = (len(rows.ids.keys), max([rows.grid.length, *ends]))
    check_grid_size(*shape, len(settings.target) + sum(len(reader.wanted[r]) for r in TIMED))

    def column(role: str, name: str) -> Found:
        if role not in TIMED:
            return joined.get((role, name)) or reader.static(rows.table, rows.ids, role, name)
        found, values = joined.get((role, name)) or reader.timed(rows, role, name)
        return found, extended(values, shape[1])

    found = {role: [column(role, name) for name in names] for role, names in reader.wanted.items()}
    found["attributes"] = id_parts(rows.ids) + found["attributes"]
    targets = [_target(rows, name, reader, labels) for name in settings.target]
    found["targets"] = [(own, extended(values, shape[1])) for own, values, _ in targets]
    roles: dict[str, Any] = {
        role: stack(columns, shape[:1] if role in ("static", "attributes") else shape)
        for role, columns in found.items()
        if columns or role in _ALWAYS
    }
    lone = like.ids[0] if like and len(like.ids) == 1 else None
    lone = lone or (settings.target[0] if len(targets) == 1 else "series")
    ids = tuple(rows.ids.labels(settings.id)) if settings.id else (lone,)
    panel = Panel(ids, rows.grid.clock, seasons=(), id_columns=settings.id, **roles)
    notes = _partial_note(sum(partial for *_, partial in targets))
    sparse = like.sparse if like else tuple(sorted(reader.sparse))
    return replace(panel, weight=settings.weight, sparse=sparse, notes=notes)


def _partial_note(count: int) -> tuple[str, ...]:
    note = (
        f"Periods that the rows cover only in part count as missing ({count:,}); "
        "data.partial_periods=true keeps them."
    )
    return (note,) if count else ()


def _target(
    rows: Rows, name: str, reader: ColumnReader, labels: bool
) -> tuple[Column, Floats, int]:
    """A target shaped (series, position), and the number of partial periods left out of it."""
    settings = reader.settings
    if labels:
        column, values = classes.read_classes(rows.table, settings, reader.like)
    else:
        if reader.like is None:
            _refuse_labels(rows.table, name)
        column, values = Column(name), read_numbers(rows.table, name, settings.decimal)
    array, partial = rows.gather_target(values, settings)
    only_ahead = reader.like is not None and bool(settings.future_covariates) and not partial
    if np.isnan(array).all() and settings.layout == "long" and not only_ahead:
        remedy = "Set data.partial_periods=true." if partial else "Check data.target."
        what = "no complete period" if partial else "no values"
        raise LagwiseError(f"The target {name!r} has {what} in {rows.table.name}. {remedy}")
    return column, array, partial


def _refuse_labels(table: Table, name: str) -> None:
    cells = table.column(name)
    if holds_numbers(cells):
        return
    labels = distinct(cells)[1].dropna().astype(str)
    few = 2 <= len(labels) <= min(classes.MAX_CLASSES, len(cells) / 2)
    if few and not holds_numbers(cells.astype(object)):  # a categorical column may hold numbers
        raise LagwiseError(
            f"The target {name!r} holds labels ({listing(labels, 5)}), not amounts. To forecast "
            "which one comes, use model=lgbm_classifier."
        )
