"""Found events on one panel's grid: taken out of its values, and put back into forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Forecasts
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.features.events.effects import stake
from lagwise.features.events.found import Found
from lagwise.features.events.marks import Marker
from lagwise.features.events.rules import Event
from lagwise.features.events.sightings import NEAR_ZERO
from lagwise.features.events.steps import steps_of


@dataclass(frozen=True)
class Change:
    """What one event does to some rows of a list of forecasts."""

    event: Event
    rows: Ints
    amounts: Floats
    point: Floats
    offsets: Floats


class Placed:
    """The panel need not be the one that the events were found in."""

    def __init__(self, found: Found, panel: Panel, holidays: str | None, reach: int) -> None:
        self.found, self.panel = found, panel
        self.steps = steps_of(panel.clock, panel.targets.values.shape[1] + reach, found.by_end)
        self.marker = Marker(panel, self.steps, holidays)
        known, targets = {name: row for row, name in enumerate(found.ids)}, len(panel.targets)
        rows = np.array([known.get(name, -1) for name in panel.ids])[:, None]
        self._lines = np.where(rows < 0, -1, rows * targets + np.arange(targets))

    @cached_property
    def history(self) -> History:
        """With every event taken out. Each value depends on no other."""
        values = self.panel.targets.values.copy()
        lost = np.zeros(values.shape, dtype=bool)
        for event, effect in self.found.effects.items():
            series, positions, amounts = self.cells(event)
            lines, before = self._lines[series], values[series, positions]
            factors = self._factors(event, lines, positions[:, None], amounts[:, None])
            shift = self.found.shift[lines]
            after = (before + shift) / np.maximum(factors, NEAR_ZERO) - shift
            # An amount taken from a sparse line would leave all of the event's noise behind.
            added = effect.added[lines] * amounts[:, None] * (shift == 0)
            after = np.where(added > 0, before - added, after)
            after = np.where(self.found.signed[lines], after, after.clip(0))
            values[series, positions] = np.where(self.found.whole, after.round(), after)
            # A rare value below zero is no multiple of the level, so no factor leads back to that.
            is_stray = (before < 0) & ~self.found.signed[lines]
            lost[series, positions] |= (factors < NEAR_ZERO) | is_stray
        values[lost] = np.nan
        return History(self.panel.with_targets(values))

    def cells(self, event: Event) -> tuple[Ints, Ints, Floats]:
        """The event's steps within the data."""
        series, positions, amounts = self.marker.marks(event).cells()
        inside = positions < self.panel.targets.values.shape[1]
        return series[inside], positions[inside], amounts[inside]

    def put_back(
        self, cells: tuple[Ints, Ints, Ints], made: Forecasts, levels: Sequence[float] = ()
    ) -> list[Change]:
        """Changes `made`, a flat list of forecasts, in place and one event after another.

        `cells` has each forecast's series, position and target.
        """
        (series, positions, targets), scores, changes = cells, ndtri(levels), []
        for event, effect in self.found.effects.items():
            rows, amounts = self.marker.marks(event).at(series, positions)
            if not len(rows):
                continue
            lines = self._lines[series[rows], targets[rows]]
            factors = self._factors(event, lines, positions[rows], amounts)
            level, added = made.point[rows] + self.found.shift[lines], effect.added[lines] * amounts
            factors = np.where(added > 0, 1, factors)
            # A series that crosses zero errs as much on a low day as on any other.
            sizes = np.where(self.found.signed[lines], np.maximum(factors, 1), factors)
            scaled = made.offsets[rows] * sizes[:, None]
            doubt = np.outer(effect.spread * (stake(factors) * level + added), scores)
            widened = scaled + np.sign(scores) * (np.hypot(scaled, doubt) - np.abs(scaled))
            moved = level * (factors - 1) + added, widened - made.offsets[rows]
            made.point[rows] += moved[0]
            made.offsets[rows] = widened
            if made.centres is not None:
                made.centres[rows] *= factors[:, None]
            changes.append(Change(event, rows, amounts, *moved))
        return changes

    def _factors(self, event: Event, lines: Ints, positions: Ints, amounts: Floats) -> Floats:
        shares = self.found.profile[lines, self.steps.phase[positions]]
        return self.found.effects[event].factors(lines, self.steps.slot[positions], shares, amounts)
