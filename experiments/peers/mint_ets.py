"""hierarchicalforecast's MinT (shrunk covariance) on statsforecast's AutoETS.

python -m peers.mint_ets FOLDER TASK FORECASTS.parquet GROUPING ...

A grouping is static columns joined by "/". The forecasts are the series' reconciled means.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from hierarchicalforecast.core import HierarchicalReconciliation
from hierarchicalforecast.methods import MinTrace
from hierarchicalforecast.utils import aggregate
from statsforecast import StatsForecast
from statsforecast.models import AutoETS
from tasks import Task, load_tasks


def forecast(task: Task, groupings: list[list[str]]) -> Iterator[pd.DataFrame]:
    """Everything is fitted again for each window."""
    for history, _ in task.windows():
        table = _without_gaps(history).assign(all="all")
        spec = [["all"], *(["all", *names] for names in groupings), ["all", "id"]]
        columns = list(dict.fromkeys(name for names in spec for name in names))
        spec[-1] = columns
        values, summing, tags = aggregate(table[[*columns, "ds", "y"]], spec)
        models = StatsForecast([AutoETS(season_length=task.seasonality)], freq=task.freq)
        base = models.forecast(df=values, h=task.horizon, fitted=True)
        found = HierarchicalReconciliation([MinTrace("mint_shrink")]).reconcile(
            Y_hat_df=base, Y_df=models.forecast_fitted_values(), S_df=summing, tags=tags
        )
        ids = dict(zip(table[columns].agg("/".join, axis=1), table["id"], strict=True))
        named = {"id": found["unique_id"].map(ids), "timestamp": found["ds"]}
        yield pd.DataFrame(named | {"mean": found.iloc[:, -1]}).dropna(subset="id")


def _without_gaps(history: pd.DataFrame) -> pd.DataFrame:
    """Every series on the same dates, as summing needs. A gap takes its neighbour's value."""
    wide = history.pivot(index="timestamp", columns="id", values="y").ffill().bfill()
    long = wide.rename_axis("ds").melt(value_name="y", ignore_index=False).reset_index()
    return long.merge(history.drop(columns="y").drop_duplicates("id"), on="id")


if __name__ == "__main__":
    folder, name, out, *groupings = sys.argv[1:]
    [task] = load_tasks(Path(folder), [name])
    pd.concat(forecast(task, [one.split("/") for one in groupings])).to_parquet(out)
