"""Lone outliers and slumps that ended: jumps far beyond a series' own, which did not last."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.history import ratio, read
from lagwise.features.repair.rows import Packing, Runs, median, median_before, shifted
from lagwise.features.windows import quantiles

# Sizes are on the adjusted scale, where 0.1 is about 10% of a positive series.
_FAR = 4.0  # in times the size that four jumps in five stay under: five standard deviations
_LAST_DIP = 0.8  # of that, for a low last value, since unfinished periods are common
_SMALLEST, _SMALLEST_LAST = 0.03, 0.15
_FEWEST = 12  # values to judge by
_LONGEST_SPIKE, _LONGEST_SLUMP = 2, 120
_SPIKY = 0.015  # the share of values beyond which spikes are the series' nature
_NEAR = np.arange(1, 21)


def shocks(level: Floats, season: int) -> Floats:
    """1 where a seasonally adjusted value is far too high, -1 where far too low, and else 0."""
    packing = Packing(np.isfinite(level))
    jumps = _Jumps(packing.pack(level), packing.count, season)
    found, signs = jumps.passing(), np.zeros(level.shape)
    run, row, column = jumps.runs[found].cells()
    signs[row, column] = jumps.sign[found][run]
    return np.nan_to_num(packing.unpack(signs))


class _Jumps:
    """Each jump away from the values before it, and the run until the series came back."""

    def __init__(self, level: Floats, count: Ints, season: int) -> None:
        self._level, self._width = level, level.shape[1]
        base = _base(level, count)
        self._jumps = jumps = level - base
        bar = _FAR * quantiles(np.abs(jumps), 0.8)[0] * (1 + ratio(np.full(len(count), 6), count))
        bar = np.where(count >= _FEWEST, np.maximum(bar, _SMALLEST), np.inf)[:, None]
        side = (jumps > bar) * 1.0 - (jumps < -bar)
        side[:, -1] -= (side[:, -1] == 0) & (jumps[:, -1] < -_LAST_DIP * bar[:, 0])
        row, start = np.nonzero((side != 0) & (side != shifted(side, 1)))
        self.sign, self._count = side[row, start], count[row]
        self._base, self._bar = base[row, start], bar[row, 0]
        ahead = self._away(row, start[:, None] + np.arange(_LONGEST_SLUMP + 1))
        length = np.argmin(np.pad(ahead > self._bar[:, None] / 2, ((0, 0), (0, 1))), axis=1)
        self.runs = Runs(row, start, start + length)
        self._depth = median(np.where(np.arange(ahead.shape[1]) < length[:, None], ahead, np.nan))
        self._local = self._local_bar(season)

    def passing(self) -> Bools:
        """Which runs to hide."""
        runs, ended = self.runs, self.runs.stop < self._width
        longest = np.where(
            self.sign > 0, _LONGEST_SPIKE, np.minimum(_LONGEST_SLUMP, self._count // 4)
        )
        began = runs.start > self._width - self._count
        brief = ended & (runs.length <= np.where(began, longest, 1))
        real = self._is_new() & ~self._is_return(brief)
        bar = np.maximum(self._local * self._wander(), self._spiky_bar(real))
        lasting = runs.count(real & (runs.length > _LONGEST_SPIKE))
        usually_last = (lasting >= 2) & (lasting > runs.count(real & ended) - lasting)
        last = ~ended & (runs.length == 1) & ~usually_last & (self._depth > _SMALLEST_LAST)
        bar = bar * np.where(last & (self.sign < 0), _LAST_DIP, 1)
        return np.asarray(real & (self._depth > bar) & (brief | last))

    def _away(self, row: Ints, columns: Ints) -> Floats:
        """How far these cells are from each jump's base, in its direction."""
        return (read(self._level, row, columns) - self._base[:, None]) * self.sign[:, None]

    def _is_new(self) -> Bools:
        """A jump back to where the series lately was is the end of something else."""
        earlier = median(self._away(self.runs.row, self.runs.start[:, None] - _NEAR))
        return np.asarray(~(earlier > self._depth / 2))

    def _is_return(self, brief: Bools) -> Bools:
        """Whether a jump is inside an earlier run that ended, or is the way back from it."""
        runs, stride = self.runs, 2 * self._width
        reach = np.where(
            brief & self._is_new(), runs.row * stride + runs.stop + (runs.length > 1), -1
        )
        covered = np.maximum.accumulate(np.r_[-1, reach])[:-1]
        return np.asarray(runs.row * stride + runs.start <= covered)

    def _local_bar(self, season: int) -> Floats:
        """Noise may be larger around this time, or at this point of the season."""
        runs, bars = self.runs, [self._bar]
        before, after = runs.start[:, None], runs.stop[:, None] + 1
        cycles = season * np.r_[-10:0, 1:11]
        for columns in (before - _NEAR, after + _NEAR, before + cycles):
            sizes = np.abs(read(self._jumps, runs.row, columns))
            enough = np.isfinite(sizes).sum(axis=1) >= 8
            bars.append(np.where(enough, 0.8 * _FAR * quantiles(sizes, 0.75)[0], 0))
        return np.asarray(np.max(bars, axis=0))

    def _wander(self) -> Floats:
        """How much further the series drifts over each run's length than in one step."""
        rows, which = np.unique(self.runs.row, return_inverse=True)
        level = self._level[rows]
        near, far = (median(np.abs(level - shifted(level, lag))) for lag in (1, 8))
        power = np.log(np.nan_to_num(ratio(far, near), nan=1).clip(1, 8)) / np.log(8)
        return np.asarray(self.runs.length ** power[which])

    def _spiky_bar(self, real: Bools) -> Floats:
        """Where jumps are common, only one that dwarfs the others stands out."""
        runs, count = self.runs, self.runs.count(real)
        usual = np.exp(ratio(np.bincount(runs.row, np.log(self._depth) * real)[runs.row], count))
        return np.where(count > np.maximum(4, _SPIKY * self._count), 3 * usual, 0)


def _base(level: Floats, count: Ints) -> Floats:
    """The median of the three values before each; at a row's start, that of its first seven."""
    first = (level.shape[1] - count)[:, None] + np.arange(7)
    base = median_before(level)
    return np.where(
        np.isnan(base), median(read(level, np.arange(len(level)), first))[:, None], base
    )
