"""Newer data as the continuation of a saved run's history."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel
from lagwise.data import columns
from lagwise.data.frequency import step_ticks, ticks
from lagwise.data.limits import MAX_STEPS, check_grid_size, check_limit
from lagwise.data.reading import without_empty_series
from lagwise.data.table import listing

TIMED = ("targets", *columns.TIMED)


def continued(new: Panel, run: Panel, horizon: int) -> Panel:
    """`new`, read like `run`, with the run's values from before each series' first row in front."""
    known = pd.Index(run.ids).get_indexer(new.ids)
    ours = np.flatnonzero(known >= 0)
    if new.clock.has_events or not len(ours):
        return new
    theirs, offset = known[ours], grid_offset(new.clock, run.clock)
    first = _first_rows(new)[ours] + offset  # on the run's grid
    extended = int((run.start[theirs] < first).sum())
    notes = [
        f"The run's own history is put in front of the new rows of {extended:,} series.",
        *_holes(new, ours, run, run.end[theirs], first, horizon),
    ]
    ahead = max(offset, 0) if extended else 0
    behind = ahead - offset  # where the run's grid starts in the result
    length = max(ahead + new.targets.values.shape[1], behind + _last_closure(run))
    check_grid_size(len(new.ids), length, sum(len(getattr(new, role)) for role in TIMED))
    positions = np.arange(length)[:, None]
    earlier = positions - behind < first[:, None, None]
    # Flags and the benchmark also hold for rows that newer data repeats without them.
    ends = np.where(np.isfinite(new.targets.values).any(axis=(1, 2)), new.end, 0)[ours] + ahead
    reach = {
        "closed": True,
        "benchmark": True,
        "ignored": earlier | (positions < ends[:, None, None]),
    }
    roles: dict[str, Any] = {}
    for role in (name for name in TIMED if getattr(new, name).values.shape[0]):
        values = placed(getattr(new, role).values, ahead, length)
        if len(getattr(run, role)):
            stored = placed(getattr(run, role).values[theirs], behind, length)
            lacking = reach.get(role, earlier) & np.isnan(values[ours])
            values[ours] = np.where(lacking, stored, values[ours])
        roles[role] = replace(getattr(new, role), values=values)
    static = new.static.values.copy()
    static[ours] = np.where(np.isnan(static[ours]), run.static.values[theirs], static[ours])
    roles["static"] = replace(new.static, values=static)
    panel = replace(new, clock=run.clock if ahead else new.clock, **roles)
    return without_empty_series(replace(panel, notes=(*new.notes, *(notes if extended else ()))))


def _last_closure(run: Panel) -> int:
    """One past the last step that the run knows to be closed."""
    return int(np.nonzero(run.closed.values == 1)[1].max(initial=-1)) + 1


def placed(values: Floats, start: int, length: int) -> Floats:
    """The values on a grid of `length` positions, with their first at `start`."""
    values, start = values[:, max(-start, 0) :], max(start, 0)
    moved = np.pad(values, ((0, 0), (start, 0), (0, 0)), constant_values=np.nan)[:, :length]
    return np.pad(moved, ((0, 0), (0, length - moved.shape[1]), (0, 0)), constant_values=np.nan)


def _first_rows(panel: Panel) -> Ints:
    """Each series' first target; for one that has only rows to forecast, the first of those."""
    planned = np.isfinite(panel.future.values).any(axis=2).argmax(axis=1)
    return np.where(np.isfinite(panel.targets.values).any(axis=(1, 2)), panel.start, planned)


def grid_offset(new: Clock, run: Clock) -> int:
    """The position of the new data's first time on the run's grid."""
    start, origin = (clock.times(np.array([0])) for clock in (new, run))
    steps = round((int(ticks(start)[0]) - int(ticks(origin)[0])) / step_ticks(run.freq))
    what = f"steps between the run's start and its own, {start[0]}"
    check_limit(abs(steps), MAX_STEPS, what, "Look for a mistyped date.")
    slack = abs(steps) // 50 + 5  # months and business days are of uneven length
    near = np.arange(steps - slack, steps + slack)
    times = run.times(near)
    if start[0] not in times:
        before, after = times[times < start[0]][-1], times[times > start[0]][0]
        raise LagwiseError(
            f"The new data starts at {start[0]}, between the run's steps {before} and {after}. "
            "Give times on the run's grid, or tune a new run."
        )
    return int(near[times.get_loc(start[0])])


def _holes(new: Panel, ours: Ints, run: Panel, ends: Ints, first: Ints, horizon: int) -> list[str]:
    """Name the steps that neither has. A few rows after a long hole are too little to go on."""
    own = np.isfinite(new.targets.values[ours]).any(axis=2).sum(axis=1)
    holes = np.where(own > 0, first - ends, 0)
    unsound = holes > np.maximum(own, horizon)
    named = unsound if unsound.any() else holes > 0
    if not named.any():
        return []
    worst = np.where(named, holes, 0).argmax()
    since, until = run.clock.times(np.array([ends[worst], first[worst] - 1])).astype(str)
    span = f"{since} to {until}" if holes[worst] > 1 else since
    if len(new.ids) > 1:
        span += f" at the longest, in series {listing([new.ids[i] for i in ours[named]], 5)}"
    hole = f"Neither the run nor the new data has values for {span}"
    if unsound.any():
        raise LagwiseError(
            f"{hole}. That gap of {holes[worst]:,} steps is longer than the horizon and than the "
            f"data after it ({own[worst]:,}), which leaves too little to forecast from. Add the "
            f"rows from {since} on."
        )
    return [f"{hole}. That stays a gap."]
