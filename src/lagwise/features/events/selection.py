"""Forward selection of events: the best proved first, and each on what the others leave."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.features.events import given
from lagwise.features.events.effects import Effect, estimate
from lagwise.features.events.evidence import ENOUGH, Scores, among, evidence
from lagwise.features.events.lines import Lines
from lagwise.features.events.marks import Marker
from lagwise.features.events.rules import GIVEN, NEARBY, Candidates, Event, unasked
from lagwise.features.events.sightings import Cells, Sightings, cells_of

_MOST_EVENTS = 120
_MANY_SERIES = 5  # that may vouch for a named event that came once
_STRIKING = 3.3  # a normal score that ordinary days hardly reach
# The curve of a smooth season also comes back each year, but it scores less than this.
_DISTINCT, _MANY_DATES = 1.7, 24
_DAY_OFF = -0.1  # the lift of a fixed date that may bring bridge days with it


@dataclass(frozen=True)
class Verdict:
    """By how much the evidence clears the bar, and the row of scores that does best."""

    margin: float
    row: int = 0
    scores: Floats | None = None


def factors_at(effect: Effect, lines: Lines, cells: Cells) -> Floats:
    shares = lines.profile[cells.lines, lines.steps.phase[cells.positions]]
    return effect.factors(cells.lines, lines.steps.slot[cells.positions], shares, cells.amounts)


class Selection:
    """Chooses among the events that the user named and those that are tried unasked."""

    def __init__(
        self, lines: Lines, marker: Marker, columns: dict[str, dict[str | float, float]]
    ) -> None:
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

    def _begin(self, hidden: Iterable[Event]) -> None:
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
        kept |= self._forward(given.pools(judged, self._columns, self.marker))
        dates = [e for e in kept if e.kind == "date" and kept[e][0].lift[-1].mean() < _DAY_OFF]
        kept |= self._forward(given.beside_days_off(dates, self.marker))
        ordinary = self._ordinary(kept)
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
            lasts = event.kind in ("label", "period") and event.span == (0, 0)
            alone = lasts or self.lines.steps.is_monthly
            self._usual[event] = scores.usual_without(cells) if alone else scores.usual[cells.index]
        others = self._factors[cells.index]
        return Sightings(self.lines, scores.noise, cells, self._usual[event], others)

    def _judge(self, event: Event, bar: float) -> Verdict:
        if not len(self.cells(event).lines) or not len(seen := self._sightings(event)):
            return Verdict(-bar)
        scores = self._scores.of(seen)
        count = np.isfinite(scores).sum(axis=1)
        strength = evidence(scores) * self._contrast(seen) - self._scores.handicap
        series = len(np.unique(seen.lines // len(self.marker.panel.targets)))
        vouched = bar <= GIVEN and series >= _MANY_SERIES and _mostly_agree(scores[1:, 0])
        strength[1:][count[1:] < ENOUGH] = 0
        strength[0] *= count[0] > 1 or vouched
        row = int(strength.argmax())
        best = scores[row][np.isfinite(scores[row])]
        is_yearly = bar > NEARBY - 2 and event.span[0] == event.span[1] and len(best) < _MANY_DATES
        if is_yearly and abs(np.median(best)) < _DISTINCT:
            return Verdict(-bar)
        return Verdict(strength[row] - bar, row, best)

    def _contrast(self, seen: Sightings) -> float:
        """The share of sightings that count. A month's are only as good as its years without."""
        if not self.lines.steps.is_monthly or (cycle := self.lines.cycle) == 1:
            return 1.0
        known = np.flatnonzero(np.isfinite(self.lines.values).any(axis=0))
        marked = np.bincount(np.unique(seen.cells.positions) % cycle, minlength=cycle)
        without = np.bincount(known % cycle, minlength=cycle) - marked
        return float(np.minimum(marked, without).sum() / marked.sum())

    def _ordinary(self, events: Iterable[Event]) -> Floats:
        """The scores of the days on which none of these events fell."""
        units = self.lines.steps.units[: self.lines.values.shape[1]]
        starts = np.flatnonzero(np.diff(units, prepend=-1))
        marked = np.logical_or.reduceat(self._marked(events), starts, axis=1)
        return np.where(np.vstack([marked.mean(axis=0) > 0.5, marked]), np.nan, self._scores.days)

    def _stands_out(self, verdict: Verdict, ordinary: Floats, bar: float) -> bool:
        """Whether the evidence also holds by rank, which heavy tails cannot fool."""
        ranks = among(np.asarray(verdict.scores), ordinary[verdict.row])
        return bool(evidence(ranks) - self._scores.handicap[verdict.row] > bar)


def _mostly_agree(scores: Floats) -> bool:
    return bool(abs(np.nanmean(np.sign(scores))) >= 0.6)
