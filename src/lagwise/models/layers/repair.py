"""Hides bad values from the model."""

from lagwise.models.protocol import Layer


class RepairLayer(Layer):
    pass
