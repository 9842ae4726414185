"""The look of every chart, and the pieces of Vega-Lite that charts share."""

import json
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.clock import Clock
from lagwise.report import words
from lagwise.report.chart import Spec

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, SKY, AMBER = "#0072b2", "#d55e00", "#56b4e9", "#e69f00"
INK, MUTED, GREY, RULE = "#1b2733", "#566472", "#98a4b0", "#e4e8ec"
GREEN, PINK = "#009e73", "#cc79a7"
RAMP = ["#eef5fa", SKY, BLUE, "#06304d"]
HEIGHT = 220
FIGURE_WIDTH = 760  # of a picture saved without a browser
LEGEND_COLUMNS = {"expr": "max(2, floor(room / 130))"}
_LETTER_WIDTH = 6.7  # pixels, on average, in a label

THEME: Spec = {
    "font": "system-ui, 'Segoe UI', Helvetica, Arial, 'Liberation Sans', sans-serif",
    "aria": False,  # the figure's caption describes it; a label on every point only slows it
    # The figure's whole width. Unlike `width`, it does not change as the plot is fitted.
    "params": [{"name": "room", "value": FIGURE_WIDTH}],
    "padding": {"left": 2, "right": 6, "top": 6, "bottom": 2},
    "autosize": {"type": "fit-x", "contains": "padding"},
    "view": {"stroke": None},
    "mark": {"color": BLUE},
    "line": {"strokeWidth": 1.75, "strokeJoin": "round"},
    "text": {"color": INK, "fontSize": 12},
    "title": {"anchor": "start", "fontSize": 16, "color": INK, "offset": 14},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 12,
        "labelOverlap": "greedy",
        "labelSeparation": 10,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
        "gridColor": RULE,
        "domainColor": GREY,
        "tickColor": GREY,
    },
    "axisX": {"grid": False, "labelAngle": 0, "titleLimit": 320},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6, "titleLimit": HEIGHT},
    "axisQuantitative": {"tickCount": 5},
    "legend": {
        "orient": "top",
        "labelColor": MUTED,
        "labelFontSize": 12,
        "titleColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleLimit": 300,
        "offset": 8,
        "symbolOpacity": 1,
        "gradientThickness": 8,
        "gradientLength": 160,
    },
}

_TIME_LABEL = (
    "utcFormat(datum.value, utcseconds(datum.value) ? '%H:%M:%S'"
    " : utchours(datum.value) || utcminutes(datum.value) ? '%H:%M'"
    " : utcdate(datum.value) > 1 ? '%-d %b' : '%b %Y')"
)


def layer(mark: str, encoding: Spec, only: str | None = None, **style: Any) -> Spec:
    """One mark. `only` is an expression that picks its rows."""
    picked = {"transform": [{"filter": only}]} if only else {}
    channels = dict(encoding)
    if "tooltip" in channels:
        style["tooltip"] = {"expr": _tooltip(channels.pop("tooltip"))}
    return {"mark": {"type": mark, **style}, "encoding": channels, **picked}


def _tooltip(lines: list[Spec]) -> str:
    """An expression for a tooltip. Vega-Lite's own would show a missing value as "null"."""
    entries = []
    for line in lines:
        value = shown = f"datum.{line['field']}"
        if line.get("type") == "quantitative":
            shown = f"format({value}, abs({value}) < 1e4 ? ',.5~r' : ',.0f')"
        # A line whose value is undefined is left out.
        entries.append(f"{json.dumps(line['title'])}: isValid({value}) ? {shown} : datum.undefined")
    return "{" + ", ".join(entries) + "}"


def plot(*layers: Spec, height: int | Spec = HEIGHT) -> Spec:
    return {"layer": list(layers), "height": height}


