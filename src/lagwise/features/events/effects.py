"""An event's effect on each line, shrunk toward the panel's by empirical Bayes."""

from dataclasses import dataclass, replace

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.features.events.lines import Lines
from lagwise.features.events.robust import MAD_TO_DEVIATION, group_mean, group_median, median
from lagwise.features.events.sightings import ENOUGH, Cells, Sightings
from lagwise.features.events.steps import YEAR

_YEARLY_DECAY = 0.85  # of a sighting's weight
_DRIFT = 0.15  # how much an effect is believed to vary between sightings, as a share of itself
_WEEKEND = 0.7  # a weekday below this share of the others is taken for a day off
_CLEARLY = 1.5  # a log likelihood ratio
_WIDEST = 1.5
_TINY = 1e-12


@dataclass(frozen=True)
class Effect:
    """A step is multiplied by (1 + `lift`) and by its weekday's share to the power -`flattening`.

    At a flattening of 1 the event has one level, whichever weekday it falls on. `lift` is by line
    and slot of the day, and `flattening` by line. A last row holds the panel's own.
    """

    lift: Floats
    flattening: Floats
    added: Floats  # by line: where it is not zero, the event adds this much instead
    spread: float  # of the factor at the next sighting, as a share of its `stake`

    def factors(self, lines: Ints, slots: Ints, shares: Floats, amounts: Floats) -> Floats:
        whole = (1 + self.lift[lines, slots]) * shares ** -self.flattening[lines]
        return 1 + amounts * (whole - 1)

    def at(self, lines: Lines, cells: Cells) -> Floats:
        """The factors at steps of the lines that it was measured on."""
        shares, slots = _shares(lines, cells), lines.steps.slot[cells.positions]
        return self.factors(cells.lines, slots, shares, cells.amounts)

    @property
    def typical(self) -> float:
        """The panel's lift, over the whole day."""
        return float(self.lift[-1].mean())


def stake(factors: Floats) -> Floats:
    """How much of a factor is in doubt: none where nothing happens, or where all is shut."""
    return np.minimum(np.abs(factors - 1), np.abs(factors))


def estimate(seen: Sightings) -> Effect:
    cells, shares = seen.cells, _shares(seen.of, seen.cells)
    lift, spread = _pooled(seen, seen.lifts())
    flattening = _flattening(seen, np.log(shares), lift)
    scale = shares ** -flattening[cells.lines]
    if flattening.any():
        lift, spread = _pooled(seen, seen.lifts(scale))
    by_slot = (1 + lift[:, None]) * _shape(seen, scale * (1 + lift[cells.lines]))
    return Effect((by_slot - 1).clip(-1), flattening, np.zeros_like(lift), spread)


def with_amounts(effect: Effect, seen: Sightings) -> Effect:
    """Additive, if amounts fit the sightings clearly better than factors, or a line is sparse."""
    size, line, weights = len(effect.added), seen.lines, _weights(seen)
    if seen.of.steps.is_fine or effect.typical <= 0:
        return effect
    level, amounts = seen.mean(seen.expected), seen.mean(seen.cells.amounts)
    actual = level * seen.lifts()
    fitted = level * (seen.mean(effect.at(seen.of, seen.cells)) - 1) / amounts
    added = group_mean(line, np.clip(actual, fitted / 2, 2 * fitted), weights, size)
    misses = [np.minimum(np.abs(actual - one) / level, 1) for one in (fitted, added[line])]
    by_factor, by_amount = (np.mean(miss**2 + seen.noise**2) for miss in misses)
    lines = len(np.unique(line))
    gain = (len(seen) - lines) / np.sqrt(lines) / 2 * np.log(by_factor / by_amount)
    sparse = np.append(seen.of.sparse, False)
    added = np.where(sparse, group_mean(line, fitted, weights, size), added * (gain > _CLEARLY))
    return replace(effect, added=np.nan_to_num(added).clip(0))


