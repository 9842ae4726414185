"""Hides bad values from the model. What is scored and shown stays as it was."""

from dataclasses import replace
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Annotations, Contributions, Forecasts, Origins, Picks, Training
from lagwise.core.history import History, ratio
from lagwise.features.repair.find import Repairs, repairs
from lagwise.features.repair.judge import Fault
from lagwise.models.layers.notes import repair_rows, repair_warnings
from lagwise.models.protocol import Layer

_ABSURD = 4  # a value this many times the expected one away is not believed at all
_DOUBT, _FULL_DOUBT = 0.25, 0.1  # the tails that begin to allow for a suspect, and that reach it
FILL = [False, True]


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
        found = _found(history, origins)
        if not bands or not len(found):
            return made
        shift = _shift_if_real(history, origins, found, made.point)[..., None]
        levels = np.asarray(self.task.levels)
        tail = np.where(shift > 0, 1 - levels, levels)
        share = ((_DOUBT - tail) / (_DOUBT - _FULL_DOUBT)).clip(0, 1)
        widened = np.copysign(np.hypot(made.offsets, share * shift), shift)
        return replace(made, offsets=np.where(share * shift != 0, widened, made.offsets))

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self.inner.explain(*_seen_by_picks(history, picks))

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        return self.inner.explain_offset(*_seen_by_picks(history, picks), level)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        found, panel = _found(history, origins), history.panel
        own = Annotations(
            repair_rows(panel, origins, found), repair_warnings(panel, origins, found)
        )
        return own + Annotations(warnings=self.inner.annotate(*_seen(history, origins)).warnings)


def _found(history: History, origins: Origins) -> Repairs:
    if history.panel.classes or not len(origins):
        return Repairs.joined([])
    key = ("repairs", origins.series.tobytes(), origins.at.tobytes())
    return history.cached(key, lambda: repairs(history, origins))


def _learnable(history: History, training: Training, fewest: int) -> History | None:
    """The history with gaps for the bad values before the cutoffs; None if there are none."""
    found = _found(history, Origins(np.arange(len(training.cutoffs)), training.cutoffs))
    early = found.fault == Fault.BEFORE_LAUNCH
    launch = training.first.copy()
    np.maximum.at(launch, found.origin[early], found.position[early] + 1)
    if (training.cutoffs - launch).max() < fewest:  # nothing would be left to learn from
        found = found[~early]
    if not len(found):
        return None
    values = history.panel.targets.values.copy()
    values[found.origin, found.position, found.target] = found.expected if FILL[0] else np.nan
    return History(history.panel.with_targets(values))


def _seen(history: History, origins: Origins) -> tuple[History, Origins]:
    """A history in which each origin finds its own repaired past, and the origins in it."""
    found = _found(history, origins)
    if not len(found):
        return history, origins
    key = ("repaired", origins.series.tobytes(), origins.at.tobytes())
    return history.cached(key, lambda: _repaired(history, origins, found), large=True)


def _seen_by_picks(history: History, picks: Picks) -> tuple[History, Picks]:
    pairs, rows = np.unique([picks.origins.series, picks.origins.at], axis=1, return_inverse=True)
    seen, origins = _seen(history, Origins(*pairs))
    return seen, replace(picks, origins=origins[rows])


def _repaired(history: History, origins: Origins, found: Repairs) -> tuple[History, Origins]:
    """Origins of one series that agree on their repairs share a copy of it."""
    entries = np.column_stack([found.position, found.target, found.expected])
    edges = np.searchsorted(found.origin, np.arange(len(origins) + 1))
    copies: dict[tuple[int, bytes], int] = {}
    copy = np.array(
        [
            copies.setdefault((series, entries[start:stop].tobytes()), len(copies))
            for series, start, stop in zip(origins.series.tolist(), edges, edges[1:], strict=False)
        ]
    )
    panel = history.panel.take(np.array([series for series, _ in copies]))
    panel.targets.values[copy[found.origin], found.position, found.target] = (
        found.expected if FILL[1] else np.nan
    )
    return History(panel), Origins(copy, origins.at)


def _shift_if_real(history: History, origins: Origins, found: Repairs, point: Floats) -> Floats:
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
