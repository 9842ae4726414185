"""Between a target's units and a model's. Everything is taken from the row itself, so nothing
is fitted that could leak, and Darts only ever sees the target's own units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints

Curve = Callable[[Floats], Floats]
_FLAT = 0.02
_LARGEST_LOG = 60.0  # keeps a wild forecast finite
_REACH = 3  # in times the largest value in sight
_FEWEST_IN_SIGHT = 7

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


def first_finite(*levels: Floats) -> Floats:
    return np.select([np.isfinite(level) for level in levels], levels, 0.0)


@dataclass(frozen=True)
class Scaling:
    """Model units are `(bend(y) - level) / size`, with a level and a size for each row.

    `largest` is the size of the largest value that a row has in sight. Undoing a logarithm can
    blow a number up without end, so that bounds bands, and forecasts below zero.
    """

    transform: str
    level: Floats
    size: Floats
    largest: Floats

    def __getitem__(self, rows: Ints) -> "Scaling":
        return Scaling(self.transform, self.level[rows], self.size[rows], self.largest[rows])

    def to_model(self, values: Floats) -> Floats:
        return (transformed(self.transform, values) - self.level) / self.size

    def to_target(self, values: Floats) -> Floats:
        found = untransformed(self.transform, self.level + self.size * values)
        # Growth above zero may well be exponential. A plunge below it only looks so.
        return np.maximum(found, -self._reach(0.0))

    def band(self, point: Floats, offsets: Floats) -> Floats:
        """The quantiles that lie `offsets` (level, row) from `point`, in the target's units."""
        return np.minimum(self.to_target(self.to_model(point) + offsets), self._reach(point))

    def _reach(self, point: Floats | float) -> Floats | float:
        return _REACH * (1 + np.fmax(self.largest, point)) if self.transform == "log1p" else np.inf


def largest_size(window: Floats, mean: Floats) -> Floats:
    """Of each row's values and its series' mean. Too few values set no bound."""
    largest = np.fmax(np.fmax.reduce(np.abs(window), axis=1), np.abs(mean))
    return np.where(np.isfinite(window).sum(axis=1) < _FEWEST_IN_SIGHT, np.inf, largest)