def borrowed(effects: list[Effect], count: int) -> Effect | None:
    """The median effect of `count` events of one sort, of which these had any."""
    if len(effects) < max(ENOUGH, 0.6 * count):
        return None
    lifts = np.array([one.lift for one in effects] + [0 * effects[0].lift] * (count - len(effects)))
    flattening = np.median([one.flattening for one in effects], axis=0)
    typical, each = np.median(lifts, axis=0), lifts[:, -1].mean(axis=1)
    spread = min(each.std() / (stake(1 + typical[-1].mean()) + _TINY), _WIDEST)
    return Effect(typical, flattening, 0 * flattening, float(spread))


def _shares(lines: Lines, cells: Cells) -> Floats:
    return lines.profile[cells.lines, lines.steps.phase[cells.positions]]


def _weights(seen: Sightings) -> Floats:
    years = (seen.positions.max() - seen.positions) * seen.of.steps.days / YEAR
    return np.asarray(_YEARLY_DECAY**years)


def _pooled(seen: Sightings, lifts: Floats) -> tuple[Floats, float]:
    """Each line's lift and then the panel's, and their spread."""
    size, line, weights = len(seen.of.values), seen.lines, _weights(seen)
    count, middle = np.bincount(line, minlength=size), median(lifts)
    noise = seen.noise * np.sqrt(np.clip(1 + middle, 0.01, 25))
    # A line's only sighting has nothing but the panel to vouch for it.
    reach = 3 * np.hypot(noise, MAD_TO_DEVIATION * median(np.abs(lifts - middle)))
    lifts = np.where(count[line] > 1, lifts, np.clip(lifts, middle - reach, middle + reach))
    current = _since_change(line, lifts - _tamed(line, lifts, noise, size))
    line, lifts, noise, weights = line[current], lifts[current], noise[current], weights[current]
    lifts, count = _tamed(line, lifts, noise, size), np.bincount(line, minlength=size)
    own, has = group_mean(line, lifts, weights, size), count > 0
    # How much an event varies beyond the noise of ordinary days.
    excess = ((lifts - own[line]) ** 2 - noise**2 * (1 - 1 / count[line])).sum()
    at_stake = np.mean(stake(1 + own[has]) ** 2)
    drift = (max(excess, 0) + _DRIFT**2 * at_stake) / (len(lifts) - has.sum() + 1)
    total = np.bincount(line, weights, size)[has] ** 2
    error = np.bincount(line, weights**2 * noise**2, size)[has] / total
    drifting = drift * np.bincount(line, weights**2, size)[has] / total
    panel, shrunk, doubt = _shrunk(own[has], error, drifting, count[has])
    lift = np.full(size + 1, panel)
    lift[:-1][has] = shrunk
    unsure = drift + doubt.mean() + (seen.dates == 1) * at_stake / 4
    return lift, float(min(np.sqrt(unsure / (np.mean(stake(1 + shrunk) ** 2) + _TINY)), _WIDEST))


def _tamed(lines: Ints, lifts: Floats, noise: Floats, size: int) -> Floats:
    """With each sighting pulled to within reach of its line's median."""
    centre = group_median(lines, lifts, size)[lines]
    reach = 3 * np.hypot(noise, _DRIFT * stake(1 + centre))
    return np.clip(lifts, centre - reach, centre + reach)


def _since_change(lines: Ints, excess: Floats) -> Bools:
    """All sightings, or just a line's latest ones if enough of them broke with the rest."""
    side = np.sign(excess)
    spell = np.cumsum((np.diff(side, prepend=2) != 0) | (np.diff(lines, prepend=-1) != 0))
    last = np.searchsorted(lines, lines, side="right") - 1
    changed = (side[last] != 0) & (np.bincount(spell)[spell[last]] >= ENOUGH)
    return np.asarray(~changed | (spell == spell[last]))


