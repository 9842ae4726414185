"""Search spaces: a nested mapping whose leaves are constants, ranges or choices."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from lagwise.core.errors import LagwiseError, suggest

Key = tuple[str, ...]
_RANGE_FIELDS = ("low", "high", "log", "default")


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included; whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False
    preferred: float | None = None

    @property
    def is_integer(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def default(self) -> float:
        if self.preferred is not None and self.low <= self.preferred <= self.high:
            return self.preferred
        return self.at(0.5)

    def at(self, share: float) -> float:
        """The value at `share` (0 to 1) of the way through the range."""
        top = self.high + self.is_integer  # so that the last whole number gets its full share
        value = (
            self.low * (top / self.low) ** share
            if self.log
            else self.low + share * (top - self.low)
        )
        value = math.floor(value + 1e-9) if self.is_integer else float(f"{value:.6g}")
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Choices:
    """A list of values. The first is the default; one listed twice is drawn twice as often."""

    values: tuple[Any, ...]

    @property
    def default(self) -> Any:
        return self.values[0]

    def at(self, share: float) -> Any:
        return self.values[min(int(share * len(self.values)), len(self.values) - 1)]


Dimension = Range | Choices


@dataclass(frozen=True)
class Space:
    """The `model` settings, split into what is searched and what is fixed."""

    template: Mapping[str, Any]
    dimensions: Mapping[Key, Dimension]

    @classmethod
    def parse(cls, settings: Mapping[str, Any]) -> "Space":
        return cls(settings, dict(_dimensions(settings, ())))

    def fill(self, chosen: Mapping[Key, Any]) -> dict[str, Any]:
        """Plain settings, with the default of each dimension that `chosen` leaves out."""
        values = copy.deepcopy(dict(self.template))
        for key, dimension in self.dimensions.items():
            parent = values
            for part in key[:-1]:
                parent = parent[part]
            parent[key[-1]] = copy.deepcopy(chosen.get(key, dimension.default))
        return values


def dotted(key: Key) -> str:
    """A key as users type it."""
    return ".".join(("model", *key))


def value_at(values: Mapping[str, Any], key: Key) -> Any:
    """The value under a nested key, or None where it does not apply."""
    found: Any = values
    for part in key:
        found = found.get(part) if isinstance(found, Mapping) else None
    return found


def _dimensions(node: Mapping[str, Any], path: Key) -> Iterator[tuple[Key, Dimension]]:
    for name, value in sorted(node.items()):
        if not isinstance(value, Mapping):
            continue
        key = (*path, name)
        # Hydra merges mappings, so choices laid over a range arrive with its ends: choices win.
        if "choices" in value:
            yield key, _choices(key, value["choices"])
        elif "low" in value or "high" in value:
            yield key, _range(key, value)
        else:
            yield from _dimensions(value, key)


def _choices(key: Key, values: Any) -> Choices:
    if not isinstance(values, list | tuple) or not values:
        raise LagwiseError(f"{dotted(key)}: choices must be a list of values, such as [1, 2].")
    return Choices(tuple(values))


def _range(key: Key, spec: Mapping[str, Any]) -> Range:
    for name in spec:
        if name not in _RANGE_FIELDS:
            hint = suggest(name, _RANGE_FIELDS)
            raise LagwiseError(f"{dotted(key)}: a range has no field {name!r}.{hint}")
    low, high, default = spec.get("low"), spec.get("high"), spec.get("default")
    numbers = (low, high, 0 if default is None else default)
    if not all(
        isinstance(n, int | float) and type(n) is not bool and math.isfinite(n) for n in numbers
    ):
        raise LagwiseError(f"{dotted(key)}: a range needs numbers, such as {{low: 1, high: 9}}.")
    if spec["low"] > spec["high"]:
        raise LagwiseError(f"{dotted(key)}: low ({low}) is above high ({high}). Swap them.")
    if spec.get("log") and spec["low"] <= 0:
        raise LagwiseError(f"{dotted(key)}: a log range must start above 0. Set log: false.")
    return Range(spec["low"], spec["high"], bool(spec.get("log", False)), default)
