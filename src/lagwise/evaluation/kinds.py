"""The one place that asks whether a run forecasts amounts or classes."""

from lagwise.core.panel import Panel
from lagwise.evaluation.amounts import Amounts
from lagwise.evaluation.classes.kind import Classes


def kind_of(panel: Panel) -> Amounts:
    return Classes() if panel.classes else Amounts()
