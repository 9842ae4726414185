"""The events, closures and repaired values, listed with their effects."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.report.chart import ALL, Pane
from lagwise.report.view import View

TABLE_ROWS = 100


def build(view: View) -> Pane:
    rows = view.annotations.rows
    others = rows[rows["kind"] != "event"].sort_values(["kind", "last"], ascending=False)
    events = _events(view, rows[rows["kind"] == "event"])
    facts = {
        "view": view,
        "events": events[:TABLE_ROWS],
        "event_count": len(events),
        "others": others.head(TABLE_ROWS).to_dict("records"),
        "other_count": len(others),
    }
    return Pane({}, facts=facts)


def _events(view: View, rows: pd.DataFrame) -> list[dict[str, Any]]:
    """One for each name: those in the forecast first, then by the size of their effect."""
    if rows.empty:
        return []
    ends, series = view.outcome.panel.end, rows["series"].to_numpy()
    coming = rows["last"] >= np.where(series == ALL, ends.max(), ends[series])
    rows = rows.assign(
        effect=rows["effect"].astype(float),
        past=rows["first"].mask(coming),
        next=rows["first"].where(coming),
    )
    table = rows.groupby("name", observed=True).agg(
        effect=("effect", "mean"),
        seen=("past", "nunique"),
        next=("next", "min"),
        series=("series", lambda own: len(ends) if (own == ALL).any() else own.nunique()),
    )
    table = table.sort_values("effect", key=abs, ascending=False).sort_values("next", kind="stable")
    return [
        row | {"next": None if pd.isna(row["next"]) else view.times[int(row["next"])]}
        for row in table.reset_index().to_dict("records")
    ]
