"""The part of a lag model that turns a table of features into forecasts."""

from abc import ABC, abstractmethod
from typing import Self

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Forecasts, State, Task, Trusted
from lagwise.core.settings.model import ModelConfig
from lagwise.features.layout import Layout
from lagwise.features.scaling import ScalingSpec
from lagwise.features.spec import Feature, FeatureSpec, FeatureTable

MEDIAN = 0.5
# A feature, its values as the reader knows them, and its contributions.
Share = tuple[Feature, Floats, Floats]


class Head(ABC):
    """A row's forecast is one amount, or a probability for each class."""

    method: str  # of its contributions

    def __init__(self, config: ModelConfig, task: Task, classes: int) -> None:
        self.config, self.task, self.classes = config, task, classes

    @staticmethod
    @abstractmethod
    def default_features(
        layout: Layout, config: ModelConfig, labels: Floats
    ) -> tuple[ScalingSpec, list[FeatureSpec]]: ...

    @abstractmethod
    def check(self) -> None:
        """Refuse parameters that the estimator does not know."""

    @abstractmethod
    def fit(self, table: FeatureTable, labels: Floats, weights: Floats, bands: bool) -> Self: ...

    @property
    def has_quantiles(self) -> bool:
        """Whether `predict` can give offsets."""
        return False

    @abstractmethod
    def predict(self, table: FeatureTable, bands: bool) -> Forecasts:
        """With a `point` shaped (row, 1), or (row, class)."""

    @abstractmethod
    def contributions(
        self, table: FeatureTable, outputs: Ints, level: float
    ) -> tuple[list[Share], list[str]]:
        """What adds up to each row's forecast at that one of its outputs, and notes on it."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State, trusted: Trusted) -> Self: ...
