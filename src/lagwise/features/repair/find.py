"""The repairs that hold at each origin of a panel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Origins
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.features.repair.judge import Verdict, judge
from lagwise.features.repair.rows import Entries, Runs
from lagwise.features.repair.rules import Fault, Rules
from lagwise.features.repair.shifts import Shifts
from lagwise.features.windows import mean

_CELLS_AT_ONCE = 200_000
_FEWEST_TOGETHER, _MOST_FELL = 4, 0.75


@dataclass(frozen=True)
class Repairs(Entries):
    """One entry for each hidden value."""

    origin: Ints  # a row of the `Origins`
    target: Ints
    position: Ints
    stop: Ints  # of the run of hidden values that it is in
    fault: Ints
    expected: Floats


def find(history: History, origins: Origins) -> tuple[Repairs, Shifts]:
    """What is hidden from each origin, and the new level that it stands at, if any. Only values
    before an origin have a say.

    An origin judges its latest values itself. Older ones were settled at checkpoints half a
    window apart, so that a long series is not judged again from every origin.
    """
    rules, start = Rules.of(history.panel), history.panel.start[origins.series]
    stride, margin = rules.window // 2, rules.window // 8
    passed = ((origins.at - start) // stride - 1).clip(0)
    own, shifts = _judged(history, origins, rules)
    settled = np.where(passed > 0, start + (passed + 1) * stride - margin, 0)
    own = own[own.stop > settled[own.origin]]

    _, origin, number = Runs(np.arange(len(origins)), 0 * passed, passed).cells()
    pairs = np.column_stack([origins.series[origin], start[origin] + (number + 2) * stride])
    pairs, first, which = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    key = ("settled", pairs.tobytes())
    old, _ = history.cached(key, lambda: _judged(history, Origins(*pairs.T), rules))
    age = pairs[old.origin, 1] - margin - old.stop
    old = old[(age >= 0) & ((age < stride) | (number[first][old.origin] == 0))]
    ends = np.searchsorted(old.origin, which), np.searchsorted(old.origin, which, "right")
    _, origin, entries = Runs(origin, *ends).cells()
    return Repairs.joined([replace(old[entries], origin=origin), own]), shifts


def _judged(history: History, origins: Origins, rules: Rules) -> tuple[Repairs, Shifts]:
    panel, repairs, shifts = history.panel, [], []
    size = max(1, _CELLS_AT_ONCE // min(rules.window, panel.targets.values.shape[1]))
    unfinished = _unfinished(history, origins, rules)
    for first in range(0, len(origins), size):
        rows = np.arange(first, min(first + size, len(origins)))
        series, at = origins.series[rows], origins.at[rows]
        width = int(np.clip((at - panel.start[series]).max(), 2, rules.window))
        positions = at[:, None] + np.arange(-width, 0)
        covariates = partial(_covariates, panel.future.values, series, positions)
        for target in range(len(panel.targets)):
            values = read(panel.targets.values, series, positions, column=target)
            verdict = judge(values, rules, covariates, unfinished[rows, target])
            found, own = _entries(verdict, rows, target, at - width), verdict.shifts
            repairs += [
                found,
                _earlier_zeros(panel, origins, found, origins.at[found.origin] - width),
            ]
            moved = positions[own.origin, own.position]
            shifts.append(
                replace(own, origin=rows[own.origin], target=own.target + target, position=moved)
            )
    return Repairs.joined(repairs), Shifts.joined(shifts)


def _entries(verdict: Verdict, origin: Ints, target: int, edge: Ints) -> Repairs:
    runs = Runs.of(verdict.faults > 0)
    run, row, column = runs.cells()
    where = origin[row], np.full(len(row), target), edge[row] + column, edge[row] + runs.stop[run]
    return Repairs(*where, verdict.faults[row, column], verdict.expected)


def _earlier_zeros(panel: Panel, origins: Origins, found: Repairs, edge: Ints) -> Repairs:
    """The zeros before a launch that lie beyond the window's `edge`. If sales came before them it
    was a long closure, which is hidden too."""
    which = np.flatnonzero((found.fault == Fault.BEFORE_LAUNCH) & (found.position == edge))
    series, edge = origins.series[found.origin[which]], edge[which]
    positions = np.arange(edge.max(initial=0))
    values = panel.targets.values[series, : len(positions), found.target[which]]
    sold = (np.abs(values) > 0) & (positions < edge[:, None])
    run, _, position = Runs(which, (sold * (positions + 1)).max(axis=1, initial=0), edge).cells()
    return replace(found[which[run]], position=position)


def _covariates(future: Floats, series: Ints, positions: Ints, rows: Ints) -> Iterator[Floats]:
    for column in range(future.shape[2]):
        yield read(future, series[rows], positions[rows], column=column)


def _unfinished(history: History, origins: Origins, rules: Rules) -> Bools:
    """By origin and target: whether the panel's mean dipped in the last period, and most series
    with it. That shows even where each series alone is too noisy to tell."""
    panel = history.panel
    found = np.zeros((len(origins), len(panel.targets)), dtype=bool)
    if len(panel.ids) < _FEWEST_TOGETHER:
        return found
    means, future, fell = history.cached("panel means", lambda: _means(panel))
    known = np.unique(origins.at[(origins.at > 0) & (origins.at <= len(fell))])
    for target in np.flatnonzero(fell[known - 1].any(axis=0)).tolist():
        dates = known[fell[known - 1, target]]
        positions = dates[:, None] + np.arange(-min(rules.window, len(fell)), 0)
        values = read(means, 0 * dates, positions, column=target)
        covariates = partial(_covariates, future, 0 * dates, positions)
        last = judge(values, rules, covariates, np.zeros(len(dates), dtype=bool)).faults[:, -1]
        found[:, target] = np.isin(origins.at, dates[last == Fault.UNFINISHED])
    return found


def _means(panel: Panel) -> tuple[Floats, Floats, Bools]:
    """The targets and future covariates of the mean series, and by position and target whether
    most series fell from a season before."""
    values, lag = panel.targets.values, panel.season
    change, fell = values[:, lag:] - values[:, :-lag], np.zeros(values.shape[1:], dtype=bool)
    down, up = (change < 0).sum(axis=0), (change > 0).sum(axis=0)
    fell[lag:] = (down >= _MOST_FELL * (down + up)) & (down >= _FEWEST_TOGETHER)
    targets, future = (mean(np.moveaxis(a, 0, -1))[None] for a in (values, panel.future.values))
    return targets, future, fell
