"""Observed minus expected over any span of steps, with an interval from placebo errors.

A placebo's errors are summed along its whole path before their spread is taken. So the interval
holds whatever makes errors move together: autocorrelated noise, a misjudged level or trend, and
shocks that series share.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.effect import LEVEL
from lagwise.evaluation.placebos import Paths

_MOST_RESCALING = 3.0  # of an old error, to the size that its series has now
_FEWEST_INDEPENDENT = 1.5  # placebos' worth of errors, for an interval or a correction


@dataclass(frozen=True, eq=False)
class Comparison:
    """One target from one date. Arrays are (series, step); `errors` is (placebo, series, step)."""

    observed: Floats
    point: Floats
    errors: Floats
    sizes: Floats  # (series,)
    stride: int  # steps between placebos
    floor: float

    @classmethod
    def at(cls, paths: Paths, date: int, target: int, observed: Floats) -> "Comparison":
        """Judged by the placebos that share no step with it, and so never by itself."""
        point, sizes = paths.point[..., target], paths.sizes[..., target]
        others = np.abs(paths.starts - paths.starts[date]) >= point.shape[2]
        others[-1] = False
        growth = np.nan_to_num(ratio(sizes[date], sizes[others]), nan=1.0)
        growth = growth.clip(1 / _MOST_RESCALING, _MOST_RESCALING)
        errors = (paths.actual[others, ..., target] - point[others]) * growth[..., None]
        stride = int(paths.starts[1] - paths.starts[0])
        counts = np.isfinite(errors).any(axis=2).sum(axis=0)
        errors[:, _independent(counts, stride, point.shape[2]) < _FEWEST_INDEPENDENT] = np.nan
        weights = np.where(sizes[date] > 0, sizes[date], np.finfo(float).eps)
        return cls(observed, point[date], errors, weights, stride, float(paths.floors[target]))

    @cached_property
    def compared(self) -> Bools:
        return np.isfinite(self.observed - self.point)

    @cached_property
    def bias(self) -> Floats:
        """Each series' mean error. Adding it turns a median, or a mean of logs, into a mean."""
        count = np.isfinite(self.errors).sum(axis=(0, 2))
        return np.nan_to_num(ratio(np.nansum(self.errors, axis=(0, 2)), count))[:, None]

    @cached_property
    def expected(self) -> Floats:
        return np.maximum(self.point + self.bias, self.floor)

    def over(self, firsts: Ints, stops: Ints, pooled: bool) -> dict[str, Floats]:
        """Totals over spans of steps, shaped (series, span); `pooled` sums the series into one.

        A step with no observed value counts on neither side.
        """

        def total(values: Floats, where: Bools = self.compared) -> Floats:
            kept = np.where(where, values, 0)
            kept = kept.sum(axis=-2, keepdims=True) if pooled else kept
            running = np.insert(kept.cumsum(axis=-1), 0, 0, axis=-1)
            sums = running[..., stops] - running[..., firsts]
            return np.where(stops - firsts == 1, kept[..., firsts], sums)  # one value stays exact

        values = total(np.ones(1))
        observed, expected = (
            np.where(values > 0, total(side), np.nan) for side in (self.observed, self.expected)
        )
        # A placebo with gaps is scaled up to the whole span, if it has at least half of it.
        known, weights = self.compared & np.isfinite(self.errors), self.sizes[:, None]
        share = ratio(total(weights, known), total(weights))
        misses = total(self.errors - self.bias, known) / np.where(share >= 0.5, share, np.nan)
        excess, margin = observed - expected, _margin(misses, self.stride, stops)
        return {
            "values": values,
            "observed": observed,
            "expected": expected,
            "excess": excess,
            "low": excess - margin,
            "high": np.minimum(excess + margin, observed - self.floor),
        }


def _independent(count: Ints, stride: int, reach: Ints | int) -> Floats:
    """How many separate forecasts of `reach` steps these overlapping ones are worth."""
    return np.asarray(np.minimum(count, 1 + (count - 1) * stride / reach))


def _margin(misses: Floats, stride: int, reach: Ints) -> Floats:
    """Half of Student's prediction interval for one more miss, the bias being estimated too."""
    count = np.isfinite(misses).sum(axis=0)
    n = _independent(count, stride, reach)
    n = np.where(n >= _FEWEST_INDEPENDENT, n, np.nan)
    variance = ratio(np.nansum(misses**2, axis=0), count) * (n + 1) / (n - 1)
    # Overlapping sums give a variance with half as many degrees of freedom again as separate ones.
    freedom = np.minimum(count - 1, 1.5 * (n - 1))
    return np.asarray(stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(variance))
