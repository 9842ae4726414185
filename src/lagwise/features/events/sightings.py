"""The times that an event was seen, each beside what was usual then."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.features.events.lines import Lines, Noise
from lagwise.features.events.marks import Marker, Marks
from lagwise.features.events.rules import Event

# A step that other events leave less of than this says nothing about its level.
NEAR_ZERO = 0.2
ENOUGH = 3  # sightings
_LEAST_AMOUNT = 0.3


@dataclass(frozen=True)
class Cells:
    """Marked steps, by line and then by position. `began` is the first day of each one's run."""

    lines: Ints
    positions: Ints
    amounts: Floats
    began: Ints

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: np.ndarray) -> "Cells":
        return Cells(self.lines[rows], self.positions[rows], self.amounts[rows], self.began[rows])

    @property
    def index(self) -> tuple[Ints, Ints]:
        return self.lines, self.positions


class Locator:
    """Finds the steps of an event that have a value."""

    def __init__(self, lines: Lines, marker: Marker) -> None:
        self.lines, self.marker = lines, marker
        self._cells: dict[Event, Cells] = {}

    def cells(self, event: Event) -> Cells:
        if event not in self._cells:
            self._cells[event] = self._find(self.marker.marks(event))
        return self._cells[event]

    def marked(self, events: Iterable[Event]) -> Bools:
        marked = np.zeros(self.lines.values.shape, dtype=bool)
        for event in events:
            marked[self.cells(event).index] = True
        return marked

    def _find(self, marks: Marks) -> Cells:
        rows = marks.rows.repeat(len(self.marker.panel.targets))
        lines, positions, amounts = Marks(rows, marks.positions, marks.amounts).cells()
        units = self.lines.steps.units[positions]
        starts = (np.diff(lines, prepend=-1) > 0) | (np.diff(units, prepend=0) > 1)
        cells = Cells(lines, positions, amounts, units[starts][starts.cumsum() - 1])
        cells = cells[positions < self.lines.values.shape[1]]
        return cells[np.isfinite(self.lines.values[cells.index])]


class Sightings:
    """One for each line and unbroken run of an event. `others` is what other events do there."""

    def __init__(
        self, lines: Lines, noise: Noise, cells: Cells, usual: Floats, others: Floats
    ) -> None:
        expected = usual * others * (1 + noise.bias[cells.lines])
        telling = (expected > 0) & (others >= NEAR_ZERO) & (cells.amounts >= _LEAST_AMOUNT)
        telling &= np.isfinite(noise.day[cells.lines, 0])
        self.of, self.cells, self._noise = lines, cells[telling], noise
        self.values = lines.values[self.cells.index]
        self.expected = expected[telling]
        starts = np.diff(self.cells.lines, prepend=-1) != 0
        starts |= np.diff(self.cells.began, prepend=-1) != 0
        self.run = starts.cumsum() - 1  # of each cell
        self.lines, self.began = self.cells.lines[starts], self.cells.began[starts]
        self.positions = self.cells.positions[starts]

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def dates(self) -> int:
        """On how many different days a run began."""
        return len(np.unique(self.began))

    @cached_property
    def noise(self) -> Floats:
        steps = np.bincount(self.run, minlength=len(self))
        day = self._noise.day[self.lines, self.of.steps.weekday[self.positions]]
        return np.maximum(day, self._noise.step[self.lines] / steps**0.5)

    @property
    def step_noise(self) -> Floats:
        """By cell."""
        return self._noise.step[self.cells.lines]

    def mean(self, by_cell: Floats) -> Floats:
        """Over each run, where a busy step counts for more."""
        return self._sum(by_cell * self.expected) / self._sum(self.expected)

    def lifts(self, scale: Floats | float = 1.0) -> Floats:
        """What a whole event added, as a share of the expected values times `scale`."""
        expected = self.expected * scale
        return self._sum(self.values - expected) / self._sum(expected * self.cells.amounts)

    def _sum(self, by_cell: Floats) -> Floats:
        return np.bincount(self.run, by_cell, len(self)).astype(float)
