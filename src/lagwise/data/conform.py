"""Giving columns and category codes their final order, and a saved run's where there is one."""

from dataclasses import replace

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Column, Columns, Panel, folded
from lagwise.data.table import listing

KEYS = {
    "targets": "target",
    "past": "past_covariates",
    "future": "future_covariates",
    "static": "static_covariates",
}


def conform(panel: Panel, like: Panel | None) -> Panel:
    if like:
        _check_clock(panel, like)
    roles = {}
    for role, key in KEYS.items():
        columns: Columns = getattr(panel, role)
        saved = getattr(like, role).columns if like else ()
        if like:
            columns = _in_saved_order(columns, saved, key)
        when = panel.start if role == "static" else np.arange(columns.values.shape[1])
        roles[role] = columns if role == "targets" else _recode(columns, when, saved)
    if like:
        roles |= _optional_as_saved(panel, like)
    return replace(panel, **roles)  # type: ignore[arg-type]


def _optional_as_saved(panel: Panel, like: Panel) -> dict[str, Columns]:
    """The run's optional columns, empty where newer data leaves them out."""
    shape = panel.targets.values.shape[:2]
    roles = {"attributes": like.attributes}
    if len(like.attributes):
        values = np.full((shape[0], len(like.attributes)), np.nan)
        columns, have = list(like.attributes.columns), list(map(folded, panel.attributes.names))
        for at, saved in enumerate(like.attributes.columns):
            if folded(saved.name) in have:
                own = have.index(folded(saved.name))
                values[:, at] = panel.attributes.values[:, own]
                columns[at] = replace(panel.attributes.columns[own], name=saved.name)
        found = Columns(tuple(columns), values)
        roles["attributes"] = _recode(found, panel.start, like.attributes.columns)
    elif len(panel.attributes):
        del roles["attributes"]
    for role in ("closed", "ignored", "benchmark"):
        if len(getattr(like, role)) and not len(getattr(panel, role)):
            roles[role] = Columns(getattr(like, role).columns, np.full((*shape, 1), np.nan))
    return roles


def _check_clock(panel: Panel, like: Panel) -> None:
    new, old = panel.clock, like.clock
    if new.freq != old.freq:
        raise LagwiseError(
            f"The new data has steps of {new.freq}, but the run was trained on steps of "
            f"{old.freq}. Give data at that frequency, or tune a new run."
        )
    if new.timezone != old.timezone:
        raise LagwiseError(
            f"The new data's time zone is {new.timezone or 'not given'}, but the run's is "
            f"{old.timezone or 'not given'}. Write times as before, or set data.timezone."
        )


def _in_saved_order(columns: Columns, saved: tuple[Column, ...], key: str) -> Columns:
    exact = sorted(columns.names) == sorted(column.name for column in saved)
    spell = str if exact else folded
    have, need = [spell(name) for name in columns.names], [spell(c.name) for c in saved]
    if sorted(have) != sorted(need):
        raise LagwiseError(
            f"data.{key} is [{listing(columns.names)}], but the run was trained with "
            f"[{listing(column.name for column in saved)}]. Give the same columns."
        )
    order = [have.index(name) for name in need]
    renamed = (
        replace(columns.columns[i], name=old.name) for i, old in zip(order, saved, strict=True)
    )
    return Columns(tuple(renamed), columns.values[..., order])


def _recode(columns: Columns, when: Ints, saved: tuple[Column, ...]) -> Columns:
    recoded = list(columns.columns)
    for i, column in enumerate(columns.columns):
        if column.labels is not None:
            known = (saved[i].labels or ()) if saved else ()
            labels = _by_first_appearance(columns.values[..., i], column.labels, when, known)
            recoded[i] = Column(column.name, labels)
    return Columns(tuple(recoded), columns.values)


def _by_first_appearance(
    values: Floats, labels: tuple[str, ...], when: Ints, known: tuple[str, ...]
) -> tuple[str, ...]:
    """Renumber `values` in place, so that later rows never change an earlier code."""
    respelled = {folded(label): label for label in set(known) - set(labels)}
    labels = tuple(own if own in known else respelled.get(folded(own), own) for own in labels)
    seen = np.isfinite(values)
    codes = values[seen].astype(np.int64)
    first = np.full(len(labels), np.inf)
    np.minimum.at(first, codes, np.broadcast_to(when, values.shape)[seen].astype(float))
    appearing = [labels[i] for i in np.argsort(first, kind="stable") if np.isfinite(first[i])]
    final = {label: code for code, label in enumerate(dict.fromkeys([*known, *appearing]))}
    values[seen] = np.array([final.get(label, np.nan) for label in labels])[codes]
    return tuple(final)
