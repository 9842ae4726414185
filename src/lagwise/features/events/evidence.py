"""How unlikely it is that ordinary days would agree as well as an event's sightings do."""

from functools import lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtri, xlogy

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.history import ratio
from lagwise.features.events.lines import Lines
from lagwise.features.events.robust import ranked, winsorized
from lagwise.features.events.rules import Event, rule_dates, unasked
from lagwise.features.events.sightings import Cells, Sightings
from lagwise.features.events.steps import Steps

_AGREEING = (2 / 3, 0.85, 1)  # shares of the sightings; the rest may have been spoiled
ENOUGH = 3  # sightings


def evidence(scores: Floats) -> Floats:
    """Minus the log of the chance that so many of a row's normal scores lie so far to one side.

    It is Chernoff's bound on the binomial tail, so one huge score proves nothing.
    """
    count = np.isfinite(scores).sum(axis=-1)
    ordered = np.sort(scores * _side(scores), axis=-1)
    best = np.zeros(count.shape)
    for share in _AGREEING:
        agreeing = np.maximum(np.ceil(share * count), np.minimum(count, ENOUGH)).astype(int)
        log_chance, rest = log_ndtr(-ranked(ordered, count - agreeing)), count - agreeing
        found = xlogy(agreeing, ratio(agreeing, count)) - agreeing * log_chance
        found += xlogy(rest, ratio(rest, count)) - xlogy(rest, -np.expm1(log_chance))
        best = np.fmax(best, np.where(np.exp(log_chance) * count < agreeing, found, 0))
    return best


def among(scores: Floats, ordinary: Floats) -> Floats:
    """Normal scores from ranks among ordinary days, whatever the distribution of those is."""
    side, known = _side(scores), ordinary[np.isfinite(ordinary)]
    beyond = len(known) - np.searchsorted(np.sort(known * side), scores * side - 1e-9)
    return np.asarray(-ndtri((beyond + 1) / (len(known) + 2)))


def _side(scores: Floats) -> Floats:
    return np.where(np.nansum(np.tanh(scores), axis=-1, keepdims=True) < 0, -1.0, 1.0)


class Scores:
    """How far each day lies from the usual. Row 0 is the panel's, and the rest its lines'."""

    def __init__(self, lines: Lines, hidden: Bools) -> None:
        self.lines, self.hidden, positions = lines, hidden, np.arange(lines.values.shape[1])
        values, self.usual = lines.grid(positions, hidden)
        self.noise = noise = lines.noise(values, self.usual, positions, hidden)
        away = lines.daily(values, self.usual, positions) - noise.bias[:, None]
        each = _tamed(away / noise.day[:, None])
        count = np.isfinite(each).sum(axis=0)
        together = ratio(np.nansum(each, axis=0), np.sqrt(count))
        spread = np.nan_to_num(winsorized(together[None], np.array([False]))[1][0])
        # Lines that move together are fewer witnesses than their number.
        others = max(np.median(count[count > 0]) - 1, 1) if count.any() else 1
        self._correlation = float(np.clip((spread**2 / 0.8 - 1) / others, 0, 1))
        self.days = self._with_panel(each)
        # An event may show in any line, so a single line has to prove more.
        self.handicap = np.append(0, np.full(len(each), np.log(len(each)) + 1))

    def of(self, seen: Sightings) -> Floats:
        """By row and date."""
        _, dates = np.unique(seen.began, return_inverse=True)
        each = np.full((len(self.usual), seen.dates), np.nan)
        each[seen.lines, dates] = _tamed(seen.lifts() / seen.noise)
        return self._with_panel(each)

    def usual_without(self, cells: Cells) -> Floats:
        """The usual values, with these steps kept out of them as well."""
        hidden = self.hidden.copy()
        hidden[cells.index] = True
        return self.lines.usual(*cells.index, hidden)

    def screened(self) -> dict[Event, float]:
        """The evidence for each rule that is tried unasked, all at once."""
        found: dict[Event, float] = {}
        rows = self.days[: 1 if len(self.days) == 2 else None]
        padded = np.pad(rows, ((0, 0), (0, 1)), constant_values=np.nan)
        for events, units in _rule_units(self.lines.steps):
            strength = evidence(padded.take(units, axis=1, mode="clip"))
            best = (strength - self.handicap[: len(rows), None]).max(axis=0)
            found |= zip(events, best.tolist(), strict=True)
        return found

    def _with_panel(self, each: Floats) -> Floats:
        count = np.isfinite(each).sum(axis=0)
        spread = np.sqrt(count * (1 + (count - 1).clip(0) * self._correlation))
        return np.vstack([ratio(np.nansum(each, axis=0), spread), each])


def _tamed(scores: Floats) -> Floats:
    """Real errors have heavier tails than normal ones. This brings them near."""
    return np.asarray(2 * np.arcsinh(scores / 2))


@lru_cache(maxsize=4)
def _rule_units(steps: Steps) -> list[tuple[list[Event], Ints]]:
    """The days or steps of the yearly rules, and of the monthly. One past the last is for none."""
    first, stop = steps.spans
    units = np.append(np.cumsum(np.diff(steps.units, prepend=0) > 0), steps.length)
    found = []
    for monthly in (False, True):
        events = [one for one in unasked(steps) if one.kind.endswith(" day") == monthly]
        days = np.full((len(events), len(steps.years) * (12 if monthly else 1)), first[0] - 1)
        for row, event in zip(days, events, strict=True):
            dates = rule_dates(event.kind, event.key, steps.years)
            row[: len(dates)] = dates + event.span[0]
        at = np.searchsorted(first, days, side="right") - 1
        found.append((events, units[np.where(days < stop[at], at, -1)]))
    return found
