"""The steps around every family's model: events outermost, so that repair never sees one."""

from lagwise.models.layers.covariates import CovariateLayer
from lagwise.models.layers.events import EventLayer
from lagwise.models.layers.excluded import ExclusionLayer
from lagwise.models.layers.extrapolation import ExtrapolationLayer
from lagwise.models.layers.intermittent import IntermittentLayer
from lagwise.models.layers.repair import RepairLayer
from lagwise.models.protocol import Forecaster, Layer


def layered(model: Forecaster) -> Layer:
    model = IntermittentLayer(model)
    repaired = RepairLayer(ExtrapolationLayer(model)) if model.config.repair else model
    layer = ExclusionLayer(CovariateLayer(repaired))
    return EventLayer(layer) if model.config.events else layer