def _shrunk(own: Floats, error: Floats, drift: Floats, count: Ints) -> tuple[float, Floats, Floats]:
    """The panel's mean, and each line's mean and variance given the panel."""
    middle, variance = median(own), error + drift + _TINY
    reach = 3 * np.sqrt((MAD_TO_DEVIATION * median(np.abs(own - middle))) ** 2 + variance)
    typical = np.clip(own, middle - reach, middle + reach)
    weights = 1 / (variance + median(variance))
    panel = np.average(typical, weights=weights)
    between = max(np.average((typical - panel) ** 2 - variance, weights=weights), 0)
    panel *= max(0, 1 - (weights**2 @ error) / weights.sum() ** 2 / (panel**2 + _TINY))
    # A line that plainly differs from the rest, time after time, keeps its own effect.
    between = np.maximum(between, ((own - panel) ** 2 - 9 * error) * (count > 1))
    trust = between / (between + variance)
    doubt = trust * variance + (1 - trust) ** 2 / (1 / variance).sum()
    return float(panel), panel + trust * (own - panel), doubt


def _flattening(seen: Sightings, log_shares: Floats, lift: Floats) -> Floats:
    """The slope of the log factor on the weekday's log share, by ridge regression within lines."""
    steps, size = seen.of.steps, len(lift) - 1
    typical = np.average(lift[seen.lines], weights=np.abs(lift[seen.lines]) + _TINY)
    weekdays = np.unique(steps.weekday[seen.cells.positions])
    if len(weekdays) < 2 or abs(typical) < 1e-3 or typical < -0.97:
        return np.zeros_like(lift)
    by_day = seen.of.profile[np.unique(seen.lines)].reshape(-1, 7, steps.slots).mean(axis=2)
    lowest = min(median(by_day.min(axis=1)), 0.99)
    # At this flattening, a drop would leave the quietest weekday as it is.
    neutral = np.log1p(typical) / np.log(lowest)
    prior = 0.7 * np.clip(neutral, 0, 1) * (lowest < _WEEKEND)
    precision = min(0.5, abs(neutral)) ** -2
    x, y = -seen.mean(log_shares), np.log(np.maximum(1 + seen.lifts(), 0.01))
    slope, independent = prior, min(1, 3 * seen.dates / len(seen))
    for _ in range(3):
        left = y - slope * x
        left = left - group_median(seen.lines, left, size)[seen.lines]
        variance = seen.noise**2 + median(left**2) * MAD_TO_DEVIATION**2
        weights = independent / (variance + left**2 / 4)  # those of Student's t
        dx, dy = (v - group_mean(seen.lines, v, weights, size)[seen.lines] for v in (x, y))
        slope = (weights @ (dx * dy) + precision * prior) / (weights @ dx**2 + precision)
    return np.asarray(np.clip(slope * np.clip(lift / typical, 0, 1.2), 0, 1))


def _shape(seen: Sightings, scale: Floats) -> Floats:
    """By line and slot: the hour's factor over the day's, as far as it stands out from noise."""
    size, slots, cells = len(seen.of.values), seen.of.steps.slots, seen.cells
    if slots == 1:
        return np.ones((size + 1, 1))
    expected = np.maximum(seen.expected * scale, _TINY)
    groups = cells.lines * slots + seen.of.steps.slot[cells.positions]
    away = seen.values / expected - 1
    typical = group_mean(cells.lines, expected, np.ones(len(away)), size)[cells.lines]
    variance = seen.step_noise**2 * typical / expected
    centre = group_median(groups, away, size * slots)[groups]
    reach = 3 * np.sqrt(variance + (_DRIFT * centre) ** 2)
    away = np.clip(away, centre - reach, centre + reach)
    own = np.nan_to_num(group_mean(groups, away, expected, size * slots)).reshape(size, slots)
    precision = np.bincount(groups, 1 / variance, size * slots).reshape(size, slots)
    chance = (precision > 0).sum(axis=1)
    between = ratio((precision * own**2).sum(axis=1) - chance, precision.sum(axis=1)).clip(0)
    trust = np.maximum(np.nan_to_num(between)[:, None] * precision, own**2 * precision - 9)
    shape = 1 + own * trust / (trust + 1)
    panel = np.median(shape[chance > 0], axis=0)
    return np.vstack([np.where(chance[:, None] > 0, shape, panel), panel])
