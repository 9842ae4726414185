"""Values that give themselves away: placeholders, and zeros that are not demand."""

import numpy as np

from lagwise.core.arrays import Bools, Floats
from lagwise.core.history import read
from lagwise.features.repair.rows import Packing, Runs, by_cycle, median, shifted
from lagwise.features.windows import quantiles

_NINES = np.array([10.0**digits - last for digits in range(2, 13) for last in (1, 0.1, 0.01)])
_CHANCE = 1e-3  # a run of zeros that is less likely than this is no accident
_FEWEST = 5  # values to compare with


def placeholders(values: Floats) -> Bools:
    """A row's highest or lowest value, if it stands far apart and looks like a code.

    A code is all nines, or in a positive series -1 or a negative number that recurs exactly.
    """
    found = np.zeros(values.shape, dtype=bool)
    for side in (1, -1):
        top = np.fmax.reduce(side * values, axis=1)
        is_top, nines = side * values == top[:, None], np.isin(top, _NINES)
        count = is_top.sum(axis=1)
        rows = np.flatnonzero(nines | ((side < 0) & (top > 0) & ((count > 1) | (top == 1))))
        rest = np.where(is_top[rows], np.nan, side * values[rows])
        low, high, highest = quantiles(rest, 0.1, 0.9, 1.0)
        gap, spread = top[rows] - highest, np.maximum(high - low, 0.1 * np.abs(high))
        # Among small counts, -1 is as likely to be a return.
        apart = (highest <= 0) & (gap > np.maximum(highest - high, 2))
        apart |= nines[rows] & (gap > np.maximum(3 * spread, highest))
        apart &= np.isfinite(rest).sum(axis=1) >= np.maximum(_FEWEST, count[rows])
        found[rows] |= is_top[rows] & apart[:, None]
    return found


def usual_zeros(values: Floats, seasons: tuple[int, ...]) -> Bools:
    """Zeros at a point of a season where at least half of the other values are zero too."""
    usual = np.zeros(values.shape, dtype=bool)
    for season in seasons:
        cycles = by_cycle(values, season)
        zeros, seen = ((a.sum(axis=1) - 1)[:, None] for a in (cycles == 0, np.isfinite(cycles)))
        found = (cycles == 0) & (zeros >= np.maximum(seen / 2, 1))
        usual |= found.reshape(len(values), -1)[:, -values.shape[1] :]
    return usual


def before_launch(values: Floats, seasons: tuple[int, ...]) -> Bools:
    """Leading zeros, if there are far more of them in a row than the rest would explain."""
    begun = np.logical_or.accumulate(np.abs(values) > 0, axis=1)
    leading, later = (values == 0) & ~begun, (values == 0) & begun
    count, seen = leading.sum(axis=1), (np.isfinite(values) & begun).sum(axis=1)
    runs, longest = Runs.of(later), np.zeros(len(values))
    longest[runs.row] = runs.largest(runs.length)
    chance = ((later.sum(axis=1) + 1) / (seen + 2)) ** count
    # A quiet season comes round again, and a launch does not.
    is_new = (count > 2 * longest) | (count > max(seasons, default=np.inf))
    launched = (chance < _CHANCE) & is_new & (count > longest) & (seen - later.sum(axis=1) >= 3)
    return np.asarray(leading & launched[:, None])


def outages(values: Floats, patience: int) -> Bools:
    """Runs of zeros in a series that is otherwise not near zero.

    One that has not ended counts for `patience` steps, or for as long as earlier ones lasted.
    """
    packing = Packing(np.isfinite(values))
    packed = packing.pack(values)
    runs = Runs.of(packed == 0)
    found, ended = _are_outages(packed, runs), runs.stop < values.shape[1]
    earlier = found & ended
    usual = runs.largest(runs.length * earlier) * (runs.count(earlier) >= 2)
    found &= ended | (runs.length <= np.maximum(patience, usual))
    return np.asarray(packing.unpack(runs[found].mask(values.shape)) == 1)


def _are_outages(values: Floats, runs: Runs) -> Bools:
    others = np.where(values == 0, np.nan, values)
    low, typical = (level[runs.row] for level in quantiles(others, 0.03, 0.5))
    steps = np.abs(others - shifted(others, 1))
    noise = median(np.where(steps > 0, steps, np.nan))[runs.row]
    seen, sold = (np.isfinite(a).sum(axis=1)[runs.row] for a in (values, others))
    count = runs.count(runs.length > 0)
    # The smallest counts are one step from zero.
    never_near = ~(low <= np.where(low > 2, 1.5, 4) * noise) & (low > 0.1 * typical)
    too_long = (seen * ((count + 1) / (seen + 1)) ** runs.length < _CHANCE) & (
        runs.length >= _FEWEST
    )
    too_long &= runs.count(runs.length > runs.largest(runs.length) / 3) <= 3
    # A series that fades to zero and grows back, as an epidemic does, had no outage.
    edges = (runs.start[:, None] - np.arange(1, 4), runs.stop[:, None] + np.arange(3))
    before, after = (median(read(values, runs.row, columns)) for columns in edges)
    too_long &= np.fmin(before, after) > 0.4 * typical
    rare = (count <= np.maximum(3, 0.07 * seen)) & (sold >= np.maximum(_FEWEST + 2, 0.55 * seen))
    signed = np.asarray((values < 0).any(axis=1))
    return np.asarray((never_near | too_long) & rare & ~signed[runs.row])
