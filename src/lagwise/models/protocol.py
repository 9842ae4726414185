"""What every model family and every layer around one can do."""

from abc import ABC, abstractmethod
from typing import Self

from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Training,
    Trusted,
)
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig


class Forecaster(ABC):
    """A model on a panel's integer positions.

    It is handed the whole history, and must read no target or past covariate from a training
    cutoff, or from a forecast's origin, on. The history that it forecasts from need not be the one
    that it was fitted on: series may have been added, left out or repeated.
    """

    def __init__(self, config: ModelConfig, task: Task) -> None:
        self.config, self.task = config, task
        self.fit_seconds = 0.0  # spent in estimators' own fitting

    def check(self) -> None:  # noqa: B027
        """Refuse settings that the model's library does not know."""

    @abstractmethod
    def fit(self, history: History, training: Training) -> Self: ...

    @abstractmethod
    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts: ...

    @abstractmethod
    def explain(self, history: History, picks: Picks) -> Contributions:
        """Contributions that sum to the point forecast."""

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        """Contributions that sum to a quantile's offset, if the model has a fit for it."""
        return None

    def annotate(self, history: History, origins: Origins) -> Annotations:
        """The events, closures and repairs behind the forecasts from these origins."""
        return Annotations()

    def reaches(self, panel: Panel) -> bool:
        """Whether its state also serves for a longer horizon than it was fitted for."""
        return not panel.classes

    @property
    def knows_zeros(self) -> bool:
        """Whether its own quantiles can hold a chance of zero."""
        return False

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self: ...


class Layer(Forecaster):
    """A step around another forecaster. It passes on whatever it does not override."""

    def __init__(self, inner: Forecaster) -> None:
        super().__init__(inner.config, inner.task)
        self.inner = inner

    @property
    def core(self) -> Forecaster:
        """The family's own model, inside all layers."""
        return self.inner.core if isinstance(self.inner, Layer) else self.inner

    def check(self) -> None:
        self.inner.check()

    def fit(self, history: History, training: Training) -> Self:
        self.inner.fit(history, training)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        return self.inner.predict(history, origins, bands)

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self.inner.explain(history, picks)

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        return self.inner.explain_offset(history, picks, level)

    def annotate(self, history: History, origins: Origins) -> Annotations:
        return self.inner.annotate(history, origins)

    def state(self) -> State:
        return self.inner.state()

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        self.inner.restore(state, panel, trusted)
        return self
