"""Hides bad values from the model. What is scored and shown stays as it was."""

from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats, ratio
from lagwise.core.forecasts import Annotations, Contributions, Forecasts, Origins, Picks, Training
from lagwise.core.history import History
from lagwise.features.repair.find import Repairs, find
from lagwise.features.repair.rules import Fault
from lagwise.features.repair.shifts import Shifts
from lagwise.models.layers.extrapolation import distinct
from lagwise.models.layers.notes import repair_rows, repair_warnings
from lagwise.models.protocol import Layer

_ABSURD = 4  # a value this many times the expected one away is not believed at all
_DOUBT, _FULL_DOUBT = 0.25, 0.1  # the tails that begin to allow for a suspect, and that reach it
_UNSETTLED = 3  # steps for which a new level is in full doubt


class RepairLayer(Layer):
    """A fit learns nothing from a hidden value. A forecast reads the expected value in its place,
    since a gap among the latest values would put a model out of step with the season."""

    def fit(self, history: History, training: Training) -> Self:
        fewest = 2 * (self.task.gap + self.task.horizon)
        key = ("repaired for a fit", training.cutoffs.tobytes(), fewest)
        clean = history.cached(key, lambda: _learnable(history, training, fewest), large=True)
        if clean is not None:
            history = clean
            training = replace(training, first=np.maximum(training.first, clean.panel.start))
        self.inner.fit(history, training)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        made = self.inner.predict(*_seen(history, origins), bands)
        found, shifts = _found(history, origins)
        if not bands or not (len(found) or len(shifts)):
            return made
        moves = _if_real(history, origins, found, made.point) + _if_undone(
            origins, shifts, made.point
        )
        return replace(made, offsets=_allowing(made.offsets, moves, self.task.levels))

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self.inner.explain(*_seen_by_picks(history, picks))

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        return self.inner.explain_offset(*_seen_by_picks(history, picks), level)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        (found, _), panel = _found(history, origins), history.panel
        own = Annotations(
            repair_rows(panel, origins, found), repair_warnings(panel, origins, found)
        )
        return own + Annotations(warnings=self.inner.annotate(*_seen(history, origins)).warnings)


def _found(history: History, origins: Origins) -> tuple[Repairs, Shifts]:
    if history.panel.classes or not len(origins):
        return Repairs.joined([]), Shifts.joined([])
    key = ("repairs", origins.series.tobytes(), origins.at.tobytes())
    return history.cached(key, lambda: find(history, origins))


def _learnable(history: History, training: Training, fewest: int) -> History | None:
    """The history with gaps for the bad values before the cutoffs; None if there are none."""
    found, shifts = _found(history, Origins(np.arange(len(training.cutoffs)), training.cutoffs))
    early = found.fault == Fault.BEFORE_LAUNCH
    launch = training.first.copy()
    np.maximum.at(launch, found.origin[early], found.position[early] + 1)
    if (training.cutoffs - launch).max() < fewest:  # nothing would be left to learn from
        found = found[~early]
    if not (len(found) or len(shifts)):
        return None
    values = history.panel.targets.values.copy()
    values[found.origin, found.position, found.target] = np.nan
    _relevel(values, shifts[shifts.factor > 0])
    return History(history.panel.with_targets(values))


def _seen(history: History, origins: Origins) -> tuple[History, Origins]:
    """A history in which each origin finds its own repaired past, and the origins in it."""
    found, shifts = _found(history, origins)
    if not (len(found) or len(shifts)):
        return history, origins
    key = ("repaired", origins.series.tobytes(), origins.at.tobytes())
    return history.cached(key, lambda: _repaired(history, origins, found, shifts), large=True)


def _seen_by_picks(history: History, picks: Picks) -> tuple[History, Picks]:
    origins, rows = distinct(picks)
    seen, origins = _seen(history, origins)
    return seen, replace(picks, origins=origins[rows])


def _repaired(
    history: History, origins: Origins, found: Repairs, shifts: Shifts
) -> tuple[History, Origins]:
    """Origins of one series that agree on their repairs share a copy of it."""
    entries = np.column_stack([found.position, found.target, found.expected])
    edges = np.searchsorted(found.origin, np.arange(len(origins) + 1))
    apart = np.isin(np.arange(len(origins)), shifts.origin) * np.arange(1, len(origins) + 1)
    copies: dict[tuple[int, int, bytes], int] = {}
    copy = np.array(
        [
            copies.setdefault((series, own, entries[start:stop].tobytes()), len(copies))
            for series, own, start, stop in zip(
                origins.series, apart, edges, edges[1:], strict=False
            )
        ]
    )
    panel = history.panel.take(np.array([key[0] for key in copies]))
    panel.targets.values[copy[found.origin], found.position, found.target] = found.expected
    _relevel(panel.targets.values, replace(shifts, origin=copy[shifts.origin]))
    return History(panel), Origins(copy, origins.at)


def _relevel(values: Floats, shifts: Shifts) -> None:
    """Moves what came before each shift to the new level. `shifts.origin` indexes the series."""
    own = values[shifts.origin, :, shifts.target]
    before = np.arange(own.shape[1]) < shifts.position[:, None]
    moved = own * shifts.factor[:, None] + shifts.offset[:, None]
    values[shifts.origin, :, shifts.target] = np.where(before, moved, own)


def _allowing(offsets: Floats, moves: Floats, levels: tuple[float, ...]) -> Floats:
    """Offsets whose outer quantiles reach as far as these moves of the point."""
    moves, shares = moves[..., None], np.asarray(levels)
    tail = np.where(moves > 0, 1 - shares, shares)
    reach = moves * ((_DOUBT - tail) / (_DOUBT - _FULL_DOUBT)).clip(0, 1)
    return np.where(reach != 0, np.copysign(np.hypot(offsets, reach), reach), offsets)


def _if_undone(origins: Origins, shifts: Shifts, point: Floats) -> Floats:
    """The way back to the old level, less and less of it as the new one lasts."""
    ahead, moves = point[shifts.origin, :, shifts.target], np.zeros(point.shape)
    back = np.nan_to_num(ratio(ahead - shifts.offset[:, None], shifts.factor[:, None]) - ahead)
    lasted = origins.at[shifts.origin] - shifts.position
    moves[shifts.origin, :, shifts.target] = back * np.minimum(1, _UNSETTLED / lasted)[:, None]
    return moves


def _if_real(history: History, origins: Origins, found: Repairs, point: Floats) -> Floats:
    """How far each forecast would move if a hidden last value were the new level."""
    last = found[
        (found.position == origins.at[found.origin] - 1) & (found.fault != Fault.PLACEHOLDER)
    ]
    series, at = origins.series[last.origin], origins.at[last.origin]
    actual = history.panel.targets.values[series, last.position, last.target]
    miss, usual = (
        actual - last.expected,
        history.change(series, at - 1)[np.arange(len(at)), last.target],
    )
    miss = np.where(np.abs(miss) < _ABSURD * np.fmax(np.abs(last.expected), 3 * usual), miss, 0.0)
    # A positive series moves in proportion, so its quiet hours move less than its busy ones.
    ahead = point[last.origin, :, last.target]
    scale = ratio(ahead.clip(0), last.expected[:, None])
    scale = np.where((actual >= 0)[:, None] & (scale < _ABSURD), scale, 1.0)
    shift = np.zeros(point.shape)
    shift[last.origin, :, last.target] = miss[:, None] * scale
    return shift
