"""The steps around every family's model: events outermost, so that repair never sees one."""

from lagwise.models.layers.events import EventLayer
from lagwise.models.layers.repair import RepairLayer
from lagwise.models.protocol import Forecaster, Layer


def layered(model: Forecaster) -> Layer:
    layer = RepairLayer(model) if model.config.repair else Layer(model)
    return EventLayer(layer) if model.config.events else layer
