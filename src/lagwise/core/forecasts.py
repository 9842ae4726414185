"""What every kind of model is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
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
    counts: bool = False  # whether the targets are whole numbers, and so their quantiles too
    span: str | None = None  # a calendar horizon whose steps vary; `horizon` is then their most
    shapes_bands: bool = True  # whether the history's skew and wandering shape the quantiles


@dataclass(frozen=True)
class Training:
    """A fit may see each series from `first` up to, but not including, `cutoffs`."""

    first: Ints
    cutoffs: Ints
    fidelity: float = 1.0
    bands: bool = True  # whether intervals will be asked for

    def __getitem__(self, series: Ints) -> "Training":
        return Training(self.first[series], self.cutoffs[series], self.fidelity, self.bands)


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
    """Forecasts before calibration and bounds. `point` is (origin, step, target).

    `offsets` adds an axis of quantile levels, and holds each one's distance from the median; it
    has no levels if none were asked for. `centres` adds an axis of two: how far the median and
    the mean lie from the point. It is None where all three are the same.
    """

    point: Floats
    offsets: Floats
    centres: Floats | None = None

    @classmethod
    def of_points(cls, point: Floats) -> "Forecasts":
        return cls(point, np.empty((*point.shape, 0)))

    @property
    def median(self) -> Floats:
        return self.point if self.centres is None else self.point + self.centres[..., 0]

    @property
    def mean(self) -> Floats:
        return self.point if self.centres is None else self.point + self.centres[..., 1]

    @property
    def arrays(self) -> dict[str, Floats]:
        centres = np.zeros((*self.point.shape, 2)) if self.centres is None else self.centres
        return {"point": self.point, "offsets": self.offsets, "centres": centres}

    def __getitem__(self, index: Any) -> "Forecasts":
        return Forecasts(**{name: array[index] for name, array in self.arrays.items()})

    @classmethod
    def combined(
        cls, parts: Sequence["Forecasts"], how: Callable[[list[Floats]], Any]
    ) -> "Forecasts":
        """Each array is `how` of the parts' own, such as `np.concatenate`."""
        if all(part.centres is None for part in parts):
            return cls(how([part.point for part in parts]), how([part.offsets for part in parts]))
        every = [part.arrays for part in parts]
        return cls(**{name: how([one[name] for one in every]) for name in every[0]})


@dataclass(frozen=True)
class Term:
    """One named part of some forecasts. Each field has one entry for all, or one for each."""

    name: Any
    source: Any  # the user's column, or "calendar", "step", "series" or "base"
    driver: Any
    contribution: Floats | float
    value: Floats | float = np.nan
    labels: tuple[str, ...] | None = None  # what the values stand for, if they are codes
    lag: Floats | Ints | float = np.nan


@dataclass(frozen=True)
class Contributions:
    """Additive parts of forecasts, in the target's units.

    Columns: pick (a row of the `Picks`), feature, source, driver, value, label, lag, contribution.
    """

    table: pd.DataFrame
    method: str = ""
    notes: tuple[str, ...] = ()

    @staticmethod
    def table_of(terms: Sequence[Term], picks: Ints) -> pd.DataFrame:
        def column(part: str, dtype: type) -> Any:
            each: list[Any] = [np.asarray(getattr(term, part), dtype).ravel() for term in terms]
            return np.concatenate([np.broadcast_to(one, len(picks)) for one in each])

        values = column("value", float)
        labels = np.full((len(terms), len(picks)), None, dtype=object)
        for term, codes, row in zip(terms, values.reshape(labels.shape), labels, strict=True):
            if term.labels:
                known = codes < len(term.labels)
                row[known] = np.array(term.labels, dtype=object)[codes[known].astype(int)]
        return pd.DataFrame(
            {
                "pick": np.tile(picks, len(terms)),
                "feature": column("name", object),
                "source": column("source", object),
                "driver": column("driver", object),
                "value": values,
                "label": labels.ravel(),
                "lag": column("lag", float),
                "contribution": column("contribution", float),
            }
        )

    @classmethod
    def of_amounts(cls, name: str, source: str, driver: str, amounts: Floats) -> "Contributions":
        """One term, for every pick where it is not zero."""
        picks = np.flatnonzero(amounts)
        return cls(cls.table_of([Term(name, source, driver, amounts[picks])], picks))

    @classmethod
    def mixed(cls, weights: Sequence[float], parts: Sequence["Contributions"]) -> "Contributions":
        """The weighted sum of some explanations of the same picks."""
        pairs = zip(weights, (part.table for part in parts), strict=True)
        tables = [table.assign(contribution=w * table["contribution"]) for w, table in pairs]
        methods = dict.fromkeys(m for part in parts for m in part.method.split(" and ") if m)
        notes = dict.fromkeys(note for part in parts for note in part.notes)
        return cls(pd.concat(tables, ignore_index=True), " and ".join(methods), tuple(notes))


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
