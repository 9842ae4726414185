"""The whole distribution of one forecast, from its quantiles, its mean and its bounds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import exprel, ndtri

from lagwise.core.arrays import Floats, ratio
from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.uncertainty.lines import Lines

_TAILS = np.array([-1.5, -0.5, 0.0, 0.4, 0.8, 1.2, 1.6])
_USUAL_TAIL, _USUAL_ERRORS = 0.25, 100  # about the logistic's; that belief counts as so many errors
_MOST_CELLS, _MOST_LINES, _POINTS = 6000, 1000, 160
_BEND = 5  # the power of the most bent curve between two quantiles
_WILDEST = 25  # squared standard deviations: a rarer error says little about any sum's band


@dataclass(frozen=True, eq=False)
class Marginals:
    """One distribution for each cell.

    Its quantile function is linear in the normal score between the given quantiles, and curves
    beyond them by `tail`: 0 is the normal's, and more is heavier, as in Tukey's g distribution.
    """

    quantiles: Floats
    mean: Floats
    low: Floats
    high: Floats
    task: Task
    tail: float = 0.0

    @classmethod
    def of(cls, lines: Lines, history: History, task: Task, tail: float = 0.0) -> "Marginals":
        """The cells are the lines' steps, in order."""
        low, high = (limit.reshape(-1, 1) for limit in lines.limits(history, task))
        quantiles = lines.quantiles.reshape(-1, len(task.levels))
        return cls(quantiles, lines.mean.reshape(-1, 1), low, high, task, tail)

    def __getitem__(self, cells: Any) -> "Marginals":
        arrays = {n: one[cells] for n, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **arrays)

    def values(self, count: int, rng: np.random.Generator) -> Floats:
        """By cell: `count` equally likely values, in rising order, with the right mean."""
        values = self._with_mean(self._bent(normal_scores(count)))
        if not self.task.counts:
            return values
        # Systematic rounding: what one value loses the next one gains, so the mean stays.
        whole = np.floor(values)
        carried = np.floor((values - whole).cumsum(axis=1) + rng.random((len(values), 1)))
        whole += np.diff(carried, axis=1, prepend=0)
        return np.sort(whole.clip(self.low, self.high), axis=1)

    def _bent(self, scores: Floats) -> Floats:
        """The values between the quantiles move toward the mean, and the quantiles stay."""
        down, values, up = (self.quantiles @ basis for basis in self._bases(scores))
        gap = self.mean - _mean(values.clip(self.low, self.high, out=values))
        change = np.where(gap > 0, up, down).clip(self.low, self.high) - values
        share = np.nan_to_num(ratio(np.abs(gap), np.abs(_mean(change)))).clip(0, 1)
        return np.asarray(values + share * change)

    def _bases(self, scores: Floats) -> tuple[Floats, Floats, Floats]:
        """(level, score) weights of the quantiles: bent fully down, unbent, and bent fully up."""
        knots, one = ndtri(self.task.levels), np.eye(len(self.task.levels))
        below, above = (self._excess(x) for x in (knots[0] - scores, scores - knots[-1]))
        lower = np.outer(one[0] - one[1], below) / (knots[1] - knots[0])
        upper = np.outer(one[-1] - one[-2], above) / (knots[-1] - knots[-2])
        places = np.arange(len(knots))
        share, before = np.modf(np.interp(scores, knots, places))
        down, plain, up = (
            (1 - np.abs(before + bent - places[:, None])).clip(0)
            for bent in (share**_BEND, share, 1 - (1 - share) ** _BEND)
        )
        return down + 2 * lower, plain + lower + upper, up + 2 * upper

    def _excess(self, beyond: Floats) -> Floats:
        return np.asarray(beyond.clip(0) * exprel(self.tail * beyond.clip(0)))

    def _with_mean(self, values: Floats) -> Floats:
        """Where bending is not enough, all values move toward a bound, or shift if there is none.

        Demand that is mostly zero has the rest of its mean in its upper tail.
        """
        gap = self.mean - _mean(values)
        cells = np.flatnonzero(np.abs(gap) > 1e-12 * np.abs(self.mean))
        own, gap, some = self[cells], gap[cells], values[cells]
        bound = np.where(gap > 0, own.high, own.low)
        change = np.where(np.isfinite(bound), np.abs(bound - some), 1.0)
        tail = self._excess(normal_scores(values.shape[1]) - ndtri(min(self.task.levels[-1], 0.99)))
        is_rare = (gap > 0) & np.isinf(bound) & (some[:, [values.shape[1] // 2]] <= own.low)
        change = np.where(is_rare, tail, change)
        values[cells] = some + gap * np.nan_to_num(ratio(change, _mean(change)))
        return values.clip(self.low, self.high)


def normal_scores(count: int) -> Floats:
    return np.asarray(ndtri((np.arange(count) + 0.5) / count))


def fitted_shape(errors: Lines, history: History, task: Task) -> tuple[float, float]:
    """The tail that gives the marginals the variance of these errors, and the share of a small
    correlation between normal scores that is left between such values.

    A band fixes neither, and a sum's band follows from both.
    """
    rng = np.random.default_rng(0)
    errors = errors[rng.permutation(len(errors))[:_MOST_LINES]]
    actual = errors.actual.reshape(-1, 1)
    cells = rng.permutation(np.flatnonzero(np.isfinite(actual)))[:_MOST_CELLS]
    marginals = Marginals.of(errors, history, task)[cells]
    spread = marginals.values(_POINTS, rng).std(axis=1, keepdims=True)
    if not (varies := spread[:, 0] > 1e-9 * np.abs(marginals.mean[:, 0])).any():
        return _USUAL_TAIL, 1.0
    marginals, actual, spread = marginals[varies], actual[cells][varies], spread[varies]

    def variance(values: Floats) -> float:
        return float(np.minimum(((values - marginals.mean) / spread) ** 2, _WILDEST).mean())

    variances = [variance(replace(marginals, tail=tail).values(_POINTS, rng)) for tail in _TAILS]
    found = np.interp(variance(actual), np.maximum.accumulate(variances), _TAILS)
    tail = float(np.average([found, _USUAL_TAIL], weights=[len(actual), _USUAL_ERRORS]))
    values = (replace(marginals, tail=tail).values(_POINTS, rng) - marginals.mean) / spread
    slopes = _mean(values * normal_scores(_POINTS))
    return tail, float(slopes.mean() ** 2 / values.std(axis=1).mean() ** 2)


def _mean(values: Floats) -> Floats:
    return np.asarray(values.mean(axis=1, keepdims=True))
