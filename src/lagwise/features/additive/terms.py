"""The terms that covariates' effects are made of, and their values on a panel."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import BaseModel

from lagwise.core.arrays import Bools, Floats, Ints, ratio

Relative = Literal["no", "ratio", "difference"]
_INTERMITTENT = 0.3  # zeros for each other value
_OUTER = 1 / 3
_REFERENCE = 12  # a series' first values, which a relative column is measured against


class Covariate(BaseModel, frozen=True):
    """How a future covariate is read. Its effect was learned from `low` to `high`."""

    index: int
    usual: float
    low: float
    high: float
    # Where series differ more than they move, as products' prices do, each has its own reference.
    relative: Relative = "no"
    placeholders: tuple[float, ...] = ()  # values that stand for a gap, such as -999

    def values(self, future: Floats) -> Floats:
        """By series and position. A gap keeps the last value."""
        values = future[..., self.index]
        values = np.where(np.isin(values, self.placeholders), np.nan, values)
        values = against_reference(values, self.relative)
        values = np.take_along_axis(values, latest_seen(np.isfinite(values)), axis=1)
        return np.where(np.isnan(values), self.usual, values)


class Basis(BaseModel, frozen=True):
    """One function of one covariate: a shape of its present, delayed or smoothed value."""

    covariate: Covariate
    shape: Literal["line", "log", "square", "above", "below", "label"] = "line"
    knot: float = 0.0  # where the shape is zero, or the label's code
    delay: int = 0
    half_life: float = 0.0

    def of(self, values: Floats) -> Floats:
        """Beyond the covariate's range, a curve goes straight on."""
        inside = values.clip(self.covariate.low, self.covariate.high)
        match self.shape:
            case "log":
                return np.log(inside / self.knot) + (values - inside) / inside
            case "square":
                return (inside - self.knot) * (2 * values - inside - self.knot)
            case "label":
                return (values == self.knot).astype(float)
            case "above":
                return self._hinge(values - self.knot, self.covariate.high - self.knot)
            case "below":
                return self._hinge(self.knot - values, self.knot - self.covariate.low)
        return values - self.knot

    def _hinge(self, past_knot: Floats, room: float) -> Floats:
        """A knot near the range's end rests on few values, so what goes on beyond that end is the
        hinge's mean slope over the outer part of the range."""
        outer = _OUTER * (self.covariate.high - self.covariate.low)
        slope = min(1.0, max(room, 0) / outer) if outer else 0.0
        return past_knot.clip(0, max(room, 0)) + slope * np.maximum(past_knot - room, 0)


Product = tuple[Basis, ...]  # one basis, or two that interact


@dataclass(frozen=True)
class Readings:
    """A panel's future covariates, each read once in each way that is asked for."""

    future: Floats
    is_held: bool = False  # whether values beyond a covariate's range count as its ends
    _kept: dict[tuple[Covariate, float], Floats] = field(default_factory=dict)

    def product(self, product: Product, series: Ints, positions: Ints) -> Floats:
        """At these cells, whose two indices broadcast."""
        found = [basis.of(self.read(basis, series, positions)) for basis in product]
        return found[0] if len(found) == 1 else found[0] * found[1]

    def read(self, basis: Basis, series: Ints, positions: Ints) -> Floats:
        values = self._smoothed(basis.covariate, basis.half_life)
        return values[series, (positions - basis.delay).clip(0, values.shape[1] - 1)]

    def _smoothed(self, covariate: Covariate, half_life: float) -> Floats:
        if (key := (covariate, half_life)) not in self._kept:
            values = covariate.values(self.future)
            values = values.clip(covariate.low, covariate.high) if self.is_held else values
            self._kept[key] = smoothed(values, half_life) if half_life else values
        return self._kept[key]


def smoothed(values: Floats, half_life: float) -> Floats:
    """Exponential smoothing along each row."""
    from scipy.signal import lfilter  # slow to import, and most runs have no lasting effect

    kept = 0.5 ** (1 / half_life)
    return np.asarray(lfilter([1 - kept], [1, -kept], values, zi=kept * values[:, :1])[0])


def latest_seen(seen: Bools) -> Ints:
    """For each position of each row, the latest one up to it that is seen, or else the first."""
    return np.asarray(np.maximum.accumulate(seen * np.arange(seen.shape[1]), axis=1))


def against_reference(values: Floats, relative: Relative) -> Floats:
    if relative == "no":
        return values
    seen = np.isfinite(values)
    first = seen & (seen.cumsum(axis=1) <= _REFERENCE)
    reference = ratio(np.where(first, values, 0).sum(axis=1), first.sum(axis=1))[:, None]
    return ratio(values, reference) if relative == "ratio" else values - reference


def running_size(values: Floats) -> Floats:
    """The geometric mean of each row's sizes up to each position, which no bad value moves far.

    An intermittent row has none, and so gets no amounts added that would hide its zeros.
    """
    counted = np.abs(values) > 0
    logs = np.log(np.abs(values), out=np.zeros(values.shape), where=counted)
    count = counted.cumsum(axis=1)
    zeros = ((values == 0) & (count > 0)).cumsum(axis=1)
    return np.where(
        zeros > _INTERMITTENT * count, np.nan, np.exp(ratio(logs.cumsum(axis=1), count))
    )
