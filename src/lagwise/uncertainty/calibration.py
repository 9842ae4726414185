"""Sizes intervals from errors that were made out of sample, before the origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Forecasts

_MOST_ERRORS = 20_000  # of one block of forecasts
# Before any error is seen a band is stretched by this much. That belief counts as so many origins.
PRIOR, _PRIOR_ORIGINS = 1.1, 20.0
_HEAVIEST = 10  # times the median weight, so that one wild band cannot resize all the others


@dataclass(frozen=True)
class Block:
    """Forecasts beside what then happened. `at` is each origin's offset in the plan."""

    at: Ints
    forecasts: Forecasts
    actual: Floats
    scale: Floats  # of MASE, so that series of any size count alike
    series: Ints | None = None  # of each origin


class Calibration:
    """Finds the stretch of a band that would have had the least quantile loss so far.

    It is found for the whole band, then for each side, then for each side and range of steps.
    Each is pulled toward the one before, as far as its own errors are few.
    """

    def __init__(self, blocks: Sequence[Block], gap: int, levels: tuple[float, ...]) -> None:
        self._levels, self._horizon = np.asarray(levels), blocks[0].actual.shape[1]
        parts = [_errors(block, end, levels[end]) for block in blocks for end in (0, -1)]
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        self._ratios, self._weights, self._level, at, self._steps = (c[order] for c in columns)
        self._times, self._origins = np.unique(at, return_inverse=True)
        self._known_at = at + gap + self._steps + 1

    def factors(self, origin: int) -> Floats:
        """By step and level, from the errors whose actuals precede the offset `origin`."""
        factors = np.ones((self._horizon, len(self._levels)))
        known = self._known_at <= origin
        overall = self._factor(known, PRIOR)
        for side in (-1, 1):
            on_side = known & (np.sign(self._level - 0.5) == side)
            for_side = self._factor(on_side, overall)
            for steps in _buckets(self._horizon):
                inside = on_side & (self._steps >= steps[0]) & (self._steps <= steps[-1])
                levels = np.sign(self._levels - 0.5) == side
                factors[np.ix_(steps, levels)] = self._factor(inside, for_side)
        return factors

    def _factor(self, rows: Bools, prior: float) -> float:
        if not rows.any():
            return prior
        weights, ratios = self._weights[rows], self._ratios[rows]
        weights = np.minimum(weights, _HEAVIEST * np.median(weights))
        inside = (weights * (0.5 + np.abs(self._level[rows] - 0.5))).sum()
        found = ratios[min(np.searchsorted(weights.cumsum(), inside), len(ratios) - 1)]
        # Errors from one origin move together, so they count for less than their number.
        at = self._times[np.flatnonzero(np.bincount(self._origins[rows]))]
        origins = independent_origins(at, int(self._steps[rows].max()) + 1)
        evidence = origins * min(len(ratios) / len(at), 100) ** 0.25
        trust = evidence / (evidence + _PRIOR_ORIGINS)
        return float(trust * max(found, 0.0) + (1 - trust) * prior)


def independent_origins(at: Ints, reach: int) -> float:
    """How many separate forecasts of `reach` steps those from these origins are worth."""
    return 1 + float(np.minimum(np.diff(np.unique(at)) / reach, 1).sum())


def _buckets(horizon: int) -> list[Ints]:
    """Errors grow fastest over the first steps, so those get narrow buckets."""
    edges = np.unique(np.round(horizon * np.array([0.08, 0.25, 0.55])).astype(int))
    return [steps for steps in np.split(np.arange(horizon), edges) if len(steps)]


def _errors(block: Block, column: int, level: float) -> tuple[Floats, Floats, Floats, Ints, Ints]:
    """For one quantile: each error over its offset, and its weight, level, origin and step."""
    cells = np.arange(block.actual.size)
    if len(cells) > _MOST_ERRORS:
        # Drawn before the actuals are looked at, so that later ones cannot change the draw.
        cells = np.random.default_rng(0).choice(cells, _MOST_ERRORS, replace=False)
    rows, steps, _ = where = np.unravel_index(cells, block.actual.shape)
    error = block.actual[where] - block.forecasts.median[where]
    offset, scale = block.forecasts.offsets[..., column][where], block.scale[where]
    kept = np.isfinite(error) & (offset * (level - 0.5) > 0) & (scale > 0)
    offset, levels = offset[kept], np.full(kept.sum(), level)
    return (
        error[kept] / offset,
        np.abs(offset) / scale[kept],
        levels,
        block.at[rows[kept]],
        steps[kept],
    )
