"""A recent step to a new level, which a model would otherwise expect to be undone."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.history import read
from lagwise.features.repair.expected import Adjusted
from lagwise.features.repair.rows import Entries, median
from lagwise.features.windows import mean

_BEFORE = 7  # values that give the old level


@dataclass(frozen=True)
class Shifts(Entries):
    """Values before `position` reach the new level as `value * factor + offset`."""

    origin: Ints
    target: Ints
    position: Ints
    factor: Floats
    offset: Floats


def measured(values: Floats, adjusted: Adjusted, since: Bools) -> tuple[Shifts, Bools]:
    """The shifts of the rows that have cells `since` one, and which of those cells fit it.

    A shift is a factor, unless a constant amount fits the new values clearly better.
    """
    rows = np.flatnonzero(since.any(axis=1))
    start = since[rows].argmax(axis=1)
    new = np.where(np.arange(values.shape[1]) >= start[:, None], values[rows], np.nan)
    level = median(read(adjusted.level, rows, start[:, None] + np.arange(-_BEFORE, 0)))
    old = np.sinh(level[:, None] + adjusted.pattern[rows]) * adjusted.unit[rows]
    factor, offset = median(ratio(new, old)), median(new - old)
    by_factor, by_offset = np.abs(new - factor[:, None] * old), np.abs(new - offset[:, None] - old)
    is_positive = np.fmin.reduce(values[rows], axis=1) >= 0
    near = np.abs(offset)[:, None] / 3  # a value further off is a fault of its own
    scales = is_positive & (mean(by_offset.clip(0, near)) >= 0.8 * mean(by_factor.clip(0, near)))
    fits = np.zeros(values.shape, dtype=bool)
    fits[rows] = np.where(scales[:, None], by_factor, by_offset) < near
    found = Shifts(rows, 0 * rows, start, np.where(scales, factor, 1), np.where(scales, 0, offset))
    return found[np.isfinite(offset)], fits
