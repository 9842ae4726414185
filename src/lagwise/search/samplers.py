"""Ways to draw points from a space. To add one, add a line to SAMPLERS."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.settings.search import MAX_TRIALS, SearchSettings
from lagwise.core.space import Choices, Dimension, Key, Range, Space

Point = dict[Key, Any]  # a dimension that is left out takes its default
_NARROWED_SHARE = 1 / 3  # of each range


@dataclass(frozen=True)
class Sampler:
    draw: Callable[[Space, SearchSettings, np.random.Generator], list[Point]]
    # Otherwise its first point is the default candidate, and costly points are skipped.
    exhaustive: bool = False
    refines: bool = False  # spends half of the trials near the best of the other half


def latin_hypercube(
    space: Space, settings: SearchSettings, rng: np.random.Generator
) -> list[Point]:
    """One point in each stratum of each dimension. The default candidate fills its own strata."""
    if not space.dimensions:
        return [{}]
    from scipy.stats import qmc

    shares = qmc.LatinHypercube(len(space.dimensions), rng=rng).random(settings.trials)
    for column, dimension in zip(shares.T, space.dimensions.values(), strict=True):
        row = column.argsort()[_default_stratum(dimension, settings.trials)]
        column[row] = column[0]
    return [{}, *_points(space, shares[1:])]


def independent(space: Space, settings: SearchSettings, rng: np.random.Generator) -> list[Point]:
    return [{}, *_points(space, rng.random((settings.trials - 1, len(space.dimensions))))]


def grid(space: Space, settings: SearchSettings, rng: np.random.Generator) -> list[Point]:
    """Shuffled, so that a time limit leaves a fair sample."""
    axes = [_axis(dimension, settings.grid_points) for dimension in space.dimensions.values()]
    if (size := math.prod(map(len, axes))) > MAX_TRIALS:
        raise LagwiseError(
            f"search=grid would try {size:,} candidates, and the limit is {MAX_TRIALS:,}. "
            "Pin some model settings, lower search.grid_points, or use search=lhs."
        )
    points = [dict(zip(space.dimensions, one, strict=True)) for one in itertools.product(*axes)]
    return [points[index] for index in rng.permutation(size)]


SAMPLERS: dict[str, Sampler] = {
    "lhs": Sampler(latin_hypercube),
    "random": Sampler(independent),
    "grid": Sampler(grid, exhaustive=True),
    "refine": Sampler(latin_hypercube, refines=True),
    "none": Sampler(lambda *_: [{}]),
}


def find_sampler(name: str) -> Sampler:
    if name not in SAMPLERS:
        known = ", ".join(SAMPLERS)
        raise LagwiseError(f"search.sampler={name} is not one of {known}.{suggest(name, SAMPLERS)}")
    return SAMPLERS[name]


def narrow(space: Space, leaders: Sequence[Point]) -> Space:
    """Ranges shrunk around the first leader, and only the choices that some leader made."""
    dimensions: dict[Key, Dimension] = {}
    for key, dimension in space.dimensions.items():
        values = [point.get(key, dimension.default) for point in leaders]
        if isinstance(dimension, Choices):
            dimensions[key] = Choices((values[0], *values))
        else:
            dimensions[key] = _around(dimension, values[0])
    return replace(space, dimensions=dimensions)


def _around(whole: Range, centre: float) -> Range:
    if whole.log:
        factor = (whole.high / whole.low) ** (_NARROWED_SHARE / 2)
        low, high = centre / factor, centre * factor
    else:
        reach = (whole.high - whole.low) * _NARROWED_SHARE / 2
        low, high = centre - reach, centre + reach
    low, high = max(low, whole.low), min(high, whole.high)
    if whole.is_integer:
        return Range(math.floor(low), math.ceil(high), whole.log, centre)
    return Range(float(low), float(high), whole.log, centre)


def _default_stratum(dimension: Dimension, strata: int) -> int:
    if isinstance(dimension, Choices):
        return 0
    edges = [dimension.at(stratum / strata) for stratum in range(1, strata)]
    return bisect_right(edges, dimension.default)


def _points(space: Space, shares: Floats) -> list[Point]:
    dimensions = space.dimensions.items()
    return [
        {key: dimension.at(share) for (key, dimension), share in zip(dimensions, row, strict=True)}
        for row in shares.tolist()
    ]


def _axis(dimension: Dimension, points: int) -> list[Any]:
    if isinstance(dimension, Choices):
        values = list(dimension.values)
    else:
        spaced = np.geomspace if dimension.log else np.linspace
        even = spaced(dimension.low, dimension.high, points).tolist()
        values = [round(v) if dimension.is_integer else float(f"{v:.6g}") for v in even]
    return list({repr(value): value for value in values}.values())
