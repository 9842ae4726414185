"""What drives the forecasts: SHAP values in sum, feature by feature, and forecast by forecast."""

import numpy as np
import pandas as pd

from lagwise.report import cases, marks, waterfall
from lagwise.report.chart import ALL, Chart, Control, Pane, Spec
from lagwise.report.effects import comparable_values, effects, importance, step_groups, swarm
from lagwise.report.view import View

TOP = 10  # features in a ranking
DEPENDENCE_PLOTS = 4
MAX_SERIES = 12
MAX_LAGS = 40
MAX_CATEGORIES = 12
_FILTERS = ["series", "steps"]


def build(view: View) -> Pane:
    holdout, future = view.own_rows(view.outcome.shap), view.own_rows(view.outcome.forecast_shap)
    parts = [_overall(view, holdout), cases.worst_misses(view, holdout)] if len(holdout) else []
    parts += [cases.next_forecasts(view, future)] if len(future) else []
    return Pane(
        {name: chart for part in parts for name, chart in part.charts.items()},
        [control for part in parts for control in part.controls],
        {"view": view, "ranking": [], "has_level": False}
        | {name: fact for part in parts for name, fact in part.facts.items()},
    )


def _overall(view: View, table: pd.DataFrame) -> Pane:
    scales = view.holdout.groupby("series")["scale"].mean() if view.is_rescaled else None
    rows = effects(table, scales)
    if rows.empty:
        return Pane({})
    rows["steps"], steps = step_groups(rows["step"].to_numpy())
    series = _offered_series(view, rows)
    unit = "% of the usual total" if view.is_rescaled else view.target
    columns = importance(rows, "source", list(series), TOP)
    features = importance(rows, "feature", list(series), TOP)
    top = _unfiltered(features)["name"].tolist()
    leading = rows[rows["feature"].isin(top)]
    charts = {
        "columns": _ranking("By column", "All of a column's features, added up.", columns, unit),
        "features": _ranking("By feature", "How far each input moves a forecast.", features, unit),
        "beeswarm": _beeswarm(view, leading, top, unit),
    }
    if len(steps) > 1:
        charts["by_step"] = _by_step(view, leading, top, list(series), unit)
    if rows["lag"].notna().any():
        charts["lags"] = _by_lag(view, rows, list(series), unit)
    for rank, name in enumerate(top[:DEPENDENCE_PLOTS], start=1):
        own = leading[leading["feature"] == name]
        if own["value"].notna().any():
            charts[f"dependence{rank}"] = _dependence(view, own, name, unit)
    controls = [
        Control("series", "Series", {ALL: "All series", **series}),
        Control("steps", "Step", {ALL: "All steps", **(steps if len(steps) > 1 else {})}),
    ]
    facts = {
        "ranking": _unfiltered(features).to_dict("records"),
        "unit": unit,
        "has_level": bool((table.loc[waterfall.is_start(table), "feature"]).nunique() > 1),
    }
    return Pane(charts, controls, facts)


def _unfiltered(ranking: pd.DataFrame) -> pd.DataFrame:
    return ranking[(ranking[_FILTERS] == ALL).all(axis=1)]


def _offered_series(view: View, rows: pd.DataFrame) -> dict[int, str]:
    """The series with most explained forecasts; among equals, the largest."""
    if not view.is_panel:
        return {}
    counts = rows.groupby("series")["forecast"].nunique().to_dict()
    chosen = sorted(counts, key=lambda series: (-counts[series], -view.sizes[series]))
    return {s: f"{view.ids[s]} ({counts[s]} explained)" for s in chosen[:MAX_SERIES]}


def _ranking(title: str, caption: str, rows: pd.DataFrame, unit: str) -> Chart:
    x = marks.amount("size", f"Mean absolute effect ({unit})") | {"axis": {"grid": True}}
    encoding = {"x": x, "y": marks.named_rows("name")}
    tooltip = marks.tips(name="Name") + marks.number_tips(size="Mean absolute effect")
    bars = marks.layer("bar", encoding | {"tooltip": tooltip}, height=12, cornerRadiusEnd=2)
    return Chart(title, caption, marks.plot(bars, height={"step": 45}), rows)


def _shown_values(rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows["value"], rows["label"], strict=True)
    return [waterfall.shown_value(value, label) or "missing" for value, label in pairs]


def _is_categorical(rows: pd.DataFrame) -> bool:
    return bool((rows["label"].fillna("") != "").any())


