"""The series whose forecasts a reader should check, and why."""

import numpy as np
import pandas as pd

from lagwise.core.metrics import band
from lagwise.report import words
from lagwise.report.view import View

BEYOND = 0.25  # of the range of a series' history, by which its forecast may leave that range
WORSE = 1.5  # times the best baseline's error
FEWEST_VALUES = 8  # in the holdout, for a series' own scores to count


def needing_attention(view: View) -> dict[int, list[str]]:
    """Reasons by series. Those with most reasons come first, and among them the largest."""
    reasons: dict[int, list[str]] = {}
    for check in (_repaired, _out_of_range, _behind_baseline, _narrow_band):
        for series, reason in check(view).items():
            reasons.setdefault(int(series), []).append(reason)
    order = sorted(reasons, key=lambda series: (-len(reasons[series]), -view.sizes[series]))
    return {series: reasons[series] for series in order}


def _repaired(view: View) -> dict[int, str]:
    rows, panel = view.annotations.rows, view.outcome.panel
    rows = rows[(rows["kind"] == "repair") & (rows["series"] >= 0)]
    reach = max(view.outcome.splits.horizon, panel.season)
    recent = rows[rows["last"] >= panel.end[rows["series"].to_numpy(int)] - reach]
    return {
        series: f"Its value of {words.moment(view.times[last], view.clock)} was repaired."
        for series, last in recent.groupby("series")["last"].max().items()
    }


def _out_of_range(view: View) -> dict[int, str]:
    if view.future.empty:
        return {}
    ends = view.future.groupby("series")["point"].agg(["min", "max"])
    low, high = (end.reduce(view.values, axis=1)[ends.index] for end in (np.fmin, np.fmax))
    margin = BEYOND * np.where(high > low, high - low, np.abs(high))
    below, above = ends.index[ends["min"] < low - margin], ends.index[ends["max"] > high + margin]
    reason = "Its forecast goes well {} anything in its history."
    return dict.fromkeys(below, reason.format("below")) | dict.fromkeys(
        above, reason.format("above")
    )


def _judged(view: View) -> pd.DataFrame:
    return view.series_scores[view.series_scores["values"] >= FEWEST_VALUES]


def _behind_baseline(view: View) -> dict[int, str]:
    scores, baseline = _judged(view), words.baseline_title(view.outcome.summary.skill.baseline)
    gains = 1 - (scores["model"] / scores["baseline"])[scores["model"] > WORSE * scores["baseline"]]
    return {s: f"Against {baseline}, it had {words.change(g)} error." for s, g in gains.items()}


def _narrow_band(view: View) -> dict[int, str]:
    coverage = _judged(view)["coverage"]
    return {
        series: f"Its band held only {words.percent(share)} of the holdout."
        for series, share in coverage[coverage < band(view.outcome.settings.quantiles) / 2].items()
    }
