"""Takes recurring events out of the history, and puts them back into the forecast."""

from lagwise.models.protocol import Layer


class EventLayer(Layer):
    pass
