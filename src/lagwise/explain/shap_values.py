"""An explanation table as the object that shap's own plots take."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.outcome import BASE, forecast_keys


def as_shap(table: pd.DataFrame) -> Any:
    """A `shap.Explanation` with a row for each forecast, in the table's order.

    A label's code is in `data`, which must be numbers, and its text is in `display_data`.
    """
    import shap

    forecast = table.groupby(forecast_keys(table), sort=False).ngroup()
    cells = table.groupby([forecast, "feature"])
    shares = cells["contribution"].sum().unstack(fill_value=0.0)
    base = shares.pop(BASE)
    values, labels = (
        cells[name].first().unstack().reindex(columns=shares.columns) for name in ("value", "label")
    )
    return shap.Explanation(
        shares.to_numpy(),
        base_values=base.to_numpy(),
        data=values.to_numpy(),
        display_data=np.where(labels.isna(), values.to_numpy(object), labels.to_numpy(object)),
        feature_names=list(shares.columns),
    )
