"""Sizes intervals from errors that were made out of sample, before the origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.forecasting.forecaster import Forecasts

_MOST_ERRORS = 40_000  # of one block of forecasts
_PRIOR, _PRIOR_ORIGINS = 1.1, 4.0


@dataclass(frozen=True)
class Block:
    """Forecasts beside what then happened. `at` is each origin's offset in the plan."""

    at: Ints
    forecasts: Forecasts
    actual: Floats


class Calibration:
    """Stretches each side of a band until it would have held its share of earlier errors."""

    def __init__(self, blocks: Sequence[Block], lead: int, levels: tuple[float, ...]) -> None:
        self._levels = np.asarray(levels)
        self._horizon = blocks[0].actual.shape[1]
        parts = [_errors(block) for block in blocks]
        self._origins, self._steps, self._errors, self._offsets = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._known_at = self._origins + lead + self._steps + 1

    def factors(self, origin: int) -> Floats:
        """By step and level, from the errors whose actuals precede the offset `origin`."""
        factors = np.ones((self._horizon, len(self._levels)))
        known = self._known_at <= origin
        for outer, side in ((0, self._levels < 0.5), (-1, self._levels > 0.5)):
            overall = self._factor(known, outer, _PRIOR)
            for steps in _buckets(self._horizon):
                inside = known & (self._steps >= steps[0]) & (self._steps <= steps[-1])
                factors[np.ix_(steps, side)] = self._factor(inside, outer, overall)
        return factors

    def _factor(self, rows: np.ndarray, column: int, prior: float) -> float:
        """The stretch that these errors ask for, pulled toward `prior` where they are few."""
        level = self._levels[column]
        rows = rows & (self._offsets[:, column] * (level - 0.5) > 0)
        if not rows.any():
            return prior
        ratios = self._errors[rows] / self._offsets[rows, column]
        found = float(np.quantile(ratios, max(level, 1 - level)))
        # Errors from one origin move together, so they count for less than their number.
        origins = len(np.unique(self._origins[rows]))
        evidence = origins * min(len(ratios) / origins, 100) ** 0.25
        trust = evidence / (evidence + _PRIOR_ORIGINS)
        return trust * max(found, 0.0) + (1 - trust) * prior


def _buckets(horizon: int) -> list[Ints]:
    """Errors grow fastest over the first steps, so those get narrow buckets."""
    edges = np.unique(np.round(horizon * np.array([0.08, 0.25, 0.55])).astype(int))
    return [steps for steps in np.split(np.arange(horizon), edges) if len(steps)]


def _errors(block: Block) -> tuple[Ints, Ints, Floats, Floats]:
    error = block.actual - block.forecasts.point
    cells = np.arange(error.size)
    if error.size > _MOST_ERRORS:
        # Drawn before the actuals are looked at, so that later ones cannot change the draw.
        cells = np.random.default_rng(0).choice(error.size, _MOST_ERRORS, replace=False)
    cells = cells[np.isfinite(error.ravel()[cells])]
    rows, steps, _ = where = np.unravel_index(cells, error.shape)
    return block.at[rows], steps, error[where], block.forecasts.offsets[where]
