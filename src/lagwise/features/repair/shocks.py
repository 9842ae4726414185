"""Jumps far beyond a series' own: those that did not last, and the latest one that did."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.history import read
from lagwise.features.repair.rows import Packing, Runs, median, median_before, shifted
from lagwise.features.repair.rules import Rules
from lagwise.features.windows import quantiles

# Sizes are on the adjusted scale, where 0.1 is about 10% of a positive series.
_FAR = 4.0  # in times the size that four jumps in five stay under: five standard deviations
_FAR_FOR_SEVERAL = 2.5  # since several values that agree are more telling than one
_LAST_DIP = 0.8  # of that, for a low last value, since unfinished periods are common
_SMALLEST, _SMALLEST_LAST = 0.03, 0.15
_FEWEST = 12  # values to judge by
_LONGEST_SPIKE = 2
_SPIKY = 0.015  # the share of values beyond which spikes are the series' nature
_ALL = slice(None)
_NEAR, _NEAREST = np.arange(1, 21), np.arange(1, 8)


def passing(level: Floats, rules: Rules) -> Floats:
    """By cell: 1 for a spike, -1 for a dip or a slump that ended, and else 0."""
    signs = _Jumps(level, rules, _FAR).passing()
    rows = np.flatnonzero(signs.any(axis=1))
    if len(rows):  # one shock can mask its neighbour
        signs[rows] += _Jumps(
            np.where(signs[rows] == 0, level[rows], np.nan), rules, _FAR
        ).passing()
    return signs


def lasting(level: Floats, rules: Rules) -> Bools:
    """The cells since a jump to a level that still holds, where nothing like it came before."""
    return _Jumps(level, rules, _FAR_FOR_SEVERAL).lasting()


class _Jumps:
    """Each jump of a seasonally adjusted series away from the values before it, and the run until
    the series came back."""

    def __init__(self, level: Floats, rules: Rules, far: float) -> None:
        self._far = far
        self._packing, self._rules, self._width = Packing(np.isfinite(level)), rules, level.shape[1]
        self._level, count = self._packing.pack(level), self._packing.count
        base = _base(self._level, count)
        self._jumps = self._level - base
        bar = _bar(self._jumps, count, far)
        row, start, self._sign = _starts(self._jumps, bar)
        self._count, self._base, self._bar = count[row], base[row, start], bar[row]
        length, self._depth = np.zeros(len(row), dtype=int), np.zeros(len(row))
        seen = 0
        for steps in (8, 64, rules.longest + 1):  # most runs are short, so few are followed far
            going, seen = np.flatnonzero(length == seen), steps
            ahead = self._away(row, start[going, None] + np.arange(steps), going)
            within = np.logical_and.accumulate(ahead > self._bar[going, None] / 2, axis=1)
            length[going] = within.sum(axis=1)
            self._depth[going] = median(np.where(within, ahead, np.nan))
        self._runs, self._ended = Runs(row, start, start + length), start + length < self._width
        self._brief = self._is_brief()
        self._real = self._is_new() & ~self._is_return()
        self._local = np.maximum(self._local_bar(), self._spiky_bar())

    def passing(self) -> Floats:
        length = self._runs.length
        last = ~self._ended & (length == 1) & ~self._usually_last() & (self._depth > _SMALLEST_LAST)
        # A fall that was already under way is no lone suspect.
        last &= ~(self._jumps[self._runs.row, -2] * self._sign > self._bar / 2)
        bar = self._local * self._wander() * np.where(last & (self._sign < 0), _LAST_DIP, 1)
        found = self._real & (self._depth > bar) & (self._brief | last)
        return self._signs(found & ~self._is_familiar(found))

    def lasting(self) -> Bools:
        runs, long = self._runs, self._real & (self._runs.length > _LONGEST_SPIKE)
        now = median(self._away(runs.row, self._width - np.arange(1, 4) + 0 * runs.row[:, None]))
        found = long & ~self._ended & (runs.length >= self._rules.several)
        found &= self._depth > self._local * self._wander()
        found &= np.abs(now - self._depth) < self._depth / 3
        found &= runs.largest(self._depth * (long & self._ended)) < self._depth / 2
        before = self._count - runs.length
        found &= before >= max(_FEWEST, 1.5 * self._rules.cycle)
        return self._signs(found) != 0

    def _signs(self, which: Bools) -> Floats:
        signs, (run, row, column) = np.zeros(self._level.shape), self._runs[which].cells()
        signs[row, column] = self._sign[which][run]
        return np.nan_to_num(self._packing.unpack(signs))

    def _away(self, row: Ints, columns: Ints, which: Ints | slice = _ALL) -> Floats:
        """How far these cells are from each jump's base, in its direction."""
        values = read(self._level, row[which], columns)
        return (values - self._base[which, None]) * self._sign[which, None]

    def _is_brief(self) -> Bools:
        """A surge of more than a step or two is a wave or a campaign, and is left alone."""
        slump = np.minimum(self._rules.longest, self._count // 4)
        longest = np.where(self._sign > 0, _LONGEST_SPIKE, slump)
        is_first = self._runs.start == self._width - self._count
        return self._ended & (self._runs.length <= np.where(is_first, 1, longest))

    def _is_new(self) -> Bools:
        """A jump back to where the series lately was is the end of something else."""
        earlier = median(self._away(self._runs.row, self._runs.start[:, None] - _NEAR))
        return np.asarray(~(earlier > self._depth / 2))

    def _is_return(self) -> Bools:
        """Whether a jump is inside an earlier brief run, or is the way back from it."""
        runs, offset = self._runs, self._runs.row * 2 * self._width
        reach = np.where(self._brief & self._is_new(), offset + runs.stop + (runs.length > 1), -1)
        return np.asarray(offset + runs.start <= np.maximum.accumulate(np.r_[-1, reach])[:-1])

    def _is_familiar(self, found: Bools) -> Bools:
        """A long low stretch is no slump if the series is often that low at other times."""
        runs, familiar = self._runs, np.zeros(len(found), dtype=bool)
        long = np.flatnonzero(found & (runs.length > _LONGEST_SPIKE))
        others = np.where(runs[self._brief].mask(self._level.shape), np.nan, self._level)
        as_low = others[runs.row[long]] < (self._base - 0.75 * self._depth)[long, None]
        familiar[long] = as_low.sum(axis=1) >= np.maximum(runs.length, self._count // 10)[long]
        return familiar

    def _usually_last(self) -> Bools:
        runs = self._runs
        lasting = runs.count(self._real & (runs.length > _LONGEST_SPIKE))
        return (lasting >= 2) & (lasting > runs.count(self._real & self._ended) - lasting)

    def _local_bar(self) -> Floats:
        """Noise may be larger around this time, or at this point of the season."""
        runs, bars = self._runs, [self._bar]
        before, after = runs.start[:, None], runs.stop[:, None] + 1
        cycles = self._rules.season * np.r_[-10:0, 1:11]
        # Noise that rose only lately fills neither side, but does fill the nearest values of both.
        around = np.hstack([before - _NEAREST, after + _NEAREST])
        for columns in (before - _NEAR, after + _NEAR, around, before + cycles):
            sizes = np.abs(read(self._jumps, runs.row, columns))
            enough = np.isfinite(sizes).sum(axis=1) >= 8
            bars.append(np.where(enough, 0.8 * self._far * quantiles(sizes, 0.75)[0], 0))
        return np.asarray(np.max(bars, axis=0))

    def _spiky_bar(self) -> Floats:
        """Where jumps are common, only one that dwarfs the others stands out."""
        runs, count = self._runs, self._runs.count(self._real)
        logs = np.bincount(runs.row, np.log(self._depth) * self._real)[runs.row]
        is_spiky = count > np.maximum(4, _SPIKY * self._count)
        return np.where(is_spiky, 3 * np.exp(ratio(logs, count)), 0)

    def _wander(self) -> Floats:
        """How much further the series drifts over each run's length than in one step."""
        rows, which = np.unique(self._runs.row, return_inverse=True)
        level = self._level[rows]
        near, far = (median(np.abs(level - shifted(level, lag))) for lag in (1, 8))
        power = np.log(np.nan_to_num(ratio(far, near), nan=1).clip(1, 8)) / np.log(8)
        return np.asarray(self._runs.length ** power[which])


def _base(level: Floats, count: Ints) -> Floats:
    """The median of the three values before each; at a row's start, that of its first seven."""
    first = (level.shape[1] - count)[:, None] + np.arange(7)
    base, at_first = median_before(level), median(read(level, np.arange(len(level)), first))
    return np.where(np.isnan(base), at_first[:, None], base)


def _bar(jumps: Floats, count: Ints, far: float) -> Floats:
    """By row, the size of a jump that needs explaining. Few values give a less certain size."""
    bar = far * quantiles(np.abs(jumps), 0.8)[0] * (1 + 6 / count.clip(1))
    return np.where(count >= _FEWEST, np.maximum(bar, _SMALLEST), np.inf)


def _starts(jumps: Floats, bar: Floats) -> tuple[Ints, Ints, Floats]:
    """The row, column and sign of each large jump that does not continue another."""
    side = (jumps > bar[:, None]) * 1.0 - (jumps < -bar[:, None])
    side[jumps[:, -1] < -_LAST_DIP * bar, -1] = -1
    row, start = np.nonzero((side != 0) & (side != shifted(side, 1)))
    return row, start, side[row, start]
