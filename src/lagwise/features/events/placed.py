"""Found events on one panel's grid: taken out of its values, and put back into forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Floats, Ints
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
    factors: Floats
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
        for event in self.found.effects:
            series, positions, amounts = self.cells(event)
            lines, before = self._lines[series], values[series, positions]
            factors = self._factors(event, lines, positions[:, None], amounts[:, None])
            shift = self.found.shift[lines]
            after = (before + shift) / np.maximum(factors, NEAR_ZERO) - shift
            after = np.where(self.found.signed[lines] | (before < 0), after, after.clip(0))
            values[series, positions] = np.where(self.found.whole, after.round(), after)
            lost[series, positions] |= factors < NEAR_ZERO
        values[lost] = np.nan
        return History(self.panel.with_targets(values))

    def cells(self, event: Event) -> tuple[Ints, Ints, Floats]:
        """The event's steps within the data."""
        series, positions, amounts = self.marker.marks(event).cells()
        inside = positions < self.panel.targets.values.shape[1]
        return series[inside], positions[inside], amounts[inside]

    def put_back(
        self, cells: tuple[Ints, Ints, Ints], point: Floats, offsets: Floats, scores: Floats
    ) -> Iterator[Change]:
        """Changes `point` (row) and `offsets` (row, level) in place, one event after another.

        `cells` has each row's series, position and target, and `scores` each level's normal score.
        """
        series, positions, targets = cells
        for event, effect in self.found.effects.items():
            rows, amounts = self.marker.marks(event).at(series, positions)
            if not len(rows):
                continue
            lines = self._lines[series[rows], targets[rows]]
            factors = self._factors(event, lines, positions[rows], amounts)
            level = point[rows] + self.found.shift[lines]
            scaled = offsets[rows] * factors[:, None]
            doubt = np.outer(effect.spread * stake(factors) * level, scores)
            widened = scaled + np.sign(scores) * (np.hypot(scaled, doubt) - np.abs(scaled))
            change = Change(event, rows, factors, level * (factors - 1), widened - offsets[rows])
            point[rows] += change.point
            offsets[rows] = widened
            yield change

    def _factors(self, event: Event, lines: Ints, positions: Ints, amounts: Floats) -> Floats:
        shares = self.found.profile[lines, self.steps.phase[positions]]
        return self.found.effects[event].factors(lines, self.steps.slot[positions], shares, amounts)
