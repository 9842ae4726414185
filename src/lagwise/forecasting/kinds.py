"""The one place that asks whether a run forecasts amounts or classes."""

from lagwise.core.panel import Panel
from lagwise.forecasting.amounts import Amounts
from lagwise.forecasting.classifying.kind import Classes


def kind_of(panel: Panel) -> Amounts:
    return Classes() if panel.classes else Amounts()
