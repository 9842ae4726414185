"""Weighs one candidate event against ordinary days, given the events accepted so far."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.features.events.effects import Effect, estimate
from lagwise.features.events.evidence import Scores, among, evidence
from lagwise.features.events.marks import BESIDE
from lagwise.features.events.robust import group_mean, median
from lagwise.features.events.rules import GIVEN, Event
from lagwise.features.events.sightings import ENOUGH, Locator, Sightings

EVENTFUL = 6  # events, from which a crowded time of year is no sign of chance
_MANY_SERIES = 5  # that may vouch for a named event that came once
_STRIKING = 3.3  # a normal score that ordinary days hardly reach
_DISTINCT, _MANY_DATES = 1.5, 24  # a normal score, and the dates from which less will do


@dataclass(frozen=True)
class Verdict:
    """By how much the evidence clears its bar, and the row of scores that does best."""

    bar: float
    margin: float = 0.0
    row: int = 0
    scores: Floats = field(default_factory=lambda: np.empty(0))


class Judge:
    """The `known` events are kept out of the usual values and of the noise."""

    def __init__(self, locator: Locator, known: Collection[Event] = ()) -> None:
        self._locator, self._lines = locator, locator.lines
        self._is_eventful = len(known) >= EVENTFUL
        self.scores = Scores(self._lines, locator.marked(known))
        self._factors = np.ones(self._lines.values.shape)
        self._usual: dict[Event, Floats] = {}

    def sightings(self, event: Event) -> Sightings:
        cells, scores = self._locator.cells(event), self.scores
        if event not in self._usual:
            # An event that lasts, or comes in most years' same month, is its own neighbour.
            alone = _may_last(event) or self._lines.steps.is_monthly
            self._usual[event] = scores.usual_without(cells) if alone else scores.usual[cells.index]
        others = self._factors[cells.index]
        return Sightings(self._lines, scores.noise, cells, self._usual[event], others)

    def verdict(self, event: Event, bar: float) -> Verdict:
        if not len(self._locator.cells(event)) or not len(seen := self.sightings(event)):
            return Verdict(bar)
        scores = self.scores.of(seen)
        strength = evidence(scores) * self._contrast(seen) - self.scores.handicap
        strength[1:][np.isfinite(scores[1:]).sum(axis=1) < ENOUGH] = 0
        strength[0] *= seen.dates >= self._fewest(event, seen, bar)
        row = int(strength.argmax())
        known = np.isfinite(scores[row])
        verdict = Verdict(bar, strength[row] - bar, row, scores[row][known])
        if verdict.margin > 0 and self._lines.steps.is_monthly:
            return replace(verdict, margin=self._fit(seen) - bar)
        if verdict.margin <= 0 or event.faint or _may_last(event):
            return verdict
        positions = seen.positions[np.unique(seen.began, return_index=True)[1]]
        return verdict if self._is_distinct(verdict, positions[known]) else Verdict(bar)

    def accept(self, event: Event) -> Effect:
        """Later candidates are judged on what it leaves."""
        effect, cells = estimate(self.sightings(event)), self._locator.cells(event)
        self._factors[cells.index] *= effect.at(self._lines, cells)
        return effect

    def confirmed(self, verdicts: dict[Event, Verdict], apart: Iterable[Event]) -> list[Event]:
        """Those whose evidence also holds by rank, which heavy tails cannot fool. The ranks are
        among the days of no event that is set `apart`."""
        ordinary = self.scores.without(self._locator.marked(apart))

        def holds(verdict: Verdict) -> bool:
            ranks = among(verdict.scores, ordinary[verdict.row % len(ordinary)])
            return bool(evidence(ranks) - self.scores.handicap[verdict.row] > verdict.bar)

        return [event for event, one in verdicts.items() if one.bar == GIVEN or holds(one)]

    def struck_once(self, event: Event) -> bool:
        """Whether an event came just once, and was then far from ordinary."""
        seen = self.sightings(event)
        return seen.dates == 1 and abs(self.scores.of(seen)[0, 0]) > _STRIKING

    def _fewest(self, event: Event, seen: Sightings, bar: float) -> int:
        """One date will do only if the user named it, and many series moved the same way."""
        if bar != GIVEN:
            return ENOUGH if event.faint or event.kind in BESIDE else 2
        series = np.unique(seen.lines // len(self._locator.marker.panel.targets))
        return 1 if len(series) >= _MANY_SERIES and abs(np.sign(seen.lifts()).mean()) >= 0.6 else 2

    def _is_distinct(self, verdict: Verdict, positions: Ints) -> bool:
        """A smooth season's curve, or a restless time of year, also shows in the days around."""
        if len(positions) >= _MANY_DATES:  # so many may prove an effect that is small on each
            own = median(verdict.scores)
            flanks = np.sign(own) * self.scores.flanks(verdict.row, positions)
            return not (flanks > abs(own) / 2).any()
        middle, spread = self.scores.surroundings(verdict.row, positions)
        apart = median(verdict.scores - middle) * np.sign(median(verdict.scores))
        strength = evidence(verdict.scores / spread) - self.scores.handicap[verdict.row]
        return bool(apart > _DISTINCT and (self._is_eventful or strength > verdict.bar))

    def _contrast(self, seen: Sightings) -> float:
        """The share of sightings that count. A month's are only as good as its years without."""
        if not self._lines.steps.is_monthly or (cycle := self._lines.cycle) == 1:
            return 1.0
        known = np.flatnonzero(np.isfinite(self._lines.values).any(axis=0))
        marked = np.bincount(np.unique(seen.cells.positions) % cycle, minlength=cycle)
        without = np.bincount(known % cycle, minlength=cycle) - marked
        return float(np.minimum(marked, without).sum() / marked.sum())

    def _fit(self, seen: Sightings) -> float:
        """The evidence of a regression on the event, beside a term for each month of the year.

        The days around one feast mostly fall in the same months, and this tells them apart.
        """
        amounts, cycle = np.zeros(self._factors.shape), self._lines.cycle
        amounts[seen.cells.index] = seen.cells.amounts
        logs = np.log(np.clip(self._lines.relative / np.maximum(self._factors, 0.01), 0.2, 5))
        known: Bools = np.isfinite(logs) & amounts.any(axis=1, keepdims=True)
        lines, positions = np.nonzero(known)
        months, ones = lines * cycle + positions % cycle, np.ones(len(lines))
        x, y = (v - group_mean(months, v, ones, 0)[months] for v in (amounts[known], logs[known]))
        explained = (x @ y) ** 2 / ((x @ x) * (y @ y) + 1e-12)
        # Series move together, so they count for less than their number.
        size = len(x) / np.sqrt(len(np.unique(lines)))
        return float(-size / 2 * np.log(max(1 - explained, 1e-12)))


def _may_last(event: Event) -> bool:
    return event.kind in ("label", "other labels", "period") and event.span == (0, 0)
