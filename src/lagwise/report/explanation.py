"""The page that breaks down one forecast."""

import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.outcome import LEVEL_DRIVER, Explanation, Outcome, forecast_keys
from lagwise.report import html, waterfall
from lagwise.report.chart import Chart

FEATURES = 14


def render_explanation(
    outcome: Outcome, explanation: Explanation, quantile: float | None = None
) -> str:
    """One HTML page for an explanation of exactly one forecast, or of its `quantile`."""
    table = explanation.table
    forecasts = table[[*forecast_keys(table), "step"]].drop_duplicates()
    if len(forecasts) != 1:
        raise LagwiseError(
            f"The page explains one forecast, and {len(forecasts)} were chosen. "
            "Pick one with explain.at, explain.id and explain.target."
        )
    which = forecasts.to_dict("records")[0]
    name, unit = "forecast" if quantile is None else f"{quantile} quantile", which["target"]
    if "class" in which:
        name, unit = "probability", f"P({which['class']})"
    start = waterfall.is_start(table)
    moves = table[~start].sort_values("contribution", key=abs, ascending=False)
    by_column = moves.groupby("source", as_index=False, observed=True)["contribution"].sum()
    by_column = by_column.assign(feature=by_column["source"], value=float("nan"), label=None)
    by_driver = table.groupby("driver", observed=True)["contribution"].sum()
    by_driver = by_driver.sort_values(key=abs, ascending=False)
    return html.render(
        "explanation.html",
        outcome=outcome,
        explanation=explanation,
        which=which,
        name=name,
        total=table["contribution"].sum(),
        actual=_actual(outcome, which),
        terms=pd.concat([table[start], moves]).to_dict("records"),
        shown_value=waterfall.shown_value,
        drivers=_drivers(table, unit),
        level=by_driver.get(LEVEL_DRIVER, 0.0),
        pushes=list(by_driver.drop(LEVEL_DRIVER, errors="ignore").items()),
        features=_chart("By feature", table, unit),
        columns=_chart("By column", pd.concat([table[start], by_column]), unit),
    )


def _drivers(table: pd.DataFrame, target: str) -> Chart:
    rows = waterfall.driver_walks(table.assign(only=0), "only", limit=FEATURES)
    return Chart("By driver", "", waterfall.spec(target), rows)


def _chart(title: str, table: pd.DataFrame, target: str) -> Chart:
    rows = waterfall.walks(table.assign(only=0), "only", limit=FEATURES)
    return Chart(title, "", waterfall.spec(target), rows)


def _actual(outcome: Outcome, which: dict) -> float | str | None:
    rows = outcome.holdout
    for name in which.keys() & {"id", "target", "timestamp", "event"}:
        rows = rows[rows[name] == which[name]]
    return next(iter(rows["actual"].dropna()), None)
