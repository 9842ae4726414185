"""Between a target's units and a model's.

Every level and scale comes from the row itself, so nothing is fitted that could leak.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from lagwise.core.arrays import Floats, Ints
from lagwise.features.layout import Layout
from lagwise.features.windows import first_finite, latest, mean

Curve = Callable[[Floats], Floats]
_FLAT = 0.02
_LARGEST_LOG = 60.0  # keeps a wild forecast finite
_REACH = 3  # in times the largest value in sight
_FEWEST_IN_SIGHT = 7
_HISTORY_SHARE = 0.3  # of a line's scale; it keeps a flat window from blowing up what follows
_MEMORY, _SHORTEST_MEMORY = 1 / 16, 6  # a change's half-life: as a share of the window; in steps

# Each is mirrored below zero, so that a late negative value cannot break a fitted model.
_CURVES: dict[str, tuple[Curve, Curve]] = {
    "log1p": (
        lambda y: np.sign(y) * np.log1p(np.abs(y)),
        lambda z: np.sign(z) * np.expm1(np.minimum(np.abs(z), _LARGEST_LOG)),
    ),
    "sqrt": (lambda y: np.sign(y) * np.sqrt(np.abs(y)), lambda z: z * np.abs(z)),
}


def is_curved(transform: str) -> bool:
    return transform in _CURVES


def transformed(transform: str, values: Floats) -> Floats:
    return _CURVES[transform][0](values) if is_curved(transform) else values


def untransformed(transform: str, values: Floats) -> Floats:
    return _CURVES[transform][1](values) if is_curved(transform) else values


def transformed_scale(transform: str, size: Floats, around: Floats) -> Floats:
    """What a change of `size` near `around` comes to after the transform."""
    if not is_curved(transform):
        return size
    return transformed(transform, np.abs(around) + size) - transformed(transform, np.abs(around))


def usable_scale(size: Floats, level: Floats) -> Floats:
    """`size`, or a stand-in: the level where no change could be seen yet, and a sliver of it for
    a series that has never changed, so that its forecast stays as flat as its past."""
    stand_in = np.abs(level) * np.where(size == 0, _FLAT, 1)
    return np.select([size > 0, stand_in > 0], [size, stand_in], 1.0)


@dataclass(frozen=True)
class Scaling:
    """Model units are `(transformed(y) - level) / scale`, with a level and a scale for each row.

    `largest` is the size of the largest value that a row has in sight. Undoing a logarithm can
    blow a number up without end, so that bounds bands, and forecasts below zero.
    """

    transform: str
    level: Floats
    scale: Floats
    largest: Floats

    def __getitem__(self, rows: Ints | slice) -> "Scaling":
        return Scaling(self.transform, self.level[rows], self.scale[rows], self.largest[rows])

    def to_model(self, values: Floats) -> Floats:
        return (transformed(self.transform, values) - self.level) / self.scale

    def to_target(self, values: Floats) -> Floats:
        found = untransformed(self.transform, self.level + self.scale * values)
        # Growth above zero may well be exponential. A plunge below it only looks so.
        return np.maximum(found, -self._reach(0.0))

    def band(self, point: Floats, offsets: Floats) -> Floats:
        """The quantiles that lie `offsets` (level, row) from `point`, in the target's units."""
        return np.minimum(self.to_target(self.to_model(point) + offsets), self._reach(point))

    def _reach(self, point: Floats | float) -> Floats | float:
        return _REACH * (1 + np.fmax(self.largest, point)) if self.transform == "log1p" else np.inf


class ScalingSpec(BaseModel, frozen=True):
    """How each line's level and scale are found. It is saved with the model.

    A scale is the typical change in the window or in the whole history, the window's mean size,
    or one.
    """

    transform: str = "none"
    level: Literal["last", "season", "window", "history", "zero"] = "zero"
    scale: Literal["window", "history", "size", "one"] = "one"
    pooled: bool = False  # whether the history's statistics are transformed too

    def history(self, window: Floats, mean_: Floats, change: Floats) -> Scaling:
        """Centred on the whole history's mean, and divided by its mean change."""
        curve = self.transform if self.pooled else "none"
        largest = (
            _largest(window, mean_) if self.transform == "log1p" else np.full(len(mean_), np.inf)
        )
        level, scale = transformed(curve, mean_), transformed_scale(curve, change, mean_)
        return Scaling(self.transform, level, scale, largest)

    def of(self, layout: Layout, values: Floats, history: Scaling) -> Scaling:
        """`values` are the lines' windows, transformed."""
        level = first_finite(history.level)
        if self.level != "history":
            span = self.span(layout, values.shape[1])
            level = first_finite(mean(values[:, -span:]), latest(values), level)
        scale = self._scale(layout, values, history, level if self.pooled else history.level)
        return Scaling(self.transform, level * (self.level != "zero"), scale, history.largest)

    def span(self, layout: Layout, length: int) -> int:
        """How many of the window's last values the level is the mean of."""
        return {"last": 1, "window": length}.get(self.level, min(layout.recent, length))

    def described(self, layout: Layout, length: int) -> str | None:
        span = self.span(layout, length)
        own = "last value" if span == 1 else f"mean of the last {layout.words.span(span)}"
        return {"zero": None, "history": "mean of the whole history"}.get(self.level, own)

    def _scale(self, layout: Layout, values: Floats, history: Scaling, level: Floats) -> Floats:
        if self.scale == "one":
            return np.ones(len(values))
        if self.scale == "size":
            size = _mixed(_faded_mean(np.abs(values), values.shape[1]), np.abs(history.level))
            return usable_scale(size, level)
        if not self.pooled:
            return usable_scale(history.scale, level)
        scale, by_step = history.scale, _typical_change(values, 1)
        if self.scale == "window":
            # Rows with under a season behind them are scaled unlike the rest, so they must be few.
            seasonal = 1 < layout.season <= values.shape[1] / 4
            by_season = _typical_change(values, layout.season) if seasonal else by_step
            # A step's change also holds the seasonal shape, and a season's also holds the trend.
            scale = _mixed(np.sqrt(by_step * by_season), scale)
        # With under a season of history there is no seasonal change yet.
        return usable_scale(np.where(scale > 0, scale, by_step), level)


def _mixed(local: Floats, overall: Floats) -> Floats:
    return (1 - _HISTORY_SHARE) * local + _HISTORY_SHARE * overall


def _typical_change(values: Floats, lag: int) -> Floats:
    return _faded_mean(np.abs(values[:, lag:] - values[:, :-lag]), values.shape[1])


def _faded_mean(values: Floats, length: int) -> Floats:
    """Recent values count most, since calm and wild stretches both last."""
    half_life = max(_SHORTEST_MEMORY, length * _MEMORY)
    return mean(values, 0.5 ** (np.arange(values.shape[1])[::-1] / half_life))


def _largest(window: Floats, mean_: Floats) -> Floats:
    """Of each row's values and its series' mean. Too few values set no bound."""
    largest = np.fmax(np.fmax.reduce(np.abs(window), axis=1), np.abs(mean_))
    return np.where(np.isfinite(window).sum(axis=1) < _FEWEST_IN_SIGHT, np.inf, largest)
