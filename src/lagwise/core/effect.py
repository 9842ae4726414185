"""What an intervention changed: observed values against those expected without it."""

import pandas as pd
from pydantic import BaseModel

LEVEL = 0.95  # of every interval of an effect
AMOUNTS = ["observed", "expected", "excess", "low", "high"]
SPANS = {"steps": "step", "periods": "period", "totals": "whole", "placebos": "placebo"}  # by table


class Effect(BaseModel):
    """One target's excess over all series. An interval is None where history cannot give one."""

    target: str
    start: str
    end: str
    values: int  # observed values compared: one for each series and step, but for gaps
    observed: float
    expected: float
    mean: float  # excess per step and series
    low: float | None
    high: float | None
    total: float
    total_low: float | None
    total_high: float | None
    relative: float | None  # total over expected; None unless that is positive
    relative_low: float | None
    relative_high: float | None
    placebos: int  # earlier dates that were analysed in the same way
    false_alarms: int  # those of them whose interval left out zero


def effect_tables(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`Outcome.counterfactual` as users get it. No table mixes series with their sum."""
    if table.empty:
        return {}

    def rows(span: str) -> pd.DataFrame:
        chosen = table[(table["span"] == span) & (table["id"].notna() | (span == "placebo"))]
        return chosen.drop(columns="span").reset_index(drop=True)

    tables = {name: rows(span) for name, span in SPANS.items()}
    steps = tables["steps"].rename(columns={"start": "timestamp"})
    return tables | {
        "steps": steps[["id", "target", "timestamp", *AMOUNTS]],
        "placebos": tables["placebos"].drop(columns="id"),
    }
