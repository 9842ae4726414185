"""Sentences that tell the user what was inferred, left out or missing."""

from collections.abc import Iterator

import numpy as np

from lagwise.core.panel import Panel
from lagwise.core.settings.data import DataSettings
from lagwise.core.words import first_of
from lagwise.data.roles import without_role
from lagwise.data.rows import Rows
from lagwise.data.table import Table, listing


def describe_reading(
    panel: Panel,
    rows: Rows,
    others: list[Table],
    given: DataSettings,
    used: DataSettings,
) -> Iterator[str]:
    inferred = [
        f"{key} {listing(getattr(used, key))}"
        for key in ("time", "id", "target")
        if getattr(used, key) and not getattr(given, key)
    ]
    if given.freq is None and not panel.clock.has_events:
        inferred.append(f"frequency {panel.clock.freq}")
    if given.season is None and not panel.clock.has_events:
        steps = " and ".join(map(str, panel.seasons))
        inferred.append(f"cycles of {steps} steps" if steps else "no season")
    if inferred:
        yield f"Inferred: {'; '.join(inferred)}."
    if panel.clock.has_events:
        yield "Each row is an event, classified from its own columns (data.layout=events)."
    for table in (rows.table, *others):
        yield from table.notes
        if unused := [name for name in without_role(table, used) if not panel.attribute(name)]:
            where = f" of {table.name}" if others else ""
            yield f"Columns{where} with no role are left out: {listing(unused, 20)}."
    if panel.sparse:
        yield f"A blank in {listing(panel.sparse)} means no event, not a missing value."
    if rows.trimmed:
        yield f"Rows outside data.start and data.end are left out: {rows.trimmed:,}."
    if rows.shared:
        yield (
            f"Rows are gathered into steps of {panel.clock.freq}: targets by {used.aggregate} "
            f"(data.aggregate), numeric covariates by {used.aggregate_covariates}."
        )
    if panel.clock.timezone and not used.timezone:
        yield (
            f"Hours and days are those of {panel.clock.timezone}; "
            "set data.timezone if local time differs."
        )
    if not panel.clock.has_dates:
        yield "The time column holds integers, so there are no calendar features."


def describe_gaps(panel: Panel) -> Iterator[str]:
    positions = np.arange(panel.targets.values.shape[1])
    inside = (positions >= panel.start[:, None]) & (positions < panel.end[:, None])
    inside &= np.isfinite(panel.targets.values).any(axis=(1, 2)).reshape(-1, 1)
    total = int(inside.sum())
    missing = int(np.isnan(panel.targets.values)[inside].sum())
    if missing:
        cells = total * len(panel.targets)
        yield (
            f"Missing target values: {missing:,} of {cells:,} ({missing / cells:.1%}). "
            "They are not taken as zero, learned or scored."
        )
    gaps = [
        f"{name!r} ({count:,})"
        for role in (panel.past, panel.future)
        for name, count in zip(role.names, np.isnan(role.values)[inside].sum(axis=0), strict=True)
        if count
    ]
    if gaps:
        yield f"Missing covariate values: {first_of(gaps)}."
