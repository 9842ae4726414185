"""The record: which file holds each part of an outcome, and in what form."""

from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from lagwise.core.effect import SPANS, effect_tables
from lagwise.core.outcome import Outcome, Summary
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


MARKER = "lagwise.json"  # written first: it makes the folder a run
SUMMARY = "summary.json"  # written last: it makes the run finished
REPORT, BEST = "report.html", "best.yaml"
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
# Copies for the user, by the part of the outcome or of its effect that each holds.
_TABLES = {name: f"{name}.csv" for name in ("trials", "forecast", "totals", "responses")}
_EFFECTS = {name: f"effect_{name}.csv" for name in SPANS}
# Every file and folder that a run may hold.
OWN_FILES = (
    *(MARKER, REPORT, BEST, "paths.parquet", "model", "journal", "live"),
    *(part.file.partition("/")[0] for part in PARTS.values()),
    *_TABLES.values(),
    *_EFFECTS.values(),
)


def csv_tables(outcome: Outcome) -> dict[str, pd.DataFrame]:
    """By file. A table that a run need not have is left out if it is empty."""
    tables = {name: getattr(outcome, name) for name in _TABLES}
    if "label" in (rows := outcome.responses):  # a label stands where a number would
        value = rows["value"].astype(object).where(rows["label"].isna(), rows["label"])
        tables["responses"] = rows.assign(value=value)
    files = {_TABLES[n]: t for n, t in tables.items() if len(t) or n in ("trials", "forecast")}
    return files | {_EFFECTS[n]: t for n, t in effect_tables(outcome.counterfactual).items()}
