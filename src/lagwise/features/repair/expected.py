"""A robust seasonal adjustment, and the value that it expects in the place of a hidden one."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.history import read
from lagwise.features.repair.rows import Entries, by_cycle, median, shifted
from lagwise.features.windows import mean, quantiles


@dataclass(frozen=True)
class Adjusted(Entries):
    """Rows as `asinh(value / unit) = level + pattern`. The pattern is the seasons and a drift.

    The curve is a logarithm for values well above their own noise, and a straight line for small
    counts and for series that cross zero.
    """

    level: Floats
    pattern: Floats
    unit: Floats  # (row, 1)

    @classmethod
    def of(
        cls, values: Floats, seasons: tuple[int, ...], doubtful: Bools | bool = False
    ) -> "Adjusted":
        """`doubtful` cells have no say in the seasons."""
        unit = _unit(values)
        curved, pattern = np.arcsinh(values / unit), np.zeros(values.shape)
        for season in seasons:
            pattern += _seasonal(np.where(doubtful, np.nan, curved - pattern), season)
        level, lag = curved - pattern, max(seasons[:1] or (3,))
        drift = np.nan_to_num(median(level - shifted(level, lag))) / lag
        pattern += drift[:, None] * np.arange(-values.shape[1], 0)
        return cls(curved - pattern, pattern, unit)

    def expected(self, hidden: Bools) -> Floats:
        """For each hidden cell: the pattern, on a line between the levels at either side."""
        rows, columns = np.nonzero(hidden)
        level, width = np.where(hidden, np.nan, self.level), hidden.shape[1]
        before, back = _beside(level, rows, columns)
        after, ahead = _beside(level[:, ::-1], rows, width - 1 - columns)
        between = before + (after - before) * back / (back + ahead)
        found = np.where(np.isnan(between), np.fmax(before, after), between)
        return np.asarray(np.sinh(found + self.pattern[rows, columns]) * self.unit[rows, 0])


def _unit(values: Floats) -> Floats:
    low, (typical, high) = quantiles(values, 0.05)[0], quantiles(np.abs(values), 0.5, 0.95)
    steps = np.abs(np.diff(values, axis=1))
    noise = np.nan_to_num(quantiles(np.where(steps > 0, steps, np.nan), 0.25)[0])
    unit = np.where(low < 0, 2 * high, np.maximum(0.1 * typical, 3 * noise))
    return np.where(unit > 0, unit, 1.0)[:, None]


def _seasonal(values: Floats, season: int) -> Floats:
    """The median departure from the trend at each phase. A cell has no say in its own."""
    cycles = by_cycle(values, season)
    departures = cycles - _trend(cycles)
    ordered, seen = np.sort(departures, axis=1), np.isfinite(departures)
    count = seen.sum(axis=1, keepdims=True)

    def at(rank: Ints) -> Floats:
        return np.take_along_axis(ordered, rank.clip(0, ordered.shape[1] - 1), axis=1)

    def among_others(rank: Ints) -> Floats:
        return np.where(departures <= at(rank), at(rank + 1), at(rank))

    others = among_others((count - 2) // 2) + among_others((count - 1) // 2)
    found = np.where(seen, others, at((count - 1) // 2) + at(count // 2)) / 2
    found = np.where(count > seen, found, 0.0)
    return found.reshape(len(values), -1)[:, -values.shape[1] :]


def _trend(cycles: Floats) -> Floats:
    """Each cycle's median, tilted as most cycles are."""
    count = np.isfinite(cycles).sum(axis=2)
    # Part of a cycle says little about its level, so the next cycle's stands in.
    levels = np.where(count >= 0.7 * count.max(axis=1, keepdims=True), median(cycles), np.nan)
    slope = np.nan_to_num(median(levels - shifted(levels, 1)))[:, None]
    levels = np.where(np.isnan(levels), shifted(levels, -1) - slope, levels)
    return np.asarray(
        levels[..., None]
        + slope[..., None] * np.linspace(-0.5, 0.5, cycles.shape[2], endpoint=False)
    )


def _beside(level: Floats, rows: Ints, columns: Ints) -> tuple[Floats, Ints]:
    """The level just before each cell, and how far back the nearest value is."""
    latest = np.maximum.accumulate(np.where(np.isfinite(level), np.arange(level.shape[1]), -1), 1)
    nearest = latest[rows, columns]
    near = read(level, rows, nearest[:, None] - np.arange(3))
    return mean(np.column_stack([near[:, 0], median(near)])), columns - nearest
