"""What a reader is told about events: when they fall, and which coming ones are unknown."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import ANNOTATION_COLUMNS, Forecasts
from lagwise.core.words import first_of
from lagwise.features.events import given
from lagwise.features.events.placed import Placed
from lagwise.features.events.rules import Event
from lagwise.features.regions import region_note

_MOST_NAMED = 5
_POOLS = ("other holidays", "other labels")
_FEW_HOLIDAYS = 3  # too few to tell whether holidays matter


def occurrences(placed: Placed, series: Ints, positions: Ints, ordinary: Floats) -> pd.DataFrame:
    """A row for each run of an event among these steps, which are in order.

    `ordinary` is (step, target). A run's effect is the sum over its steps.
    """
    parts = []
    for target in range(len(placed.panel.targets)):
        cells = (series, positions, np.full(len(series), target))
        for change in placed.put_back(cells, Forecasts.of_points(ordinary[:, target].copy())):
            if change.event.faint:
                continue
            which, at = series[change.rows], positions[change.rows]
            starts = np.flatnonzero(np.diff(which, prepend=-1) | (np.diff(at, prepend=-2) != 1))
            columns = (
                "event", change.event.name, which[starts], target, at[starts],
                np.maximum.reduceat(at, starts) + 1, np.add.reduceat(change.point, starts),
            )  # fmt: skip
            parts.append(pd.DataFrame(dict(zip(ANNOTATION_COLUMNS, columns, strict=True))))
    table = pd.concat(parts or [pd.DataFrame(columns=ANNOTATION_COLUMNS)], ignore_index=True)
    return table[table["effect"].notna() & (table["effect"] != 0)]


def warnings(placed: Placed, series: Ints, positions: Ints) -> tuple[str, ...]:
    """About the forecasts for these steps."""
    found, marker = placed.found, placed.marker
    learned = np.zeros(len(series), dtype=bool)
    for event in found.effects:
        learned[marker.marks(event).at(series, positions)[0]] |= not (
            event.faint or event.kind in _POOLS
        )
    never, once = list[str](), list[str]()
    for event in _unknown(placed, series, positions):
        rows, _ = marker.marks(event).at(series, positions)
        # A holiday under a new name may fall on a date whose effect is known.
        rows = rows[~learned[rows]] if event.kind == "holiday" else rows
        if len(rows):
            when = placed.panel.clock.times(positions[rows].min(keepdims=True)).astype(str)[0]
            (once if event.title in found.once else never).append(f"{event.title} ({when})")
    notes = [region_note(one, placed.steps.years[-2]) for one in marker.regions if one]
    said = [_sentence(never, "never seen"), _sentence(once, "seen only once"), *notes]
    return tuple(filter(None, said))


def _unknown(placed: Placed, series: Ints, positions: Ints) -> list[Event]:
    found, future = placed.found, placed.panel.future
    named = given.named(placed.marker)
    came = [one for one in named if one.kind == "holiday" and one.title in found.came]
    matter = len(came) < _FEW_HOLIDAYS or any(one.source == "events" for one in found.effects)
    matter &= not placed.steps.is_monthly
    events = [one for one in named if one.kind != "holiday" or matter or one.title in found.once]
    events = [one for one in events if one.title not in found.came or one.title in found.once]
    inside = positions < future.values.shape[1]
    for name, known in found.flags.items():
        column = future.columns[index := future.names.index(name)]
        codes = np.unique(future.values[series[inside], positions[inside], index])
        labels = [given.label(name, x) for x in map(column.shown, codes) if x is not None]
        events += [one for one in labels if one.key[1] not in known or one.title in found.once]
    return events


def _sentence(events: list[str], seen: str) -> str | None:
    if not events:
        return None
    return (
        f"The forecast covers events that were {seen} in the history, so their own effects are "
        f"not known: {first_of(events, _MOST_NAMED)}. Check those steps by hand."
    )
