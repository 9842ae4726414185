"""Candidate events from what the user gave: holidays, a calendar, and rare flags or labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lagwise.core.arrays import Bools
from lagwise.core.panel import Panel
from lagwise.features.events.marks import Marker
from lagwise.features.events.rules import GIVEN, MONTHLY_SPANS, NEARBY, Candidates, Event

_RARE = 0.25  # of all steps; a model learns a commoner label by itself
_ORDINARY = 0.6  # the least share of the value that means "nothing special"
_MOST_VALUES = 4  # a column of numbers with more values is a quantity, and no flag
_MOST_LABELS = 60
_IN_LIEU = "(observed)"
_BESIDE_TITLES = {
    "bridge": "a bridge day between a holiday and the weekend",
    "monday off": "the Monday after a holiday on a weekend",
    "friday off": "the Friday before a holiday on a Saturday",
}
Flags = dict[str, dict[str | float, float]]  # by column and value: its share of the steps


def named(marker: Marker) -> list[Event]:
    """Each holiday and each entry of the user's calendar."""
    if not marker.steps.days:
        return []
    holidays = dict.fromkeys(name for region in marker.holidays for name in region)
    if not marker.steps.is_daily:  # a day off in lieu lies in the same week, or close to it
        holidays = {name: None for name in holidays if not name.endswith(_IN_LIEU)}
    periods = dict.fromkeys(period.name for period in marker.panel.calendar)
    return [
        *(Event("holiday", (name,), name) for name in holidays),
        *(Event("period", (name,), name) for name in periods),
    ]


def label(column: str, value: str | float) -> Event:
    if isinstance(value, str):
        title = f"{value} ({column})"
    else:
        title = column if value == 1 else f"{column} = {value:g}"
    return Event("label", (column, value), title, source=column)


def flag_columns(panel: Panel, seen: Bools) -> Flags:
    """The future covariates that mostly hold one value or none, with each value's share of the
    `seen` steps."""
    found = {}
    for index, column in enumerate(panel.future.columns):
        values = panel.future.values[:, :, index][seen]
        most = _MOST_VALUES if column.labels is None else _MOST_LABELS
        known = values[np.isfinite(values)]
        if len(np.unique(known[:: 1 + len(known) // 1000])) > most:
            continue
        codes, counts = np.unique(known, return_counts=True)
        commonest = max(counts.max(initial=0), len(values) - len(known))
        if len(codes) <= most and commonest >= _ORDINARY * len(values) > 0:
            shown = [float(c) if column.labels is None else column.labels[int(c)] for c in codes]
            found[column.name] = dict(zip(shown, (counts / len(values)).tolist(), strict=True))
    return found


def rare_labels(columns: Flags) -> list[Event]:
    return [
        label(column, value)
        for column, shares in columns.items()
        for value, share in shares.items()
        if share <= _RARE
    ]


def with_neighbours(events: Iterable[Event], marker: Marker) -> Candidates:
    found = dict.fromkeys(events, GIVEN)
    return found | {near: bar for event in found for near, bar in _neighbours(event, marker)}


def _neighbours(event: Event, marker: Marker) -> Iterator[tuple[Event, float]]:
    steps = marker.steps
    if _IN_LIEU in event.title:
        return
    if event.kind == "holiday" and steps.is_monthly:
        yield from ((replace(event, span=span), NEARBY) for span in MONTHLY_SPANS)
    elif event.kind == "holiday" or steps.is_daily:
        reach = 7 if event.kind == "holiday" else 1
        for days in (*range(-reach, 0), *range(1, reach + 1)):
            yield event.moved(days), NEARBY + 0.2 * abs(days)


def beside_days_off(dates: Iterable[tuple[int, int]], marker: Marker) -> Candidates:
    """Bridge days and days off in lieu, around the listed holidays and these fixed dates."""
    key = tuple(sorted(100 * month + day for month, day in dates))
    if not marker.steps.is_daily or not (key or any(marker.holidays)):
        return {}
    return {Event(kind, key, title): GIVEN + 1 for kind, title in _BESIDE_TITLES.items()}


def pools(apart: Iterable[Event], columns: Flags, marker: Marker) -> list[Event]:
    """All holidays as one event, and all of a column's rare values, except those set `apart`."""
    keys, found = [(event.kind, *event.key) for event in apart], []
    if marker.steps.is_daily and any(marker.holidays):
        names = tuple(key[1] for key in keys if key[0] == "holiday")
        found.append(Event("other holidays", names, "a public holiday"))
    for column, shares in columns.items():
        values = [x for x in shares if shares[x] > _RARE or ("label", column, x) in keys]
        if sum(share <= _RARE for share in shares.values()) > 1:
            title = f"a rare value of {column}"
            found.append(Event("other labels", (column, *values), title, source=column))
    return found


def is_member(event: Event, pool: Event) -> bool:
    """Whether a named event is of the pool's sort, be it set apart or not."""
    return pool.kind == f"other {event.kind}s" and pool.source == event.source
