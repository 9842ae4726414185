"""What drives the forecasts: SHAP values by driver, by feature, and forecast by forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lagwise.report import cases, marks, waterfall
from lagwise.report.chart import ALL, Chart, Control, Pane, Spec
from lagwise.report.effects import (
    by_driver,
    comparable_values,
    importance,
    is_label,
    step_groups,
    swarm,
)
from lagwise.report.view import View

TOP = 10  # drivers or features in a ranking
DEPENDENCE_PLOTS = 4
MAX_SERIES = 12
MAX_LAGS = 40
MAX_CATEGORIES = 12
_FILTERS = ["series", "steps"]


@dataclass(frozen=True, eq=False)
class Sample:
    """The explained holdout forecasts, as the rankings need them."""

    view: View
    forecasts: pd.DataFrame  # the series, step and steps (its group) of each
    series: list[int]  # those in the menu

    @property
    def unit(self) -> str:
        return "% of the usual total" if self.view.is_rescaled else self.view.target

    def importance(self, rows: pd.DataFrame, by: str, top: int = TOP) -> pd.DataFrame:
        return importance(rows, by, self.series, top, self.forecasts)


def build(view: View) -> Pane:
    holdout, future = view.explained, view.explained_future
    parts = [_overall(view), cases.worst_misses(view, holdout)] if len(holdout) else []
    parts += [cases.next_forecasts(view, future)] if len(future) else []
    return Pane(
        {name: chart for part in parts for name, chart in part.charts.items()},
        [control for part in parts for control in part.controls],
        {"view": view} | {name: fact for part in parts for name, fact in part.facts.items()},
    )


def _overall(view: View) -> Pane:
    if view.effects.empty:
        return Pane({})
    groups, steps = step_groups(view.effects["step"].to_numpy())
    rows = view.effects.assign(steps=groups)
    forecasts = rows.groupby("forecast")[["series", "step", "steps"]].first()
    series = _offered_series(view, forecasts)
    sample = Sample(view, forecasts, list(series))
    charts = _driver_charts(sample, by_driver(rows)) | _feature_charts(sample, rows)
    controls = [
        Control("series", "Series", {ALL: "All series", **series}),
        Control("steps", "Step", {ALL: "All steps", **(steps if len(steps) > 1 else {})}),
    ]
    leader = charts["drivers"].rows["name"].iloc[0] if "drivers" in charts else None
    return Pane(charts, controls, {"leader": leader})


def _driver_charts(sample: Sample, rows: pd.DataFrame) -> dict[str, Chart]:
    # A driver that never moved a forecast, such as a column that no tree split on, is left out.
    rows = rows[rows["driver"].isin(rows.loc[rows["effect"] != 0, "driver"])]
    if rows.empty:
        return {}
    ranking = sample.importance(rows, "driver")
    top = _unfiltered(ranking)["name"].tolist()
    leading = rows[rows["driver"].isin(top)]
    charts = {
        "drivers": _ranking("driver", "How far each moves a forecast.", ranking, sample.unit),
        "beeswarm": _beeswarm(sample, leading, "driver", top),
    }
    if sample.forecasts["steps"].nunique() > 1:
        charts["by_step"] = _by_step(sample, leading, top)
    return charts


def _feature_charts(sample: Sample, rows: pd.DataFrame) -> dict[str, Chart]:
    features, columns = (sample.importance(rows, by) for by in ("feature", "source"))
    top = _unfiltered(features)["name"].tolist()
    leading = rows[rows["feature"].isin(top)]
    numeric = leading.assign(value=leading["value"].mask(is_label(leading)))
    charts = {
        "features": _ranking("feature", "The model's own inputs.", features, sample.unit),
        "columns": _ranking("column", "A column's features, added up.", columns, sample.unit),
        "feature_beeswarm": _beeswarm(sample, numeric, "feature", top),
    }
    if rows["lag"].notna().any():
        charts["lags"] = _by_lag(sample, rows)
    for rank, name in enumerate(top[:DEPENDENCE_PLOTS], start=1):
        own = leading[leading["feature"] == name]
        if own["value"].notna().any():
            charts[f"dependence{rank}"] = _dependence(sample.view, own, name, sample.unit)
    return charts


def _unfiltered(ranking: pd.DataFrame) -> pd.DataFrame:
    return ranking[(ranking[_FILTERS] == ALL).all(axis=1)]


def _offered_series(view: View, forecasts: pd.DataFrame) -> dict[int, str]:
    """The series with most explained forecasts; among equals, the largest."""
    if not view.is_panel:
        return {}
    counts = forecasts["series"].value_counts(sort=False).to_dict()
    chosen = sorted(counts, key=lambda series: (-counts[series], -view.sizes[series]))
    return {s: f"{view.ids[s]} ({counts[s]} explained)" for s in chosen[:MAX_SERIES]}


def _ranking(by: str, caption: str, rows: pd.DataFrame, unit: str) -> Chart:
    x = marks.amount("size", f"Mean absolute effect ({unit})") | {"axis": {"grid": True}}
    encoding = {"x": x, "y": marks.named_rows("name")}
    tooltip = marks.tips(name="Name") + marks.number_tips(size="Mean absolute effect")
    bars = marks.layer("bar", encoding | {"tooltip": tooltip}, height=12, cornerRadiusEnd=2)
    table = {"name": by.capitalize(), "size": f"Mean absolute effect ({unit})"}
    return Chart(f"By {by}", caption, marks.plot(bars, height={"step": 45}), rows, table)


def _shown_values(rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows["value"], rows["label"], strict=True)
    return [waterfall.shown_value(value, label) or "missing" for value, label in pairs]


def _beeswarm(sample: Sample, leading: pd.DataFrame, by: str, top: list[str]) -> Chart:
    row = pd.Index(top).get_indexer(pd.Index(leading[by]))
    effect, values = leading["effect"].to_numpy(), leading["value"].to_numpy(float, copy=True)
    sizes = sample.view.sizes[leading["series"]]
    for own in (row == number for number in range(len(top))):
        values[own] = comparable_values(pd.Series(values[own]), sizes[own])[0]
    rows = leading[[*_FILTERS, "effect"]].assign(
        name=leading[by],
        high=pd.Series(values).groupby(row).rank(pct=True).fillna(-1).to_numpy(),
        offset=swarm(effect, row, float(np.ptp(effect)) / 90 or 1.0),
    )
    unit = sample.unit
    legend = {"labelExpr": "datum.value ? 'High' : 'Low'", "values": [0, 1], "offset": 20}
    ramp = [marks.BLUE, "#c9c3c0", marks.ORANGE]
    place = {
        "x": marks.amount("effect", f"Effect on the forecast ({unit})", nice=False, padding=6),
        "y": marks.named_rows("name", lift=20),
        "yOffset": marks.amount("offset", None, domain=[-2.5, 2.5]),
    }
    colour = marks.amount("high", "Its value", domain=[0, 1], range=ramp)
    colour["scale"]["interpolate"] = "rgb"
    colour["condition"] = {"test": "datum.high < 0", "value": marks.MUTED}
    spec = marks.plot(
        marks.zero_line("x"),
        marks.layer("circle", place | {"color": colour | {"legend": legend}}, size=14),
        height=54 * len(top),
    )
    caption = "A dot for each forecast. Dark grey has no one number for its value."
    rows = rows.iloc[np.argsort(row, kind="stable")]
    return Chart(f"Which way each {by} pushes", caption, spec, rows)


def _by_step(sample: Sample, leading: pd.DataFrame, top: list[str]) -> Chart:
    view, unit, rows = sample.view, sample.unit, sample.importance(leading, "driver")
    rows = rows[rows["steps"] != ALL]
    first = sample.forecasts.groupby("steps")["step"].min()
    rows = rows.assign(step=rows["steps"].map(first), rank=pd.Index(top).get_indexer(rows["name"]))
    rows = rows.sort_values(["rank", "step"]).drop(columns=["steps", "rank"])
    encoding: Spec = {
        "x": marks.category("step", f"{view.unit.capitalize()}s ahead") | {"sort": "ascending"},
        "y": marks.named_rows("name", lift=19),
        "color": marks.shade("size", f"Mean absolute effect ({unit})", zero=True)
        | {"legend": {"offset": 20}},
        "tooltip": marks.tips(name="Driver", step="From step") + marks.number_tips(size="Effect"),
    }
    encoding["y"]["scale"] = {"paddingInner": 0.62, "paddingOuter": 0.45}
    spec = marks.plot(marks.layer("rect", encoding, stroke="white"), height=54 * len(top))
    return Chart("By step", "What the model leans on as it looks further ahead.", spec, rows)


def _by_lag(sample: Sample, table: pd.DataFrame) -> Chart:
    view, unit = sample.view, sample.unit
    rows = sample.importance(table, "lag", MAX_LAGS).astype({"name": int})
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
    if is_label(own).any():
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
