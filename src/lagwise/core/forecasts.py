"""What every kind of model is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lagwise.core.arrays import Floats, Ints

# Nested plain data. A leaf may also be a `Native`, which is saved as a file of its own.
State = dict[str, Any]
ANNOTATION_COLUMNS = ["kind", "name", "series", "target", "start", "stop", "effect"]
# The classes that a saved state may load; None for any, when the state is this run's own.
Trusted = tuple[str, ...] | None


@dataclass(frozen=True)
class Native:
    """A fitted model in its library's own format."""

    suffix: str
    content: bytes


@dataclass(frozen=True)
class Task:
    """What all candidates of a run have in common."""

    horizon: int
    gap: int
    levels: tuple[float, ...]
    metric: str
    seed: int


@dataclass(frozen=True)
class Training:
    """A fit may see each series from `first` up to, but not including, `cutoffs`."""

    first: Ints
    cutoffs: Ints
    fidelity: float = 1.0
    bands: bool = True  # whether intervals will be asked for


@dataclass(frozen=True)
class Origins:
    """Pairs of a series and the first position that its forecast may not see."""

    series: Ints
    at: Ints

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, rows: Any) -> "Origins":
        return Origins(self.series[rows], self.at[rows])


@dataclass(frozen=True)
class Picks:
    """Single forecasts: an origin, a step of the horizon (from 0) and a target for each."""

    origins: Origins
    steps: Ints
    targets: Ints

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: Any) -> "Picks":
        return Picks(self.origins[rows], self.steps[rows], self.targets[rows])


@dataclass(frozen=True)
class Forecasts:
    """`point` is (origin, step, target). `offsets` adds an axis of quantile levels, and holds
    each one's distance from the point before calibration; it has no levels if none were asked."""

    point: Floats
    offsets: Floats


@dataclass(frozen=True)
class Contributions:
    """Contributions in the target's units. Columns: pick (a row of the `Picks`), feature, source,
    driver, value, label, lag, contribution."""

    table: pd.DataFrame
    method: str
    notes: tuple[str, ...] = field(default=())


@dataclass(frozen=True)
class Annotations:
    """What a model's layers found, for charts and warnings.

    Columns of `table`: kind (event, closure or repair), name, series, target, start and stop
    (positions, the second excluded), and effect (in the target's units, where there is one).
    """

    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=ANNOTATION_COLUMNS))
    warnings: tuple[str, ...] = ()  # about the forecasts asked for, a sentence each

    def __add__(self, other: "Annotations") -> "Annotations":
        tables = [one.table for one in (self, other) if len(one.table)] or [self.table]
        table = pd.concat(tables).drop_duplicates(ANNOTATION_COLUMNS[:-1], ignore_index=True)
        return Annotations(table, tuple(dict.fromkeys(self.warnings + other.warnings)))
