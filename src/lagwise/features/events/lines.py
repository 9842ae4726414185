"""The training values as evidence, and what each would have been on an ordinary day.

A line is one target of one series. Its usual value at a step is a trimmed mean of its neighbours
at the same point of the short season.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.history import read
from lagwise.features.events.robust import around, quantile, trimmed_mean, winsorized
from lagwise.features.events.steps import Steps

_NEAR, _FAR = 3, 12  # cycles on each side; the far ones stand in where the near ones are hidden
_CELLS_AT_ONCE = 200_000
_MOST_PROBED = 1_000_000  # steps from which the noise of all lines is measured
_FEWEST_PROBED = 48  # days of each line
_QUIETEST = 5e-4
_PRIOR_DAYS = 25  # how far a weekday's spread leans on that of all days


@dataclass(frozen=True)
class Noise:
    """By line: the mean and the spread of ordinary days, and the spread of single steps, all as
    shares of the usual value."""

    bias: Floats
    day: Floats  # by weekday too
    step: Floats


class Lines:
    """`values` is (line, position), with NaN wherever there is no evidence.

    Effects are ratios. A line that goes below zero, or often sits there, is first lifted by
    `shift`, which makes its effects nearly additive.
    """

    def __init__(self, values: Floats, steps: Steps, season: int) -> None:
        self.steps, count = steps, np.isfinite(values).sum(axis=1)
        self.cycle = steps.cycle(int(count.max()), season)
        values = np.where(np.logical_or.accumulate(np.abs(values) > 0, axis=1), values, np.nan)
        self.signed = (values < 0).sum(axis=1) > np.maximum(0.01 * count, 2)
        values[(values < 0) & ~self.signed[:, None]] = np.nan
        # A closure or a closed weekday has many zeros, but few that come and go.
        zero, cycle = values == 0, 1 if steps.is_monthly else self.cycle
        flickers = (zero[:, cycle:] & (values[:, :-cycle] > 0)).sum(axis=1)
        enough = np.minimum(0.04 * count, 0.3 * (values > 0).sum(axis=1)).clip(3)
        self.sparse = (flickers > enough) & ~self.signed
        self._cap = np.full(len(values), np.inf)
        self._cap[self.sparse] = 3 * quantile(np.where(zero, np.nan, values)[self.sparse], 0.75)
        self.shift = self._shifts(values, ratio(zero.sum(axis=1), count))
        self._cap += self.shift
        self.values = values + self.shift[:, None]

    def _shifts(self, values: Floats, zeros: Floats) -> Floats:
        shift, signed, sparse = np.zeros(len(values)), self.signed, self.sparse
        low, high = quantile(values[signed], 0.05), quantile(values[signed], 0.95)
        shift[signed] = 4 * np.maximum(high - low, -low) - low
        capped = np.minimum(values[sparse], self._cap[sparse, None])
        shift[sparse] = np.nanmean(capped, axis=1) * np.minimum(2 * zeros[sparse], 1)
        return shift

    def usual(self, lines: Ints, positions: Ints, hidden: Bools) -> Floats:
        """At these steps, from neighbours that are not `hidden`. NaN where that is nothing."""
        found, sparse = np.empty(len(lines)), self.sparse[lines]
        dense = np.flatnonzero(~sparse)
        for start in range(0, len(dense), _CELLS_AT_ONCE):
            part = dense[start : start + _CELLS_AT_ONCE]
            found[part] = self._usual(lines[part], positions[part], hidden)
            found[part] *= self._levels[lines[part], positions[part]] if self._is_yearly else 1
        if sparse.any():
            found[sparse] = self._rate(lines[sparse], positions[sparse], hidden)
        return np.where(found > 0, found, np.nan)

    def _rate(self, lines: Ints, positions: Ints, hidden: Bools) -> Floats:
        """A sparse line needs a plain mean of many neighbours: trimming would leave only zeros."""
        some = np.flatnonzero(np.bincount(lines))
        capped = np.minimum(self.values[some], self._cap[some, None])
        known = np.isfinite(capped) & ~hidden[some]
        at = np.searchsorted(some, lines), positions
        total = around(np.where(known, capped, 0), self.cycle, _FAR, *at)
        return ratio(total, around(known, self.cycle, _FAR, *at))

    def _usual(self, lines: Ints, positions: Ints, hidden: Bools) -> Floats:
        near = self._neighbours(lines, positions, hidden, _NEAR)
        found = trimmed_mean(near)
        few = np.isfinite(near).sum(axis=1) < _NEAR
        few = np.flatnonzero(few & np.isfinite(self.values[lines, positions]))
        far = self._neighbours(lines[few], positions[few], hidden, _FAR)
        far[np.isfinite(far).cumsum(axis=1) > 2 * _NEAR] = np.nan
        found[few] = trimmed_mean(far)
        return found

    def _neighbours(self, lines: Ints, positions: Ints, hidden: Bools, reach: int) -> Floats:
        """Nearest first."""
        around = (
            positions[:, None] + self.cycle * np.outer(np.arange(1, reach + 1), [-1, 1]).ravel()
        )
        found = read(self.relative, lines, around)
        found[hidden.take(lines[:, None] * hidden.shape[1] + around, mode="clip")] = np.nan
        return found

    @property
    def _is_yearly(self) -> bool:
        return self.steps.is_monthly and self.cycle > 1

    @cached_property
    def relative(self) -> Floats:
        """Neighbours a year apart are compared as shares of their own years' levels."""
        return ratio(self.values, self._levels) if self._is_yearly else self.values

    @cached_property
    def _levels(self) -> Floats:
        """The mean of the year around each step, with wild values pulled in."""
        seen, positions = np.isfinite(self.values), np.arange(self.values.shape[1])
        first = seen.argmax(axis=1)[:, None]
        last = seen.shape[1] - seen[:, ::-1].argmax(axis=1)[:, None] - self.cycle
        starts = np.maximum(np.minimum(positions - self.cycle // 2, last), first)
        capped = np.minimum(self.values, 2 * quantile(self.values, 0.9)[:, None])
        padded = np.pad(capped, ((0, 0), (1, self.cycle)), constant_values=np.nan)
        sums = (np.nan_to_num(padded).cumsum(axis=1), np.isfinite(padded).cumsum(axis=1))
        rows = np.arange(len(seen))[:, None]
        return ratio(*(one[rows, starts + self.cycle] - one[rows, starts] for one in sums))

    @cached_property
    def profile(self) -> Floats:
        """By line and phase: the usual value over that of a middling weekday at the same hour."""
        steps, length = self.steps, self.values.shape[1]
        if not steps.is_daily:
            return np.ones((len(self.values), 1))
        typical = np.empty((len(self.values), 7 * steps.slots))
        for phase in range(7 * steps.slots):
            typical[:, phase] = quantile(self.values[:, steps.phase[:length] == phase], 0.5)
        by_hour = typical.reshape(len(typical), 7, -1).swapaxes(1, 2)
        shares = ratio(by_hour, quantile(by_hour, 0.5)[..., None]).swapaxes(1, 2)
        return np.nan_to_num(shares, nan=1).reshape(typical.shape).clip(0.1, 10)

    def grid(self, positions: Ints, hidden: Bools) -> tuple[Floats, Floats]:
        """Every line's values at these positions and the usual ones, NaN unless both are known."""
        values = self.values[:, positions]
        lines, index = np.nonzero(np.isfinite(values))
        usual = np.full(values.shape, np.nan)
        usual[lines, index] = self.usual(lines, positions[index], hidden)
        return np.where(np.isnan(usual), np.nan, values), usual

    def probed(self) -> Ints:
        """Whole days, drawn from all of the history."""
        units = self.steps.units[: self.values.shape[1]]
        wanted = max(_FEWEST_PROBED, (units[-1] + 1) * _MOST_PROBED // self.values.size)
        return np.flatnonzero(np.random.default_rng(0).permutation(units[-1] + 1)[units] < wanted)

    def day_starts(self, positions: Ints) -> Ints:
        """Which of these positions begin a day."""
        return np.flatnonzero(np.diff(self.steps.units[positions], prepend=-1))

    def daily(self, values: Floats, usual: Floats, positions: Ints) -> Floats:
        """By line and day: how far the values lie above the usual ones, as a share of those."""
        if self.steps.is_fine:
            starts = self.day_starts(positions)
            usual = np.add.reduceat(np.where(np.isnan(values), 0, usual), starts, axis=1)
            values = np.add.reduceat(np.nan_to_num(values), starts, axis=1)
        return ratio(values, usual) - 1

    def noise(self, values: Floats, usual: Floats, positions: Ints, hidden: Bools) -> Noise:
        values = np.where(hidden[:, positions], np.nan, values)
        away = self.daily(values, usual, positions)
        bias, day = winsorized(away, self.sparse)
        step: Floats = np.zeros(len(day))
        if self.steps.is_fine:
            typical = trimmed_mean(usual)[:, None]
            _, step = winsorized((values - usual) / np.sqrt(usual * typical), self.sparse)
        weekdays = self.steps.weekday[positions[self.day_starts(positions)]]
        by_weekday = [self._spread(away[:, weekdays == n], day) for n in range(self.steps.weekdays)]
        day = np.column_stack(by_weekday)
        return Noise(np.nan_to_num(bias), np.maximum(day, _QUIETEST), np.maximum(step, _QUIETEST))

    def _spread(self, away: Floats, overall: Floats) -> Floats:
        _, own = winsorized(away, self.sparse)
        count = np.isfinite(away).sum(axis=1) * np.isfinite(own)
        variance = count * np.nan_to_num(own) ** 2 + _PRIOR_DAYS * overall**2
        return np.asarray(np.sqrt(variance / (count + _PRIOR_DAYS)))
