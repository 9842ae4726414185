"""The repairs that hold at each origin of a panel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Origins
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.features.repair.judge import Fault, Rules, judge
from lagwise.features.repair.rows import Runs
from lagwise.features.windows import mean

_CELLS_AT_ONCE = 200_000
_FEWEST_TOGETHER, _MOST_FELL = 4, 0.75


@dataclass(frozen=True)
class Repairs:
    """One entry for each hidden value."""

    origin: Ints  # a row of the `Origins`
    target: Ints
    position: Ints
    stop: Ints  # of the run of hidden values that it is in
    fault: Ints
    expected: Floats

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, which: Bools | Ints) -> "Repairs":
        return Repairs(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: list["Repairs"]) -> "Repairs":
        parts = [cls(*[np.empty(0, dtype=int)] * 5, np.empty(0)), *parts]  # type: ignore[call-arg]
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def repairs(history: History, origins: Origins) -> Repairs:
    """What is hidden from each origin, in order of origin. Only values before it have a say.

    An origin judges its latest values itself. Older ones were settled at checkpoints half a
    window apart, so that a long series is not judged again from every origin.
    """
    rules, start = Rules.of(history.panel), history.panel.start[origins.series]
    stride, margin = rules.window // 2, rules.window // 8
    passed = ((origins.at - start) // stride - 1).clip(0)
    own = _judged(history, origins, rules)
    settled = np.where(passed > 0, start + (passed + 1) * stride - margin, 0)
    own = own[own.stop > settled[own.origin]]

    _, origin, number = Runs(np.arange(len(origins)), 0 * passed, passed).cells()
    pairs = np.column_stack([origins.series[origin], start[origin] + (number + 2) * stride])
    pairs, first, which = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    old = _judged(history, Origins(*pairs.T), rules)
    age = pairs[old.origin, 1] - margin - old.stop
    old = old[(age >= 0) & ((age < stride) | (number[first][old.origin] == 0))]
    ends = (np.searchsorted(old.origin, which, side) for side in ("left", "right"))
    _, origin, entries = Runs(origin, *ends).cells()
    found = Repairs.joined([replace(old[entries], origin=origin), own])
    return found[np.argsort(found.origin, kind="stable")]


def _judged(history: History, origins: Origins, rules: Rules) -> Repairs:
    panel, parts = history.panel, []
    size = max(1, _CELLS_AT_ONCE // min(rules.window, panel.targets.values.shape[1]))
    unfinished = _unfinished(history, origins, rules)
    for first in range(0, len(origins), size):
        some = origins[first : first + size]
        width = int(np.clip((some.at - panel.start[some.series]).max(), 2, rules.window))
        positions = some.at[:, None] + np.arange(-width, 0)
        covariates = partial(_covariates, panel, some.series, positions)
        for target in range(len(panel.targets)):
            values = read(panel.targets.values, some.series, positions, column=target)
            faults, expected = judge(
                values, rules, covariates, unfinished[first : first + size, target]
            )
            runs = Runs.of(faults > 0)
            run, row, column = runs.cells()
            found = Repairs(
                first + row,
                0 * row + target,
                positions[row, column],
                positions[row, 0] + runs.stop[run],
                faults[row, column],
                expected,
            )
            parts += [found, _earlier_zeros(panel, origins, found, positions[row, 0])]
    found = Repairs.joined(parts)
    return found[np.argsort(found.origin, kind="stable")]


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


def _covariates(panel: Panel, series: Ints, positions: Ints, rows: Ints) -> Iterator[Floats]:
    for column in range(len(panel.future)):
        yield read(panel.future.values, series[rows], positions[rows], column=column)


def _unfinished(history: History, origins: Origins, rules: Rules) -> Bools:
    """By origin and target: whether the panel's total dipped in the last period, and most series
    with it. That shows even where each series alone is too noisy to tell."""
    panel = history.panel
    found = np.zeros((len(origins), len(panel.targets)), dtype=bool)
    if len(panel.ids) < _FEWEST_TOGETHER:
        return found
    total, fell = history.cached("totals", lambda: _totals(panel))
    for target in range(len(panel.targets)):
        dates = np.unique(origins.at[(origins.at > 0) & (origins.at <= len(total))])
        dates = dates[fell[dates - 1, target]]
        if len(dates):
            positions = dates[:, None] + np.arange(-min(rules.window, len(total)), 0)
            values = read(total[None], 0 * dates, positions, column=target)
            covariates = partial(_mean_covariates, history, positions)
            faults, _ = judge(values, rules, covariates, dates < 0)
            found[:, target] = np.isin(origins.at, dates[faults[:, -1] == Fault.UNFINISHED])
    return found


def _mean_covariates(history: History, positions: Ints, rows: Ints) -> Iterator[Floats]:
    future = history.panel.future
    for column in range(len(future)):
        means = history.cached("mean covariates", lambda: mean(np.moveaxis(future.values, 0, -1)))
        yield read(means[None], 0 * rows, positions[rows], column=column)


def _totals(panel: Panel) -> tuple[Floats, Bools]:
    """By position and target: the mean over series, and whether most fell from a season before."""
    values, lag = panel.targets.values, panel.season
    change, fell = values[:, lag:] - values[:, :-lag], np.zeros(values.shape[1:], dtype=bool)
    down, up = (change < 0).sum(axis=0), (change > 0).sum(axis=0)
    fell[lag:] = (down >= _MOST_FELL * (down + up)) & (down >= _FEWEST_TOGETHER)
    return mean(np.moveaxis(values, 0, -1)), fell
