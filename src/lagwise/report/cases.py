"""The single forecasts that the report breaks down: the next ones and the worst misses."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.outcome import BASE
from lagwise.report import waterfall, words
from lagwise.report.chart import Chart, Control, Pane
from lagwise.report.effects import FORECAST
from lagwise.report.view import View

FEATURES = 8
WORST_MISSES = 8
NEXT_FORECASTS = 120


def next_forecasts(view: View, table: pd.DataFrame) -> Pane:
    # Series that have only drivers are left to the chart of drivers over the horizon.
    detailed = table.loc[table["feature"] == BASE, "series"].unique()
    table = table[table["series"].isin(detailed)]
    if table.empty:
        return Pane({})
    forecasts = table.drop_duplicates(FORECAST)
    forecasts = forecasts.assign(rank=np.argsort(view.by_size)[forecasts["series"]]).sort_values(
        ["rank", "step"]
    )
    # Where there are too many, every series keeps its first steps.
    each = max(1, NEXT_FORECASTS // forecasts["series"].nunique())
    chosen = forecasts.groupby("series").head(each).head(NEXT_FORECASTS)
    names = [_describe(view, row) for row in chosen.to_dict("records")]
    caption = "Each driver moves the forecast up or down from its level."
    return _waterfall(view, table, chosen, names, ("next", "The next forecast", caption))


def worst_misses(view: View, table: pd.DataFrame) -> Pane:
    explained = table.drop_duplicates(FORECAST)[FORECAST]
    scored = view.scored.assign(miss=view.misses())
    rows = scored[scored["series"].isin(explained["series"])].merge(explained)
    if rows.empty:
        return Pane({})
    chosen = rows.sort_values("miss", ascending=False, kind="stable").head(WORST_MISSES)
    names = [
        f"{_describe(view, row)} · actual {row.get('happened') or words.value(row['actual'])}"
        for row in chosen.to_dict("records")
    ]
    caption = "The explained forecasts that were furthest from the actual."
    return _waterfall(view, table, chosen, names, ("miss", "The worst misses", caption))


def _describe(view: View, row: dict[str, Any]) -> str:
    when = f"{words.moment(row['timestamp'], view.clock)} (t+{row['step']})"
    if "event" in row:
        return f"Event {row['event']}, {words.moment(row['timestamp'], view.clock)}"
    return f"{row['id']} · {when}" if view.is_panel else when


def _waterfall(
    view: View,
    table: pd.DataFrame,
    chosen: pd.DataFrame,
    names: list[str],
    texts: tuple[str, str, str],
) -> Pane:
    key, title, caption = texts
    numbered = chosen[FORECAST].assign(**{key: np.arange(len(chosen))})
    terms, spec = table.merge(numbered), waterfall.spec(view.target)
    charts = {
        key: Chart(title, caption, spec, waterfall.driver_walks(terms, key, FEATURES)),
        f"{key}_features": Chart(
            f"{title}, by feature", "", spec, waterfall.walks(terms, key, FEATURES)
        ),
    }
    return Pane(charts, [Control(key, "Forecast", dict(enumerate(names)))])
