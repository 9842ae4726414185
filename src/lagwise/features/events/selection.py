"""Forward selection of events: the best proved first, and each on what the others leave."""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.features.events import given
from lagwise.features.events.effects import Effect, estimate
from lagwise.features.events.evidence import Scores, among, evidence
from lagwise.features.events.lines import Lines
from lagwise.features.events.marks import Marker
from lagwise.features.events.robust import group_mean
from lagwise.features.events.rules import GIVEN, Candidates, Event, unasked
from lagwise.features.events.sightings import ENOUGH, Cells, Sightings, cells_of

_MOST_EVENTS = 120
_EVENTFUL = 6  # events, from which a crowded time of year is no sign of chance
_MANY_SERIES = 5  # that may vouch for a named event that came once
_STRIKING = 3.3  # a normal score that ordinary days hardly reach
_DISTINCT, _MANY_DATES = 1.5, 24  # a normal score, and the dates from which less will do
_DAY_OFF = -0.1  # the lift of a fixed date that may bring bridge days with it


@dataclass(frozen=True)
class Verdict:
    """By how much the evidence clears the bar, and the row of scores that does best."""

    margin: float
    row: int = 0
    scores: Floats = field(default_factory=lambda: np.empty(0))


def factors_at(effect: Effect, lines: Lines, cells: Cells) -> Floats:
    shares = lines.profile[cells.lines, lines.steps.phase[cells.positions]]
    return effect.factors(cells.lines, lines.steps.slot[cells.positions], shares, cells.amounts)


