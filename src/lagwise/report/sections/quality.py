"""How good a classifier's probabilities are: ROC, calibration, and which labels it confuses."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats
from lagwise.core.metrics import roc_auc
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Pane
from lagwise.report.view import View

ROC_POINTS = 300
MAX_BINS, ROWS_PER_BIN = 10, 25
HEIGHT = 300


def build(view: View) -> Pane:
    rows, classes = view.scored, list(view.outcome.panel.classes)
    came, probabilities = rows["actual"].to_numpy() == 1, rows["point"].to_numpy(float)
    charts = {"roc": _roc(came, probabilities)} if 0 < came.sum() < len(came) else {}
    if len(rows):
        charts["calibration"] = _calibration(view, came, probabilities)
    counts = pd.crosstab(rows["happened"], rows["predicted"])
    counts = counts.reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    facts = {"view": view, "came": int(came.sum()), "rows": len(rows), "counts": counts.tolist()}
    return Pane(charts, facts=facts)


def _roc(came: Bools, probabilities: Floats) -> Chart:
    from sklearn.metrics import roc_curve  # slow to import, and needed only for labels

    alarms, caught, thresholds = roc_curve(came, probabilities, drop_intermediate=False)
    curve = pd.DataFrame({"threshold": thresholds.clip(max=1), "caught": caught, "alarms": alarms})
    kept = np.unique(np.linspace(0, len(curve) - 1, ROC_POINTS).round().astype(int))
    rows = curve.iloc[kept].reset_index(names="order")
    place = {
        "x": marks.amount("alarms", "False positive rate", domain=[0, 1]),
        "y": marks.amount("caught", "True positive rate", domain=[0, 1]),
    }
    tooltip = marks.number_tips(threshold="Threshold", caught="Caught", alarms="False alarms")
    spec = marks.plot(
        marks.diagonal(place, [0, 1]),
        marks.layer("line", place | {"order": {"field": "order", "type": "quantitative"}}),
        marks.layer("circle", place | {"tooltip": tooltip}, size=60, opacity=0),
        height=HEIGHT,
    )
    caption = (
        "Cases caught against false alarms, as the threshold falls. The area under it is "
        f"{words.number(roc_auc(came, probabilities))}; the dashed line is chance."
    )
    return Chart("ROC curve", caption, spec, rows)


def _calibration(view: View, came: Bools, probabilities: Floats) -> Chart:
    from scipy.stats import binomtest

    count = int(np.clip(len(came) // ROWS_PER_BIN, 2, MAX_BINS))
    bins = np.searchsorted(np.quantile(probabilities, np.arange(1, count) / count), probabilities)
    groups = pd.DataFrame({"said": probabilities, "share": came}).groupby(bins)
    rows = groups.mean().assign(rows=groups.size())
    # Wilson's interval, which stays sensible at shares of zero and one.
    tests = map(binomtest, groups["share"].sum(), rows["rows"])
    rows[["low", "high"]] = [test.proportion_ci(method="wilson") for test in tests]
    top = min(1.0, float(np.ceil(10 * rows[["said", "high"]].max().max()) / 10))
    place = {
        "x": marks.amount("said", f"Forecast {view.target}", domain=[0, top]),
        "y": marks.amount("share", "Share in which it came", domain=[0, top]),
    }
    tooltip = marks.number_tips(said="Forecast", share="Came", rows="Forecasts")
    bars = place | {"y": place["y"] | {"field": "low"}, "y2": {"field": "high"}}
    behind = marks.diagonal(place, [0, top]), marks.layer("rule", bars, color=marks.SKY)
    spec = marks.dotted_line(place | {"tooltip": tooltip}, len(rows), *behind) | {"height": HEIGHT}
    caption = (
        "Forecasts grouped by probability. On the dashed line, 30% means three times in ten. "
        "Bars are 95% intervals if the rows are independent."
    )
    return Chart("Calibration", caption, spec, rows)
