"""Forward selection of events: the best proved first, and each on what the others leave."""

import heapq
from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.features.events import given
from lagwise.features.events.effects import Effect
from lagwise.features.events.judging import EVENTFUL, Judge, Verdict
from lagwise.features.events.rules import FAINT, GIVEN, NEARBY, Candidates, Event, unasked
from lagwise.features.events.sightings import ENOUGH, Locator

_MOST_EVENTS = 100  # of one pass
_LARGE = 0.2  # a lift that is likely to touch the days around
_BEYOND_CHANCE = 1.6  # times the faint events that noise gives
_DAY_OFF = 0.6  # of the deepest drop


class Selection:
    """Chooses among the events that the user named and those that are tried unasked."""

    def __init__(self, locator: Locator, columns: given.Flags) -> None:
        self.locator, self._columns = locator, columns
        self._marker, self.steps = locator.marker, locator.lines.steps
        self._named = [*given.rare_labels(columns), *given.named(self._marker)]
        self.judge = Judge(locator)
        self._effects: dict[Event, Effect] = {}

    def select(self) -> list[Event]:
        """A second round follows, with the first one's events out of the way."""
        if not (first := self._round({})):
            return []
        earlier = {event: self._effects[event] for event in first}
        self.judge = Judge(self.locator, first)
        second = self._round(earlier)
        return second + (self._faint(second) if len(second) >= EVENTFUL else [])

    def _round(self, earlier: dict[Event, Effect]) -> list[Event]:
        # Data that has shown some events is likely to have more.
        credit = min(np.log1p(len(earlier) / 2), 3)
        bars = given.with_neighbours(self._named, self._marker) | self._shortlist(credit)
        beside = given.beside_days_off(self._days_off(earlier), self._marker)
        # Bridge days compete with "the day after" one holiday; days in lieu only add to a date.
        bars |= _next_to(earlier) | {e: bar for e, bar in beside.items() if e.kind == "bridge"}
        kept = self._forward({e: _eased(bar, credit) for e, bar in bars.items()})
        judged = [e for e in self._named if e in kept or self.judge.sightings(e).dates >= ENOUGH]
        pools = given.pools(judged, self._columns, self._marker)
        kept |= self._forward(dict.fromkeys(pools, GIVEN))
        kept |= self._forward({e: bar for e, bar in beside.items() if e not in bars})
        return self.judge.confirmed(kept, apart=kept)

    def _faint(self, kept: list[Event]) -> list[Event]:
        """Events that prove little one by one, if there are more of them than chance can give."""
        rules, screened = unasked(self.steps), self._shortlist(np.inf)
        bars = {replace(event, faint=True): FAINT for event in screened if event not in kept}
        found = self.judge.confirmed(self._forward(bars), apart=kept)
        return found if len(found) > _BEYOND_CHANCE * len(rules) * np.exp(-FAINT) else []

    def _shortlist(self, credit: float) -> Candidates:
        bars = unasked(self.steps)
        if not bars or self.steps.is_monthly:
            return bars
        screened = self.judge.scores.screened
        return {e: bar for e, bar in bars.items() if screened[e] > max(bar - credit - 1, FAINT)}

    def _forward(self, bars: Candidates) -> dict[Event, Verdict]:
        """A margin is worked out again only when it comes to the top (Minoux's lazy greedy)."""
        margins = [(-self.judge.verdict(e, bars[e]).margin, i, e) for i, e in enumerate(bars)]
        queue = sorted(entry for entry in margins if entry[0] < 0)
        kept: dict[Event, Verdict] = {}
        while queue and len(kept) < _MOST_EVENTS:
            before, order, event = heapq.heappop(queue)
            verdict = self.judge.verdict(event, bars[event])
            if 0 < verdict.margin < -before:
                heapq.heappush(queue, (-verdict.margin, order, event))
            elif verdict.margin > 0:
                kept[event], self._effects[event] = verdict, self.judge.accept(event)
        return kept

    def _days_off(self, effects: dict[Event, Effect]) -> list[tuple[int, int]]:
        """The month and day of each deep drop on a fixed date, but not of the days around it."""
        drops = {}
        for event, effect in effects.items() if self.steps.is_daily else ():
            days = np.unique(self.steps.spans[0][self.locator.cells(event).positions])
            dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
            is_fixed = len(dates) > 1 and dates.day.nunique() == dates.month.nunique() == 1
            # A listed holiday is a day off already, and in its own region only.
            if is_fixed and event.kind not in ("holiday", "other holidays"):
                drops[dates[0].replace(year=2000)] = -effect.typical
        deep = max([_LARGE, *(_DAY_OFF * drop for drop in drops.values())])

        def is_beside_deeper(date: pd.Timestamp) -> bool:
            beside = (drop for one, drop in drops.items() if (date - one).days % 366 in (1, 365))
            return max(beside, default=0) > drops[date]

        return [(d.month, d.day) for d in drops if drops[d] > deep and not is_beside_deeper(d)]


def _eased(bar: float, credit: float) -> float:
    """It keeps the bars in order, and above that of the events which the user named."""
    return bar if bar == GIVEN else max(bar - credit, GIVEN + bar / 10)


def _next_to(effects: dict[Event, Effect]) -> Candidates:
    """The days around a large event on an nth weekday are as likely as those around a holiday."""
    anchors = [e for e in effects if e.kind == "weekday" and e.span == (0, 0)]
    large = [event for event in anchors if abs(effects[event].typical) > _LARGE]
    return {event.moved(n): NEARBY for event in large for n in (-3, -2, -1, 1, 2, 3)}
