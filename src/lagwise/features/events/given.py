"""Candidate events from what the user gave: holidays, a calendar, and rare flags or labels."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from lagwise.core.arrays import Bools
from lagwise.core.panel import Panel
from lagwise.features.events.marks import Marker
from lagwise.features.events.rules import GIVEN, MONTHLY_SPANS, NEARBY, Candidates, Event

_RARE = 0.1  # of all steps; a model learns a commoner label by itself
_ORDINARY = 0.6  # the least share of the value that means "nothing special"
_MOST_VALUES = 4  # a column of numbers with more values is a quantity, and no flag
_MOST_LABELS = 60
_BESIDE_TITLES = {
    "bridge": "a bridge day between a holiday and the weekend",
    "monday off": "the Monday after a holiday on a weekend",
    "friday off": "the Friday before a holiday on a Saturday",
}


def named(marker: Marker) -> list[Event]:
    """Each holiday and each entry of the user's calendar."""
    if not marker.steps.days:
        return []
    holidays = dict.fromkeys(name for region in marker.holidays for name in region)
    periods = dict.fromkeys(period.name for period in marker.panel.calendar)
    return [
        *(Event("holiday", (name,), name) for name in holidays),
        *(Event("period", (name,), name) for name in periods),
    ]


def label(column: str, value: str | float) -> Event:
    shown = value if isinstance(value, str) else f"{value:g}"
    title = column if value == 1 else f"{column} = {shown}"
    return Event("label", (column, value), title, source=column)


def flag_columns(panel: Panel, seen: Bools) -> dict[str, dict[str | float, float]]:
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


def rare_labels(columns: dict[str, dict[str | float, float]]) -> list[Event]:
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
    if event.kind == "holiday" and steps.is_monthly:
        yield from ((replace(event, span=span), NEARBY) for span in MONTHLY_SPANS)
    elif event.kind == "holiday" or steps.is_daily:
        reach = 7 if event.kind == "holiday" else 1
        for days in (*range(-reach, 0), *range(1, reach + 1)):
            yield event.moved(days), NEARBY + 0.2 * abs(days)


def beside_days_off(dates: Iterable[Event], marker: Marker) -> Candidates:
    """Bridge days and days off in lieu, around the listed holidays and these fixed dates."""
    key = tuple(sorted(100 * event.key[0] + event.key[1] for event in dates))
    if not marker.steps.is_daily or not (key or any(marker.holidays)):
        return {}
    return {Event(kind, key, title): GIVEN + 1 for kind, title in _BESIDE_TITLES.items()}


def pools(
    judged: Iterable[Event], columns: dict[str, dict[str | float, float]], marker: Marker
) -> Candidates:
    """All holidays, and all of a column's labels, but those that were `judged` one by one.

    A holiday that came once, or never, can then borrow from the others.
    """
    keys = [(event.kind, *event.key) for event in judged]
    found = []
    if marker.steps.is_daily and any(marker.holidays):
        apart = tuple(key[1] for key in keys if key[0] == "holiday")
        found.append(Event("other holidays", apart, "a public holiday"))
    for column, shares in columns.items():
        apart = tuple(x for x in shares if shares[x] > _RARE or ("label", column, x) in keys)
        if len(shares) - len(apart) > 1:
            title = f"{column}, a rare value"
            found.append(Event("other labels", (column, *apart), title, source=column))
    return dict.fromkeys(found, GIVEN + 1)