def _beeswarm(view: View, leading: pd.DataFrame, top: list[str], unit: str) -> Chart:
    width = float(np.ptp(leading["effect"])) / 90 or 1.0
    parts = []
    for name in top:
        own = leading[leading["feature"] == name]
        values, _ = comparable_values(own["value"], view.sizes[own["series"]])
        high = -1.0 if _is_categorical(own) else values.rank(pct=True).round(2).fillna(-1)
        offset = swarm(own["effect"].to_numpy(), width).round(2)
        parts.append(own[[*_FILTERS, "feature", "effect"]].assign(high=high, offset=offset))
    legend = {"labelExpr": "datum.value ? 'High' : 'Low'", "values": [0, 1], "offset": 20}
    ramp = [marks.BLUE, "#c9c3c0", marks.ORANGE]
    place = {
        "x": marks.amount("effect", f"Effect on the forecast ({unit})", nice=False, padding=6),
        "y": marks.named_rows("feature", lift=20),
        "yOffset": marks.amount("offset", None, domain=[-2.5, 2.5]),
    }
    colour = marks.amount("high", "The feature's value", domain=[0, 1], range=ramp)
    colour["scale"]["interpolate"] = "rgb"
    colour["condition"] = {"test": "datum.high < 0", "value": marks.MUTED}
    spec = marks.plot(
        marks.zero_line("x"),
        marks.layer("circle", place | {"color": colour | {"legend": legend}}, size=14),
        height=54 * len(top),
    )
    caption = "A dot for each forecast. Dark grey is a category or a missing value."
    return Chart("Which way each feature pushes", caption, spec, pd.concat(parts))


def _by_step(
    view: View, leading: pd.DataFrame, top: list[str], series: list[int], unit: str
) -> Chart:
    rows = importance(leading, "feature", series, len(top))
    rows = rows[rows["steps"] != ALL]
    first = leading.groupby("steps")["step"].min()
    rows = rows.assign(step=rows["steps"].map(first), rank=rows["name"].map(top.index))
    rows = rows.sort_values(["rank", "step"]).drop(columns=["steps", "rank"])
    encoding: Spec = {
        "x": marks.category("step", f"{view.unit.capitalize()}s ahead") | {"sort": "ascending"},
        "y": marks.named_rows("name", lift=19),
        "color": marks.shade("size", f"Mean absolute effect ({unit})", zero=True)
        | {"legend": {"offset": 20}},
        "tooltip": marks.tips(name="Feature", step="From step") + marks.number_tips(size="Effect"),
    }
    encoding["y"]["scale"] = {"paddingInner": 0.62, "paddingOuter": 0.45}
    spec = marks.plot(marks.layer("rect", encoding, stroke="white"), height=54 * len(top))
    return Chart("By step", "What the model leans on as it looks further ahead.", spec, rows)


def _by_lag(view: View, table: pd.DataFrame, series: list[int], unit: str) -> Chart:
    rows = importance(table, "lag", series, MAX_LAGS).astype({"name": int})
    encoding = {
        "x": marks.whole("name", f"{view.unit.capitalize()}s before the predicted time", padding=8),
        "y": marks.amount("size", f"Effect ({unit})"),
        "tooltip": marks.tips(name="Lag") + marks.number_tips(size="Mean absolute effect"),
    }
    caption = f"Mean absolute effect of the inputs from each lag, for up to {MAX_LAGS} lags."
    return Chart("By lag", caption, marks.stems(encoding), rows)


def _dependence(view: View, own: pd.DataFrame, name: str, unit: str) -> Chart:
    values, title = comparable_values(own["value"], view.sizes[own["series"]])
    rows = own[[*_FILTERS, "effect"]].assign(value=values, shown=_shown_values(own))
    x, caption = marks.amount("value", title, zero=False, nice=False, padding=8), ""
    if _is_categorical(own):
        common = rows["shown"].value_counts().index
        rows = rows[rows["shown"].isin(common[:MAX_CATEGORIES])].sort_values("value")
        x = marks.category("shown", None, labelLimit=90)
        if len(common) > MAX_CATEGORIES:
            caption = f"The {MAX_CATEGORIES} most common categories."
    encoding = {
        "x": x,
        "y": marks.amount("effect", f"Effect ({unit})", padding=6),
        "tooltip": marks.tips(shown="Value") + marks.number_tips(effect="Effect"),
    }
    dots = marks.layer("circle", encoding, size=22, opacity=0.5)
    return Chart(name, caption, marks.plot(marks.zero_line("y"), dots, height=200), rows)
