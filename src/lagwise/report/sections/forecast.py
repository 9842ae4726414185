"""The forecast with its band, and the holdout's forecasts against what happened."""

import numpy as np
import pandas as pd

from lagwise.core.metrics import band
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Control, Pane, Spec
from lagwise.report.view import MAX_TARGETS, View

MAX_SERIES = 30
HOLDOUT_POINTS = 720  # of one series: more would be narrower than the pixels
PAGE_POINTS = 40_000  # over all series and targets
TABLE_ROWS = 200
FEW_STEPS = 3  # a horizon this short is drawn as points and bars


def build(view: View) -> Pane:
    horizon = view.outcome.splits.horizon
    history = max(min(3 * horizon, 1000), min(2 * view.outcome.panel.season, 400), 24)
    points = history + horizon + min(HOLDOUT_POINTS, len(view.holdout) // len(view.ids))
    room = PAGE_POINTS // (points * min(len(view.outcome.panel.targets), MAX_TARGETS))
    shown = view.notable_series(int(np.clip(room, 2, MAX_SERIES)))

    future = view.own_rows(view.outcome.forecast)
    future = future[future["series"].isin(shown)]
    charts = {"next": _next(view, future, list(shown), history)} if len(future) else {}
    if len(view.holdout):
        charts["holdout"] = _holdout(view, list(shown))
    first = next((series for series in shown if (future["series"] == series).any()), 0)
    facts = {
        "view": view,
        "shown": len(shown),
        "table_id": view.ids[first],
        "table": future[future["series"] == first].head(TABLE_ROWS).to_dict("records"),
    }
    return Pane(charts, [Control("series", "Series", shown)], facts)


def _next(view: View, future: pd.DataFrame, shown: list[int], history: int) -> Chart:
    ends = view.outcome.panel.end
    spans = [np.arange(max(0, ends[series] - history), ends[series]) for series in shown]
    series, position = np.repeat(shown, [len(span) for span in spans]), np.concatenate(spans)
    past = pd.DataFrame(
        {"series": series, "position": position, "actual": view.values[series, position]}
    )
    rows = _rows(view, pd.concat([past, future], ignore_index=True)).assign(run=0)
    horizon = words.count(view.outcome.splits.horizon, view.unit)
    caption = f"From the winner, refitted on all the data. {_band_words(view)}"
    return Chart(f"The next {horizon}", caption, _spec(view, rows), rows)


def _holdout(view: View, shown: list[int]) -> Chart:
    whole = view.holdout[view.holdout["series"].isin(shown)].sort_values(["series", "position"])
    table = whole.groupby("series").tail(HOLDOUT_POINTS)
    # A line is broken between forecasts, unless each is too short to be a line.
    run = pd.factorize(table["origin"])[0] if view.outcome.splits.horizon > FEW_STEPS else 0
    rows = _rows(view, table).assign(run=run)
    caption = "Each forecast was made from the data before it, and played no part in the search."
    if len(table) < len(whole):
        caption += f" The last {words.count(HOLDOUT_POINTS, view.unit)} are shown."
    return Chart("Holdout forecasts against actuals", caption, _spec(view, rows), rows)


def _bands(view: View) -> dict[str, str]:
    """Chart fields for the outermost quantiles and, given enough, an inner pair."""
    columns = view.quantile_columns
    inner = len(columns) // 4 if len(columns) >= 5 else 0
    outer = {"low": columns[0], "high": columns[-1]}
    return outer | ({"low2": columns[inner], "high2": columns[-1 - inner]} if inner else {})


def _band_words(view: View) -> str:
    levels, bands = view.outcome.settings.quantiles, _bands(view)
    text = (
        f"The band runs from {bands['low']} to {bands['high']} and should hold "
        f"{words.percent(band(levels))} of the actual values"
    )
    inner = f"; its darker part runs from {bands.get('low2')} to {bands.get('high2')}."
    return text + (inner if "low2" in bands else ".")


def _rows(view: View, table: pd.DataFrame) -> pd.DataFrame:
    fields = {"series": "series", "actual": "actual", "point": "point", **_bands(view)}
    rows = pd.DataFrame({field: table[column].to_numpy() for field, column in fields.items()})
    codes, positions = pd.factorize(table["position"])
    times = view.times[positions]
    when = np.array([words.moment(time, view.clock) for time in times])
    return rows.assign(time=marks.ticks(times)[codes], when=when[codes])


def _spec(view: View, rows: pd.DataFrame) -> Spec:
    x, made = marks.time_axis(view.clock), "isValid(datum.point)"
    sparse = rows.groupby("series").size().max() <= 60
    short = view.outcome.splits.horizon <= FEW_STEPS
    name = f"{words.percent(band(view.outcome.settings.quantiles))} band"
    palette = {"Actual": marks.INK, "Forecast": "#1a8fdd", name: "#b5d6ea"}
    scale = {"domain": list(palette), "range": list(palette.values())}

    def drawn(field: str, key: str) -> Spec:
        y = marks.amount(field, view.target, zero=False)
        colour = {"datum": key, "scale": scale, "legend": {"title": None}}
        return {"x": x, "y": y, "color": colour}

    by_run = {"detail": {"field": "run"}}
    shape, style = ("rule", {"strokeWidth": 6}) if short and sparse else ("area", {})
    layers = [
        marks.layer(shape, drawn(low, name) | by_run | {"y2": {"field": high}}, made, **style)
        for low, high in (("low", "high"), ("low2", "high2"))
        if low in rows
    ]
    layers[0]["mark"]["opacity"] = 0.6
    layers += [
        marks.layer("line", drawn("actual", "Actual"), strokeWidth=1.25),
        marks.layer("line", drawn("point", "Forecast") | by_run, made),
    ]
    if sparse or short:
        layers.append(marks.layer("circle", drawn("actual", "Actual"), size=18, opacity=1))
        layers.append(marks.layer("circle", drawn("point", "Forecast"), size=32, opacity=1))
    tooltip = marks.tips(when="Time") + marks.number_tips(
        actual="Actual", point="Forecast", low="Band from", high="Band to"
    )
    layers.append(marks.layer("rule", {"x": x, "tooltip": tooltip}, strokeWidth=8, opacity=0))
    return marks.plot(*layers, height=280)
