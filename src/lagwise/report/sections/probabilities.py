"""A classifier's next probabilities, and the holdout's beside what happened."""

import numpy as np
import pandas as pd

from lagwise.core.outcome import probability_column
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Control, Pane
from lagwise.report.view import View

MAX_SERIES = 12
HOLDOUT_POINTS = 200  # of one series
TABLE_ROWS = 100


def build(view: View) -> Pane:
    outcome, shown = view.outcome, view.notable_series(MAX_SERIES)
    columns = [probability_column(label) for label in outcome.panel.classes]
    facts = {
        "view": view,
        "shown": len(shown),
        "columns": columns,
        "table": outcome.forecast.head(TABLE_ROWS).to_dict("records"),
    }
    charts = {"holdout": _holdout(view, list(shown))} if len(view.holdout) else {}
    return Pane(charts, [Control("series", "Series", shown)], facts)


def _holdout(view: View, shown: list[int]) -> Chart:
    whole = view.holdout[view.holdout["series"].isin(shown)].sort_values(["series", "position"])
    table = whole.groupby("series").tail(HOLDOUT_POINTS)
    kinds = ["It came", "Another class came", "No label"]
    came = np.select([table["actual"] == 1, table["actual"] == 0], kinds[:2], kinds[2])
    rows = pd.DataFrame(
        {
            "time": marks.ticks(table["timestamp"]),
            "when": [words.moment(time, view.clock) for time in table["timestamp"]],
            "kind": came,
        }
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
    if len(table) < len(whole):
        caption += f" The last {words.count(HOLDOUT_POINTS, view.unit)} are shown."
    spec = marks.plot(marks.symbols(encoding, "kind", palette), height=240)
    return Chart("Holdout probabilities against what happened", caption, spec, rows)
