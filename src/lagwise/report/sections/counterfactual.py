"""An intervention: observed against expected, the excess as it builds up, and placebo dates."""

import numpy as np
import pandas as pd

from lagwise.core.effect import AMOUNTS, LEVEL
from lagwise.report import effect_words, marks, words
from lagwise.report.chart import Chart, Control, Pane, Spec
from lagwise.report.view import View

MAX_SERIES = 20
PAGE_POINTS = 20_000
BAND = "#b5d6ea"
_SUM = 0  # the menu's first option; a series is its own number plus one


def build(view: View) -> Pane:
    found = effect_words.all_effects(view.outcome.summary)
    effect = next((effect for effect in found if effect.target == view.target), None)
    if effect is None:
        return Pane({}, facts={"effect": None})
    table = view.outcome.counterfactual
    table = table[table["target"] == view.target]
    number = pd.Index(view.ids).get_indexer(pd.Index(table["id"])) + 1
    table = table.assign(series=number)
    totals = table[(table["span"] == "whole") & (table["series"] != _SUM)]
    room = min(MAX_SERIES, PAGE_POINTS // (4 * view.outcome.splits.horizon))
    largest = totals.sort_values("excess", key=abs, ascending=False).head(room * view.is_panel)
    options = {_SUM: "All series, summed"} | dict(
        zip(largest["series"], largest["id"], strict=True)
    )
    shown = table[table["series"].isin(options)]
    summed = shown[shown["series"] == _SUM]

    charts = {
        "expected": _expected(
            view, shown[shown["span"] == "step"], totals["series"].to_numpy() - 1
        ),
        "cumulative": _cumulative(view, shown[shown["span"] == "cumulative"]),
    }
    if effect.placebos:
        charts["placebos"] = _placebos(view, summed[summed["span"].isin(["placebo", "whole"])])
    facts = {
        "view": view,
        "effect": effect,
        "say": effect_words,
        "periods": summed[summed["span"] == "period"].to_dict("records"),
        "series": largest.to_dict("records"),
    }
    return Pane(charts, [Control("series", "Series", options)], facts)


def _expected(view: View, steps: pd.DataFrame, compared: np.ndarray) -> Chart:
    at = int(view.times.get_indexer(pd.Index(steps["start"][:1]))[0])
    reach = max(min(2 * view.outcome.splits.horizon, 1000), 24)
    before = np.arange(max(0, at - reach), at)
    history = [
        pd.DataFrame(
            {"series": series, "end": view.times[before], "observed": _sum(view, own, before)}
        )
        for series in steps["series"].unique()
        for own in [compared if series == _SUM else np.array([series - 1])]
    ]
    band = {"low": steps["observed"] - steps["high"], "high": steps["observed"] - steps["low"]}
    rows = _rows(view, pd.concat([*history, steps.assign(**band)]))
    palette = {"Observed": marks.INK, "Expected": "#1a8fdd", f"{LEVEL:.0%} interval": BAND}
    observed, expected, interval = (
        {
            "x": marks.time_axis(view.clock),
            "y": marks.amount(field, view.target, zero=False),
            "color": {"datum": key, "legend": {"title": None}}
            | {"scale": {"domain": list(palette), "range": list(palette.values())}},
        }
        for field, key in zip(("observed", "expected", "low"), palette, strict=True)
    )
    date = {"x": marks.time_axis(view.clock) | {"aggregate": "min"}}
    spec = marks.plot(
        marks.layer("area", interval | {"y2": {"field": "high"}}, opacity=0.6),
        marks.layer("rule", date, "isValid(datum.expected)", color=marks.ORANGE, strokeDash=[4, 4]),
        marks.layer("line", observed, strokeWidth=1.25),
        marks.layer("line", expected),
        _hover(view, observed="Observed", expected="Expected", excess="Excess"),
        height=280,
    )
    caption = "The expected values were forecast from the data before the dashed line."
    return Chart("Observed, and expected without the intervention", caption, spec, rows)


def _sum(view: View, series: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.asarray(pd.DataFrame(view.values[np.ix_(series, positions)]).sum(min_count=1))


def _cumulative(view: View, table: pd.DataFrame) -> Chart:
    x, title = marks.time_axis(view.clock), "Excess so far"
    band = {"x": x, "y": marks.amount("low", title), "y2": {"field": "high"}}
    spec = marks.plot(
        marks.layer("area", band, color=BAND, opacity=0.6),
        marks.zero_line("y"),
        marks.layer("line", {"x": x, "y": marks.amount("excess", title)}, point=len(table) < 30),
        _hover(view, excess=title, low="From", high="To"),
    )
    caption = f"Observed minus expected, added up, with its {LEVEL:.0%} interval at each time."
    return Chart("Cumulative effect", caption, spec, _rows(view, table))


def _placebos(view: View, table: pd.DataFrame) -> Chart:
    palette = {"Placebo": marks.MUTED, "Intervention": marks.ORANGE}
    kinds = np.where(table["span"] == "whole", "Intervention", "Placebo")
    rows = _rows(view, table.assign(end=table["start"])).drop(columns="series").assign(kind=kinds)
    x, title = marks.time_axis(view.clock), "Total excess"
    shared = {
        "x": x | {"scale": x["scale"] | {"padding": 12}},
        "color": marks.colours("kind", palette),
    }
    spec = marks.plot(
        marks.zero_line("y"),
        marks.layer("rule", shared | {"y": marks.amount("low", title), "y2": {"field": "high"}}),
        marks.layer("circle", shared | {"y": marks.amount("excess", title)}, size=60, opacity=1),
        _hover(view, excess=title, low="From", high="To"),
    )
    caption = "The same analysis at dates when nothing happened. Their intervals should cross zero."
    return Chart("Placebo dates" + ", over all series" * view.is_panel, caption, spec, rows)


def _rows(view: View, table: pd.DataFrame) -> pd.DataFrame:
    when = [words.moment(time, view.clock) for time in table["end"]]
    rows = table[["series", *AMOUNTS]].reset_index(drop=True)
    return rows.assign(time=marks.ticks(table["end"]), when=when)


def _hover(view: View, **titles: str) -> Spec:
    tooltip = marks.tips(when="Time") + marks.number_tips(**titles)
    encoding = {"x": marks.time_axis(view.clock), "tooltip": tooltip}
    return marks.layer("rule", encoding, strokeWidth=8, opacity=0)