def amount(field: str, title: str | None, **scale: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def whole(field: str, title: str, **scale: Any) -> Spec:
    """An axis of whole numbers, such as steps."""
    # On a short axis, Vega puts ticks at halves in spite of tickMinStep.
    axis = {
        "tickMinStep": 1,
        "tickCount": 8,
        "labelExpr": "datum.value % 1 ? '' : format(datum.value, 'd')",
        "tickOpacity": {"expr": "datum.value % 1 ? 0 : 1"},
    }
    return amount(field, title, **{"zero": False, "nice": False, **scale}) | {"axis": axis}


def category(field: str, title: str | None, **axis: Any) -> Spec:
    """Labels in the order of the rows."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, "axis": axis}


def named_rows(field: str, lift: int = 15, margin: int = 0) -> Spec:
    """A y axis with each name above its row, on two lines if need be, so that it fits a phone.

    `lift` is the pixels from the row's middle to its name; `margin` is kept free on the right.
    """
    room = f"floor((width - {margin}) / {_LETTER_WIDTH})"
    cut = f"(lastindexof(slice(datum.label, 0, {room}), ' ') + 1 || {room})"
    wraps = f"length(datum.label) > {room}"
    lines = f"[slice(datum.label, 0, {cut}), slice(datum.label, {cut})]"
    return category(
        field,
        None,
        labelExpr=f"{wraps} ? {lines} : datum.label",
        labelOffset={"expr": f"-{lift} - ({wraps} ? 12 : 0)"},
        labelLineHeight=12,
        labelLimit={"expr": f"width - {margin}"},
        labelAlign="left",
        labelPadding=0,
        labelColor=INK,
        labelOverlap=False,
        zindex=1,
    )


def colours(field: str, palette: dict[str, str], **legend: Any) -> Spec:
    scale = {"domain": list(palette), "range": list(palette.values())}
    return {"field": field, "type": "nominal", "scale": scale, "legend": {"title": None, **legend}}


def keyed(name: str, palette: dict[str, str]) -> Spec:
    """The colour of a whole layer, with its line in the legend."""
    scale = {"domain": list(palette), "range": list(palette.values())}
    return {"datum": name, "scale": scale, "legend": {"title": None, "columns": LEGEND_COLUMNS}}


def shade(field: str, title: str, **scale: Any) -> Spec:
    return amount(field, title, range=RAMP, **scale)


def tips(**titles: str) -> list[Spec]:
    """A tooltip of text columns."""
    return [{"field": name, "title": title} for name, title in titles.items()]


def number_tips(**titles: str) -> list[Spec]:
    return [tip | {"type": "quantitative"} for tip in tips(**titles)]


def time_axis(clock: Clock) -> Spec:
    """For a `time` field of values from `ticks`."""
    if not clock.has_dates:
        return whole("time", "Time")
    return date_axis(clock.timezone, words.resolution(clock))


def date_axis(timezone: str | None, step_seconds: float) -> Spec:
    """With no more ticks than steps, so that none falls at noon between two days."""
    steps = f"max(1, span(domain('x')) / {max(1, 1000 * step_seconds):.0f})"
    axis = {"labelExpr": _TIME_LABEL, "tickCount": {"expr": f"min(max(4, width / 90), {steps})"}}
    title = f"Time ({timezone})" if timezone else None
    return {
        "field": "time",
        "type": "temporal",
        "title": title,
        "scale": {"type": "utc"},
        "axis": axis,
    }


def ticks(times: pd.Index | pd.Series) -> np.ndarray:
    """Wall-clock milliseconds, so that a chart reads the same in every reader's time zone."""
    index = pd.Index(times)
    if isinstance(index, pd.DatetimeIndex):
        return np.asarray(index.tz_localize(None).as_unit("ms").asi8)
    return np.asarray(index, dtype=np.int64)


def reference(channel: str, value: float, **style: Any) -> Spec:
    """A line across the plot at `value` on the x or y axis."""
    line = layer("rule", {channel: {"datum": value, "type": "quantitative"}}, color=MUTED, **style)
    return line | {"data": {"values": [{}]}}


def zero_line(channel: str) -> Spec:
    return reference(channel, 0, strokeWidth=0.75)


def stems(encoding: Spec) -> Spec:
    """A dot for each value, on a line from zero."""
    return plot(
        zero_line("y"),
        layer("rule", encoding | {"y2": {"datum": 0}}, strokeWidth=1.5, color=BLUE),
        layer("circle", encoding, size=30, opacity=1),
    )


def dotted_line(encoding: Spec, points: int, *behind: Spec) -> Spec:
    """A line, with its points marked while there are few."""
    dots = layer("circle", encoding, size=30, opacity=int(points <= 60))
    return plot(*behind, layer("line", encoding), dots)


def diagonal(encoding: Spec, ends: list[float]) -> Spec:
    """The dashed line on which x equals y."""
    line = layer("line", encoding, color=MUTED, strokeDash=[4, 4], strokeWidth=1)
    points = [{encoding[axis]["field"]: end for axis in "xy"} for end in ends]
    return line | {"data": {"values": points}}


def symbols(encoding: Spec, field: str, palette: dict[str, str], legend: bool = True) -> Spec:
    """Points of up to three kinds, told apart by shape as well as by colour."""
    colour = colours(field, palette) | ({} if legend else {"legend": None})
    shapes = {"domain": list(palette), "range": ["diamond", "circle", "triangle-down"]}
    both = {"color": colour, "shape": colour | {"scale": shapes}}
    return layer("point", encoding | both, filled=True, size=70, opacity=0.9)