class Selection:
    """Chooses among the events that the user named and those that are tried unasked."""

    def __init__(self, lines: Lines, marker: Marker, columns: given.Flags) -> None:
        self.lines, self.marker, self._columns = lines, marker, columns
        self.named = [*given.rare_labels(columns), *given.named(marker)]
        self._cells: dict[Event, Cells] = {}
        self._begin([])

    def select(self) -> list[Event]:
        """The second round has the first one's events out of its usual values and its noise."""
        first = self._round({})
        if not first:
            return []
        self._begin(first)
        return list(self._round(first))

    def margin(self, event: Event) -> float:
        return self._judge(event, GIVEN).margin

    def is_unsettled(self, event: Event) -> bool:
        """Whether a named event came just once, and was then far from ordinary."""
        seen = self._sightings(event)
        return seen.dates == 1 and abs(self._scores.of(seen)[0, 0]) > _STRIKING

    def cells(self, event: Event) -> Cells:
        if event not in self._cells:
            self._cells[event] = cells_of(self.marker.marks(event), self.lines)
        return self._cells[event]

    def _marked(self, events: Iterable[Event]) -> Bools:
        marked = np.zeros(self.lines.values.shape, dtype=bool)
        for event in events:
            marked[self.cells(event).index] = True
        return marked

    def _begin(self, hidden: Collection[Event]) -> None:
        self._is_eventful = len(hidden) >= _EVENTFUL
        self._scores = Scores(self.lines, self._marked(hidden))
        self._factors = np.ones(self.lines.values.shape)
        self._usual: dict[Event, Floats] = {}

    def _round(self, earlier: dict[Event, Effect]) -> dict[Event, Effect]:
        # Data that has shown some events is likely to have more.
        credit = min(np.log1p(len(earlier) / 2), 3)
        bars = given.with_neighbours(self.named, self.marker) | self._shortlist(credit)
        bars = {event: max(bar - credit, min(bar, GIVEN + 1)) for event, bar in bars.items()}
        kept = self._forward(bars)
        judged = [e for e in self.named if e in kept or self._sightings(e).dates >= ENOUGH]
        kept |= self._forward(dict.fromkeys(given.pools(judged, self._columns, self.marker), GIVEN))
        dates = [e for e in kept if e.kind == "date" and kept[e][0].lift[-1].mean() < _DAY_OFF]
        kept |= self._forward(given.beside_days_off(dates, self.marker))
        ordinary = self._scores.without(self._marked(kept))
        return {
            event: effect
            for event, (effect, verdict) in kept.items()
            if bars.get(event, GIVEN) <= GIVEN or self._stands_out(verdict, ordinary, bars[event])
        }

    def _shortlist(self, credit: float) -> Candidates:
        bars = unasked(self.lines.steps)
        if not bars or self.lines.steps.is_monthly:
            return bars
        screened = self._scores.screened()
        return {event: bar for event, bar in bars.items() if screened[event] > bar - credit - 1}

    def _forward(self, bars: Candidates) -> dict[Event, tuple[Effect, Verdict]]:
        """A margin is worked out again only when it comes to the top (Minoux's lazy greedy)."""
        margins = [(-self._judge(e, bar).margin, i, e) for i, (e, bar) in enumerate(bars.items())]
        queue = sorted(entry for entry in margins if entry[0] < 0)
        kept: dict[Event, tuple[Effect, Verdict]] = {}
        while queue and len(kept) < _MOST_EVENTS:
            before, order, event = heapq.heappop(queue)
            verdict = self._judge(event, bars[event])
            if verdict.margin > 0 and verdict.margin < -before:
                heapq.heappush(queue, (-verdict.margin, order, event))
            elif verdict.margin > 0:
                effect, cells = estimate(self._sightings(event)), self.cells(event)
                self._factors[cells.index] *= factors_at(effect, self.lines, cells)
                kept[event] = effect, verdict
        return kept

    def _sightings(self, event: Event) -> Sightings:
        cells, scores = self.cells(event), self._scores
        if event not in self._usual:
            # An event that lasts, or comes in most years' same month, is its own neighbour.
            alone = _may_last(event) or self.lines.steps.is_monthly
            self._usual[event] = scores.usual_without(cells) if alone else scores.usual[cells.index]
        others = self._factors[cells.index]
        return Sightings(self.lines, scores.noise, cells, self._usual[event], others)

    def _judge(self, event: Event, bar: float) -> Verdict:
        if not len(self.cells(event).lines) or not len(seen := self._sightings(event)):
            return Verdict(-bar)
        scores = self._scores.of(seen)
        strength = evidence(scores) * self._contrast(seen) - self._scores.handicap
        strength[1:][np.isfinite(scores[1:]).sum(axis=1) < ENOUGH] = 0
        strength[0] *= seen.dates > 1 or (bar <= GIVEN and self._is_vouched_for(seen))
        row = int(strength.argmax())
        if strength[row] <= bar:
            return Verdict(-bar)
        known = np.isfinite(scores[row])
        verdict = Verdict(strength[row] - bar, row, scores[row][known])
        if self.lines.steps.is_monthly:
            return replace(verdict, margin=self._fit(seen) - bar)
        if _may_last(event) or known.sum() >= _MANY_DATES or self._is_eventful:
            return verdict
        positions = seen.positions[np.unique(seen.began, return_index=True)[1]]
        return verdict if self._is_distinct(verdict, positions[known], bar) else Verdict(-bar)

    def _is_vouched_for(self, seen: Sightings) -> bool:
        """Whether many series moved the same way."""
        series = np.unique(seen.lines // len(self.marker.panel.targets))
        return len(series) >= _MANY_SERIES and abs(np.sign(seen.lifts()).mean()) >= 0.6

    def _is_distinct(self, verdict: Verdict, positions: Ints, bar: float) -> bool:
        """A smooth season's curve, or a restless time of year, also shows in the days around."""
        middle, spread = self._scores.surroundings(verdict.row, positions)
        apart = np.median(verdict.scores - middle) * np.sign(np.median(verdict.scores))
        strength = evidence(verdict.scores / spread) - self._scores.handicap[verdict.row]
        return bool(apart > _DISTINCT and strength > bar)

    def _fit(self, seen: Sightings) -> float:
        """The evidence of a regression on the event, beside a term for each month of the year.

        The days around one feast mostly fall in the same months, and this tells them apart.
        """
        amounts = np.zeros(self._factors.shape)
        amounts[seen.cells.index] = seen.cells.amounts
        logs = np.log(np.clip(self.lines.relative / np.maximum(self._factors, 0.01), 0.2, 5))
        lines, positions = np.nonzero(np.isfinite(logs) & amounts.any(axis=1)[:, None])
        months, ones = lines * self.lines.cycle + positions % self.lines.cycle, np.ones(len(lines))
        x, y = (
            v - group_mean(months, v, ones, 0)[months]
            for v in np.array([amounts, logs])[:, lines, positions]
        )
        explained = (x @ y) ** 2 / ((x @ x) * (y @ y) + 1e-12)
        # Series move together, so they count for less than their number.
        size = len(x) / np.sqrt(len(np.unique(lines)))
        return float(-size / 2 * np.log1p(-explained))

    def _contrast(self, seen: Sightings) -> float:
        """The share of sightings that count. A month's are only as good as its years without."""
        if not self.lines.steps.is_monthly or (cycle := self.lines.cycle) == 1:
            return 1.0
        known = np.flatnonzero(np.isfinite(self.lines.values).any(axis=0))
        marked = np.bincount(np.unique(seen.cells.positions) % cycle, minlength=cycle)
        without = np.bincount(known % cycle, minlength=cycle) - marked
        return float(np.minimum(marked, without).sum() / marked.sum())

    def _stands_out(self, verdict: Verdict, ordinary: Floats, bar: float) -> bool:
        """Whether the evidence also holds by rank, which heavy tails cannot fool."""
        ranks = among(verdict.scores, ordinary[verdict.row % len(ordinary)])
        return bool(evidence(ranks) - self._scores.handicap[verdict.row] > bar)


def _may_last(event: Event) -> bool:
    return event.kind in ("label", "other labels", "period") and event.span == (0, 0)
