"""A classifier's next probabilities, and the holdout's beside what happened."""

import numpy as np
import pandas as pd

from lagwise.core.outcome import probability_column
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Control, Pane
from lagwise.report.effects import main_drivers
from lagwise.report.view import MAX_TARGETS, View

MAX_SERIES = 12  # in the menu; the others are found by typing
PAGE_POINTS = 300_000  # of a chart, over all series and classes
HOLDOUT_POINTS = 200  # of one series
TABLE_ROWS = 100


def build(view: View) -> Pane:
    outcome, shown = view.outcome, view.notable_series(MAX_SERIES)
    columns = [probability_column(label) for label in outcome.panel.classes]
    facts = {
        "view": view,
        "drivers": main_drivers(view.effects),
        "columns": columns,
        "table": outcome.forecast.head(TABLE_ROWS).to_dict("records"),
    }
    charts = {"holdout": _holdout(view, list(shown))} if len(view.holdout) else {}
    if view.is_panel and len(view.future):
        charts["next"] = _next(view)
    return Pane(charts, [Control("series", "Series", shown, view.is_panel)], facts)


def _room(view: View) -> int:
    """How many points of each series fit in one chart."""
    panes = min(len(view.outcome.panel.classes), MAX_TARGETS)
    return int(np.clip(PAGE_POINTS // (panes * len(view.ids)), 1, HOLDOUT_POINTS))


def _next(view: View) -> Chart:
    table = view.future.groupby("series").head(_room(view))
    rows = table[["series", "predicted", "point"]]
    rows = rows.assign(**view.time_columns(table["position"].to_numpy()))
    encoding = {
        "x": marks.time_axis(view.clock),
        "y": marks.amount("point", view.target, domain=[0, 1]),
        "tooltip": marks.tips(when="Time", predicted="Most likely")
        + marks.number_tips(point="Probability"),
    }
    headings = {"when": "Time", "predicted": "Most likely", "point": view.target}
    spec = marks.dotted_line(encoding, len(rows) // len(view.ids))
    return Chart("This series' next probabilities", "", spec, rows, headings)


def _holdout(view: View, shown: list[int]) -> Chart:
    brief = _room(view)
    table = view.latest_holdout(
        np.where(np.isin(range(len(view.ids)), shown), HOLDOUT_POINTS, brief)
    )
    kinds = ["It came", "Another class came", "No label"]
    came = np.select([table["actual"] == 1, table["actual"] == 0], kinds[:2], kinds[2])
    rows = pd.DataFrame(
        view.time_columns(table["position"].to_numpy())
        | {"kind": came}
        | {name: table[name].to_numpy() for name in ("series", "point", "happened")}
    )
    palette = dict(zip(kinds, (marks.ORANGE, marks.BLUE, marks.GREY), strict=True))
    if kinds[2] not in came:
        del palette[kinds[2]]
    encoding = {
        "x": marks.time_axis(view.clock),
        "y": marks.amount("point", view.target, domain=[0, 1]),
        "tooltip": marks.tips(when="Time", happened="Actual")
        + marks.number_tips(point="Probability"),
    }
    caption = "Each dot was forecast from the data before it. A good model puts the diamonds high."
    if len(table) < len(view.holdout):
        caption += f" At most the last {words.count(HOLDOUT_POINTS, view.unit)} are shown."
    spec = marks.plot(marks.symbols(encoding, "kind", palette), height=240)
    return Chart("Holdout probabilities against what happened", caption, spec, rows)
