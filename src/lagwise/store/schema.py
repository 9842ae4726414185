"""The record: which file holds each part of an outcome, and in what form."""

from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from lagwise.core.outcome import Summary
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Splits


@dataclass(frozen=True)
class Part:
    file: str
    kind: Any = pd.DataFrame  # a table is Parquet, and anything else is JSON
    since: int = 1  # the first format to have it; in an older folder it is empty


class Record(Protocol):
    """What a migration may read of the rest of a folder."""

    def load_panel(self) -> Panel: ...

    def load_table(self, file: str) -> pd.DataFrame: ...


SUMMARY = "summary.json"  # written last: it makes the run finished
PARTS = {
    "settings": Part("record/settings.json", Settings),
    "splits": Part("record/plan.json", Splits),
    "summary": Part(SUMMARY, Summary),
    "trials": Part("record/trials.parquet"),
    "holdout": Part("holdout.parquet"),
    "forecast": Part("record/forecast.parquet"),
    "shap": Part("shap.parquet"),
    "forecast_shap": Part("record/forecast_shap.parquet"),
    "counterfactual": Part("record/counterfactual.parquet"),
    "annotations": Part("record/annotations.parquet", since=2),
    "totals": Part("record/totals.parquet", since=2),
    "errors": Part("record/errors.parquet", since=2),
    "levels": Part("record/levels.parquet", since=2),
    "responses": Part("record/responses.parquet", since=2),
}
