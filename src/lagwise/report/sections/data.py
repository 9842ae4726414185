"""The data: its history, seasonal profiles, gaps and columns."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats
from lagwise.core.panel import Panel
from lagwise.report import annotations, marks, words
from lagwise.report.chart import Chart, Pane, Spec
from lagwise.report.cycles import Cycle, cycles
from lagwise.report.view import View

SAMPLE_VALUES = 400_000  # profiles of a larger panel use evenly spaced series


def build(view: View) -> Pane:
    panel = view.outcome.panel
    first, last = int(panel.start.min()), int(panel.end.max())
    sample = _comparable(view)
    values = sample[np.isfinite(sample)]
    positions = np.nonzero(np.isfinite(sample))[1]
    unit = "% of the series' mean size" if view.is_rescaled else view.target
    found = {name: c for name, c in cycles(view).items() if last - first >= 0.95 * c.steps}
    charts = {}
    if len(values):
        charts["history"] = _history(view, values, positions, unit)
        charts |= {name: _profile(c, values, positions, unit) for name, c in found.items()}
        if "hour" in found and "weekday" in found:
            charts["week"] = _week(found["hour"], found["weekday"], values, positions, unit)
    inside = _inside(panel)
    gaps = inside & np.isnan(view.values)
    if gaps.any():
        charts["gaps"] = _gaps(view, gaps, inside)
    facts = {
        "view": view,
        "first": view.times[first],
        "last": view.times[last - 1],
        "lengths": np.percentile(panel.end - panel.start, [0, 50, 100]).astype(int).tolist(),
        "sampled": len(sample),
        "missing": int(gaps.sum()),
        "columns": _columns(panel, inside),
    }
    return Pane(charts, facts=facts)


def _comparable(view: View) -> Floats:
    """The target; in a panel, each series as a percentage of its own mean size."""
    if not view.is_rescaled:
        return view.values
    every = -(-view.values.size // SAMPLE_VALUES)
    sizes = view.sizes[::every, None]
    return np.asarray(100 * view.values[::every] / np.where(sizes > 0, sizes, np.nan))


def _inside(panel: Panel) -> Bools:
    """By series and position: is it between the series' first and last target?"""
    positions = np.arange(panel.targets.values.shape[1])
    return np.asarray((positions >= panel.start[:, None]) & (positions < panel.end[:, None]))


def _spread(values: Floats, groups: np.ndarray) -> pd.DataFrame:
    grouped = pd.Series(values).groupby(groups)
    quartiles = grouped.quantile(np.array([0.25, 0.75]))
    low, high = (quartiles.iloc[end::2].droplevel(1) for end in (0, 1))
    if np.isin(values, (0, 1)).all():  # whose quartiles say nothing
        low = high = grouped.mean()
    return pd.DataFrame({"mean": grouped.mean(), "low": low, "high": high})


def _spread_spec(x: Spec, unit: str, points: int) -> Spec:
    y = marks.amount("mean", unit, zero=False)
    middle = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    encoding = {"x": x, "y": y, "tooltip": marks.tips(label="At") + marks.number_tips(mean="Mean")}
    return marks.dotted_line(encoding, points, marks.layer("area", middle, opacity=0.15))


def _history(view: View, values: Floats, positions: np.ndarray, unit: str) -> Chart:
    first, span, season = positions.min(), int(np.ptp(positions)) + 1, view.outcome.panel.season
    width = -(-span // view.time_bins)
    if width > 1 and 20 * season <= span:  # whole seasons, or the cycle would show as a ripple
        width = season * -(-width // season)
    rows = _spread(values, first + (positions - first) // width * width)
    rows = rows.reindex(range(first, first + span, width))  # an empty bin breaks the line
    times = view.times[rows.index]
    rows = rows.assign(time=marks.ticks(times), label=[words.moment(t, view.clock) for t in times])
    caption = f"Each point is the mean of {words.count(width, view.unit)}." if width > 1 else ""
    spec = _spread_spec(marks.time_axis(view.clock), unit, len(rows))
    if len(marked := view.annotations.shared(first, first + span, len(view.ids))):
        spec["layer"].insert(0, annotations.history_layer(marked, view.times, view.clock))
        caption += " Ticks mark events, closures and repaired values."
    return Chart("History", caption.strip(), spec, rows)


def _profile(cycle: Cycle, values: Floats, positions: np.ndarray, unit: str) -> Chart:
    rows = _spread(values, cycle.codes[positions])
    rows["label"] = np.array(cycle.labels)[rows.index]
    spec = _spread_spec(marks.category("label", cycle.title.capitalize()), unit, len(rows))
    brief = np.ptp(positions) < 1.9 * cycle.steps
    caption = "Under two turns of this cycle were seen, so it may show a trend." if brief else ""
    return Chart(f"By {cycle.title}", caption, spec, rows)


def _week(hour: Cycle, day: Cycle, values: Floats, positions: np.ndarray, unit: str) -> Chart:
    means = pd.Series(values).groupby([day.codes[positions], hour.codes[positions]]).mean()
    rows = pd.DataFrame(
        [(day.labels[d], hour.labels[h], mean) for (d, h), mean in means.items()],
        columns=["day", "hour", "mean"],
    )
    encoding = {
        "x": marks.category("hour", "Hour") | {"sort": "ascending"},
        "y": marks.category("day", None),
        "color": marks.shade("mean", unit, zero=False),
        "tooltip": marks.tips(day="Day", hour="Hour") + marks.number_tips(mean="Mean"),
    }
    spec = marks.plot(marks.layer("rect", encoding, stroke="white"), height=175)
    return Chart("Hour by weekday", "", spec, rows)


def _gaps(view: View, gaps: Bools, inside: Bools) -> Chart:
    width = -(-gaps.shape[1] // 100)
    starts = np.arange(0, gaps.shape[1], width)
    missing, expected = (np.add.reduceat(mask.sum(axis=0), starts) for mask in (gaps, inside))
    rows = pd.DataFrame(
        {
            "time": marks.ticks(view.times[starts]),
            "end": marks.ticks(view.clock.times(starts + width)),
            "share": missing / expected.clip(1),
            "missing": missing,
        }
    )
    encoding = {
        "x": marks.time_axis(view.clock),
        "x2": {"field": "end"},
        "y": marks.amount("share", "Values missing") | {"axis": {"format": "~%"}},
        "y2": {"datum": 0},
        "tooltip": marks.tips(missing="Values missing"),
    }
    spec = marks.plot(marks.layer("rect", encoding, color=marks.ORANGE))
    return Chart("Gaps", "A missing target is not scored.", spec, rows[expected > 0])


def _columns(panel: Panel, inside: Bools) -> list[dict[str, Any]]:
    roles = {
        "Target": panel.targets,
        "Past covariate": panel.past,
        "Future covariate": panel.future,
        "Static covariate": panel.static,
    }
    found = []
    for role, group in roles.items():
        for at, column in enumerate(group.columns):
            values = group.values[:, at] if group is panel.static else group.values[..., at][inside]
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            holds = f"{words.value(low)} to {words.value(high)}"
            if column.labels is not None:
                holds = words.count(len(column.labels), "label")
            missing = float(np.isnan(values).mean())
            found.append({"name": column.name, "role": role, "holds": holds, "missing": missing})
    return found
