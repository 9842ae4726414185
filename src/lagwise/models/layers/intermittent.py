"""Gives a forecast of the mean the quantiles of intermittent demand, where the series is such."""

from lagwise.core.forecasts import Forecasts, Origins
from lagwise.core.history import History
from lagwise.models.protocol import Layer
from lagwise.uncertainty.intermittent import with_intermittent_band


class IntermittentLayer(Layer):
    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        made = self.inner.predict(history, origins, bands)
        is_shaped = self.config.forecasts_mean and self.task.shapes_bands
        if not (made.offsets.size and is_shaped) or self.core.knows_zeros:
            return made
        return with_intermittent_band(made, history, origins, self.task.levels)
