"""How unlikely it is that ordinary days would agree as well as an event's sightings do."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr, ndtri, xlogy

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.features.events.lines import Lines
from lagwise.features.events.robust import MAD_TO_DEVIATION, quantile, winsorized
from lagwise.features.events.rules import Event, rule_dates, unasked
from lagwise.features.events.sightings import ENOUGH, Cells, Sightings
from lagwise.features.events.steps import Steps

_AGREEING = np.array([2 / 3, 0.85, 1])  # shares of the sightings; the rest may have been spoiled
_CERTAIN = 5.0  # among scores this high, the rule with more sightings is the better one
_LATELY = 1.5  # more evidence is asked of an event that only its latest sightings show
_TIED = 0.3  # scores this close share a rank
_ROW_APART = 1000.0  # more than any tamed score


def evidence(scores: Floats) -> Floats:
    """Minus the log of the chance that so many of a row's normal scores lie so far to one side.

    It is Chernoff's bound on the binomial tail, so one huge score proves nothing.
    """
    count = np.isfinite(scores).sum(axis=-1, keepdims=True)
    agreeing = np.maximum(np.ceil(_AGREEING * count), np.minimum(count, ENOUGH)).astype(int)
    ordered, rest = np.sort(scores * _side(scores), axis=-1).clip(max=_CERTAIN), count - agreeing
    log_chance, share = log_ndtr(-np.take_along_axis(ordered, rest, -1)), ratio(agreeing, count)
    found = xlogy(agreeing, share) - agreeing * log_chance
    found += xlogy(rest, 1 - share) - xlogy(rest, -np.expm1(log_chance))
    return np.asarray(np.where(np.exp(log_chance) < share, found, 0).max(axis=-1))


def with_latest(scores: Floats) -> Floats:
    """The rows, and then each with only its latest sightings: an event may have begun lately."""
    later = np.isfinite(scores)[..., ::-1].cumsum(axis=-1)[..., ::-1]
    latest = (later <= ENOUGH) & (later[..., :1] > ENOUGH + 1)
    return np.concatenate([scores, np.where(latest, scores, np.nan)])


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
        away = lines.daily(values, self.usual * (1 + noise.bias[:, None]), positions)
        starts = lines.day_starts(positions)
        each = _tamed(away / noise.day[:, lines.steps.weekday[starts]])
        self._ladder = (np.sort(np.nan_to_num(each, nan=_ROW_APART / 2)) + self._rungs).ravel()
        self._known = np.isfinite(each).sum(axis=1)
        each = self._unskewed(each)
        count = np.isfinite(each).sum(axis=0)
        together = ratio(np.nansum(each, axis=0), np.sqrt(count))
        spread = np.nan_to_num(winsorized(together[None], np.array([False]))[1][0])
        # Lines that move together are fewer witnesses than their number.
        others = max(np.median(count[count > 0]) - 1, 1) if count.any() else 1
        self._correlation = float(np.clip((spread**2 / 0.8 - 1) / others, 0, 1))
        self.days = self._with_panel(each)
        # An event may show in any line, so a single line has to prove more.
        handicap = np.append(0, np.full(len(each), np.log(len(each)) + 1))
        self.handicap = np.append(handicap, handicap + _LATELY)
        self._plain = self.without(hidden)

    def of(self, seen: Sightings) -> Floats:
        """By row and date."""
        _, dates = np.unique(seen.began, return_inverse=True)
        each = np.full((len(self.usual), seen.dates), np.nan)
        each[seen.lines, dates] = _tamed(seen.lifts() / seen.noise)
        return with_latest(self._with_panel(self._unskewed(each)))

    def without(self, marked: Bools) -> Floats:
        """The scores of the days that hold none of these steps."""
        days = np.logical_or.reduceat(marked, self.lines.day_starts(np.arange(marked.shape[1])), 1)
        return np.where(np.vstack([days.mean(axis=0) > 0.5, days]), np.nan, self.days)

    def surroundings(self, row: int, positions: Ints) -> tuple[Floats, float]:
        """The median score of the days around each position, and their spread if it is above 1."""
        scores = np.hstack([*self._around(row, positions)])
        middle = np.nan_to_num(quantile(scores, 0.5))
        spread = MAD_TO_DEVIATION * quantile(np.abs(scores - middle[:, None]).ravel(), 0.5)
        return middle, float(np.fmax(spread, 1))

    def flanks(self, row: int, positions: Ints) -> Floats:
        """The median score of the days before these positions, and of those after them."""
        return quantile(self._around(row, positions).reshape(2, -1), 0.5)

    def usual_without(self, cells: Cells) -> Floats:
        """The usual values, with these steps kept out of them as well."""
        hidden = self.hidden.copy()
        hidden[cells.index] = True
        return self.lines.usual(*cells.index, hidden)

    @cached_property
    def screened(self) -> dict[Event, float]:
        """The evidence for each rule that is tried unasked, all at once."""
        found: dict[Event, float] = {}
        padded = np.pad(self.days, ((0, 0), (0, 1)), constant_values=np.nan)
        for events, units in _rule_units(self.lines.steps):
            scores = padded.take(units, axis=1, mode="clip")
            # Most rules have nothing to show, and this rules them out cheaply.
            rows, rules = np.nonzero(
                np.nansum(scores**2, axis=-1) > 1.2 * np.isfinite(scores).sum(-1)
            )
            strength = evidence(with_latest(scores[rows, rules])).reshape(2, -1)
            best = np.zeros(len(events))
            np.maximum.at(
                best, rules, (strength - self.handicap.reshape(2, -1)[:, rows]).max(axis=0)
            )
            found |= zip(events, best.tolist(), strict=True)
        return found

    def _around(self, row: int, positions: Ints) -> Floats:
        """Ordinary days' scores, by side, position and distance."""
        steps = self.lines.steps
        reach = np.outer([-1, 1], np.arange(1, 11 if steps.is_daily else 4))
        days = steps.units[positions][:, None] + reach[:, None]
        return np.asarray(self._plain[row % len(self.days)].take(days, mode="clip"))

    @property
    def _rungs(self) -> Floats:
        return _ROW_APART * np.arange(len(self.usual))[:, None]

    def _unskewed(self, each: Floats) -> Floats:
        """Most days of a sparse line lie a little below its mean, so it is scored by rank."""
        if not self.lines.sparse.any():
            return each
        lines, dates = np.nonzero(np.isfinite(each) & self.lines.sparse[:, None])
        at, first = each[lines, dates] + _ROW_APART * lines, lines * len(self._ladder) // len(each)
        rank = sum(np.searchsorted(self._ladder, at + tie) - first for tie in (-_TIED, _TIED)) / 2
        each[lines, dates] = ndtri((rank + 0.5) / (self._known[lines] + 1))
        return each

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
    units = np.append(steps.units, steps.length)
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
