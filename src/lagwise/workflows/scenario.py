"""A scenario: a run's panel with other values of its future covariates."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.panel import Column, Columns, Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.whatif import WhatIfSettings
from lagwise.data import read_panel
from lagwise.data.table import Table, listing

_OTHER_ROLES = {
    "targets": "the target",
    "past": "a past covariate, which is not known ahead",
    "static": "a static covariate, which does not change",
}


def with_future(panel: Panel, values: Floats) -> Panel:
    """A column that is also `data.closed` changes in both of its roles."""
    panel = replace(panel, future=replace(panel.future, values=values))
    if not len(panel.closed) or panel.closed.names[0] not in panel.future.names:
        return panel
    at = panel.future.names.index(panel.closed.names[0])
    if panel.future.columns[at].labels is not None:
        return panel
    return replace(panel, closed=replace(panel.closed, values=values[..., [at]]))


def with_asked(panel: Panel, asked: WhatIfSettings, ahead: Bools) -> Panel:
    """`ahead` marks the series and positions that change. Values are set, and then scaled."""
    values = panel.future.values.copy()
    for name, value in asked.set.items():
        at = _column(panel, name, "whatif.set")
        values[ahead, at] = _stored(panel.future.columns[at], value)
    for name, factor in asked.scale.items():
        at = _column(panel, name, "whatif.scale")
        if labels := panel.future.columns[at].labels:
            raise LagwiseError(
                f"whatif.scale: {name!r} holds labels ({listing(labels)}), which cannot be scaled. "
                "Use whatif.set."
            )
        values[ahead, at] *= factor
    return with_future(panel, values)


def with_rows(
    panel: Panel, table: Table, data: DataSettings, ahead: Bools
) -> tuple[Panel, list[str]]:
    """The table's future covariates in the place of the panel's, and what was left out of it.

    A column, row or cell that it lacks stays as it was. Without ids, it holds for every series.
    """
    has_ids = all(map(table.has, data.id))
    given = _read(panel, table, data if has_ids else data.model_copy(update={"id": ()}))
    if has_ids and (unknown := [one for one in given.ids if one not in set(panel.ids)]):
        raise LagwiseError(
            f"The run has no series {listing(unknown)}.{suggest(unknown[0], panel.ids)}"
        )
    rows = pd.Index(given.ids).get_indexer(panel.ids) if has_ids else np.zeros(len(ahead), int)
    own, theirs = (one.clock.times(np.arange(one.future.values.shape[1])) for one in (panel, given))
    positions = theirs.get_indexer(own)
    found = given.future.values[rows[:, None], positions]
    used = (ahead & (rows >= 0)[:, None] & (positions >= 0))[..., None] & np.isfinite(found)
    if not used.any():
        first, last = own[np.flatnonzero(ahead.any(axis=0))[[0, -1]]]
        raise LagwiseError(
            f"There is no value from {first} to {last} in {table.name}. Give rows for those times."
        )
    values = panel.future.values.copy()
    for at, column in enumerate(given.future.columns):
        ours = panel.future.names.index(column.name)
        for code in np.unique(found[..., at][used[..., at]]) if column.labels else ():
            _stored(panel.future.columns[ours], column.shown(code))
        values[..., ours] = np.where(used[..., at], found[..., at], values[..., ours])
    note = f"Only the future covariates of {table.name} were used, and only after the run's end."
    return with_future(panel, values), [note] * any(map(table.has, panel.targets.names))


def _read(panel: Panel, table: Table, data: DataSettings) -> Panel:
    """The table as a panel with the run's clock, and those of its future covariates that it has."""
    if panel.clock.has_events:
        raise LagwiseError("A table of events takes whatif.set and whatif.scale, but no data.path.")
    columns = tuple(column for column in panel.future.columns if table.has(column.name))
    if not columns:
        raise LagwiseError(
            f"There is no future covariate in {table.name}. The run's are "
            f"{listing(panel.future.names)}."
        )
    none = Columns((), np.empty((0, 0, 0)))
    roles: dict[str, Any] = dict.fromkeys(
        ("past", "static", "closed", "ignored", "benchmark", "attributes"), none
    )
    targets = replace(panel.targets, columns=tuple(map(Column, panel.targets.names)))
    like = replace(
        panel, targets=targets, future=replace(panel.future, columns=columns), weight=None, **roles
    )
    like = like if data.id else replace(like, ids=panel.ids[:1])
    unset = ("closed", "ignore", "benchmark", "weight", "covariates_path", "calendar_path")
    update = dict.fromkeys((*unset, "start", "end")) | {
        "dataset": table.name,
        "layout": "long",
        "target": panel.targets.names,
        "future_covariates": tuple(column.name for column in columns),
        "categorical": tuple(filter(table.has, data.categorical)),
        **dict.fromkeys(("past_covariates", "static_covariates", "known_ahead"), ()),
    }
    # The reader wants a target, whose values are not used.
    spelled = [table.find(name, "target") for name in panel.targets.names if table.has(name)]
    frame = table.frame.drop(columns=spelled).assign(**dict.fromkeys(panel.targets.names, 0.0))
    return read_panel(data.model_copy(update=update), frame, like)[0]


def _column(panel: Panel, name: str, key: str) -> int:
    names = panel.future.names
    for spell in (str, folded):
        if spell(name) in (spelled := [spell(one) for one in names]):
            return spelled.index(spell(name))
    roles = (
        f" It is {words}."
        for role, words in _OTHER_ROLES.items()
        if folded(name) in map(folded, getattr(panel, role).names)
    )
    raise LagwiseError(
        f"{key}: {name!r} is not a future covariate.{next(roles, suggest(name, names))} "
        f"The run's are {listing(names, 30)}."
    )


def _stored(column: Column, value: Any) -> float:
    """A value as the panel holds it: a number, or a label's code."""
    if column.labels is None:
        if isinstance(value, str):
            raise LagwiseError(
                f"whatif.set: {column.name!r} holds numbers, and {value!r} is text. Give a number."
            )
        return float(value)
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    for spell in (str, folded):
        if spell(text) in (spelled := [spell(one) for one in column.labels]):
            return spelled.index(spell(text))
    raise LagwiseError(
        f"The run has never seen the label {text!r} in {column.name!r}."
        f"{suggest(text, column.labels)} Its labels are {listing(column.labels, 30)}."
    )
