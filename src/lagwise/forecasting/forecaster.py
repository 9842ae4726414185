"""What every kind of model is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.panel import Panel
from lagwise.core.settings.model import Recipe
from lagwise.forecasting.history import History

# Nested plain data. A leaf may also be a `Native`, which is saved as a file of its own.
State = dict[str, Any]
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
    lead: int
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
class Terms:
    """Contributions in the target's units. Columns: pick (a row of the `Picks`), feature, source,
    value, label, lag, contribution."""

    table: pd.DataFrame
    method: str
    notes: tuple[str, ...] = field(default=())


class Forecaster(Protocol):
    fit_seconds: float  # spent in estimators' own fitting

    def __init__(self, recipe: Recipe, task: Task) -> None: ...

    def check(self) -> None:
        """Refuse settings that the model's library does not know."""

    def fit(self, history: History, training: Training) -> Self: ...

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts: ...

    def explain(self, history: History, picks: Picks) -> Terms:
        """Terms that sum to the point forecast."""

    def explain_offset(self, history: History, picks: Picks, level: int) -> Terms | None:
        """Terms that sum to a quantile's offset, if the model has a fit for that quantile."""

    def darts(self) -> Any:
        """The fitted Darts model."""

    def state(self) -> State: ...

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self: ...
