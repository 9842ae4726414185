"""An explanation table as the object that shap's own plots take."""

from typing import Any

import pandas as pd

from lagwise.core.outcome import BASE, forecast_keys


def as_shap(table: pd.DataFrame) -> Any:
    """A `shap.Explanation` with a row for each forecast, in the table's order."""
    import shap

    forecast = table.groupby(forecast_keys(table), sort=False).ngroup()
    cells = table.groupby([forecast, "feature"])
    shares = cells["contribution"].sum().unstack(fill_value=0.0)
    base = shares.pop(BASE)
    return shap.Explanation(
        shares.to_numpy(),
        base_values=base.to_numpy(),
        data=cells["value"].first().unstack().reindex(columns=shares.columns).to_numpy(),
        feature_names=list(shares.columns),
    )
