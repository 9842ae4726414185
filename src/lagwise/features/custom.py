"""A feature from the user's own function."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.functions import own_function
from lagwise.features.rows import FeatureRows
from lagwise.features.spec import Columns, Feature, FeatureSpec


class UserFeature(FeatureSpec):
    """`function(window, covariates)` gives one number for one row.

    It is called a row at a time, on copies, so it cannot learn of the future from other rows.
    """

    function: str

    def columns(self, rows: FeatureRows) -> Columns:
        function, name = own_function("model.features", self.function), self.function.split(".")[-1]
        try:
            values = [
                float(function(rows.plain[line].copy(), _covariates(rows, origin, step)))
                for line, origin, step in zip(rows.lines, rows.origins, rows.steps, strict=True)
            ]
        except Exception as error:
            raise LagwiseError(
                f"model.features: {self.function}(window, covariates) must give one number, but "
                f"failed with {type(error).__name__}: {error}"
            ) from error
        yield Feature(name, name, ours=True), np.where(np.isfinite(values), values, np.nan)


def _covariates(rows: FeatureRows, origin: int, step: int) -> dict[str, Floats]:
    """Each one's lags, oldest first. A future covariate's stop at the predicted time."""
    found = {c.name: values[origin].copy() for c, values in rows.pick("past", "static")}
    for channel, values in rows.pick("future"):
        found[channel.name] = values[origin, : np.searchsorted(channel.lags, step, "right")].copy()
    return found
