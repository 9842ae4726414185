"""Where the holdout forecasts went wrong."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.correlation import autocorrelation
from lagwise.core.metrics import band
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Pane, Spec
from lagwise.report.cycles import Cycle, cycles
from lagwise.report.view import View, mean_by

TABLE_SERIES = 20
SCATTER_SERIES = 2000
CORRELATED_SERIES = 300
MAX_LAG = 200
TIME_BINS = 120


def build(view: View) -> Pane:
    if view.scored.empty:
        return Pane({}, facts={"view": view, "series": []})
    steps, positions = view.scored["step"].to_numpy(), view.scored["position"].to_numpy()
    ahead = marks.whole("key", f"{view.unit.capitalize()}s ahead", padding=8)
    charts = {
        "step": _error_chart(view, "By step", _compared(view, steps), ahead),
        "time": _over_time(view, positions),
    }
    for name, cycle in cycles(view).items():
        if name in ("hour", "weekday", "season") and len(np.unique(cycle.codes[positions])) > 1:
            charts[name] = _by_cycle(view, cycle, positions)
    if words.BENCHMARK in view.scored and _baseline(view) != words.BENCHMARK:
        rows = _compared(view, steps, words.BENCHMARK)
        charts["benchmark"] = _error_chart(view, "By step, beside your own forecast", rows, ahead)
    charts |= _autocorrelation(view)
    charts |= {"calibration": _calibration(view), "coverage": _coverage(view, steps, ahead)}
    facts: dict[str, object] = {"view": view, "series": []}
    if view.is_panel and len(view.series_errors):
        table = _series_table(view)
        charts["series"] = _by_series(view, table)
        facts |= {
            "series": table[table.index.isin(view.notable_series(TABLE_SERIES))].to_dict("records"),
            "scored": len(table),
            "wins": int((table["model"] < table["baseline"]).sum()),
            "losses": int((table["model"] > table["baseline"]).sum()),
            "quartiles": table["model"].quantile([0.25, 0.5, 0.75]).tolist(),
        }
    return Pane(charts, facts=facts)


def _baseline(view: View) -> str:
    return view.outcome.summary.skill.baseline


def _error_title(view: View) -> str:
    return "MASE" if view.error_metric == "mase" else f"MAE ({view.target})"


def _compared(view: View, groups: Ints, baseline: str | None = None) -> pd.DataFrame:
    """The errors of the winner and of a baseline in each group, on the rows that both have."""
    baseline = baseline or _baseline(view)
    pair = view.paired_misses(baseline)
    names = "Winner", words.baseline_title(baseline).capitalize()
    errors = {name: mean_by(groups, misses) for name, misses in zip(names, pair, strict=True)}
    return pd.concat(errors, names=["who", "key"]).rename("error").reset_index()


def _error_chart(view: View, title: str, rows: pd.DataFrame, x: Spec, caption: str = "") -> Chart:
    palette = dict(zip(rows["who"].unique(), (marks.BLUE, marks.GREY), strict=True))
    encoding = {
        "x": x,
        "y": marks.amount("error", _error_title(view)),
        "color": marks.colours("who", palette),
        "tooltip": marks.tips(who="Forecast") + marks.number_tips(error="Error"),
    }
    return Chart(title, caption, marks.dotted_line(encoding, len(rows) // 2), rows)


def _over_time(view: View, positions: Ints) -> Chart:
    first, span = positions.min(), int(np.ptp(positions)) + 1
    horizon = view.outcome.splits.horizon
    # Whole horizons, where there are enough, so that the rise within each forecast averages out.
    unit = horizon if span >= 4 * horizon else 1
    width = unit * -(-span // (unit * TIME_BINS))
    rows = _compared(view, first + (positions - first) // width * width)
    rows["time"] = marks.ticks(view.times[rows["key"].to_numpy()])
    caption = f"Each point covers {words.count(width, view.unit)}." if width > 1 else ""
    return _error_chart(view, "Over time", rows, marks.time_axis(view.clock), caption)


def _by_cycle(view: View, cycle: Cycle, positions: Ints) -> Chart:
    rows = _compared(view, cycle.codes[positions])
    rows["label"] = np.array(cycle.labels)[rows["key"]]
    x = marks.category("label", f"{cycle.title.capitalize()} of the predicted time")
    return _error_chart(view, f"By {cycle.title}", rows, x)


def _autocorrelation(view: View) -> dict[str, Chart]:
    sampled = view.scored["series"] % -(-len(view.ids) // CORRELATED_SERIES) == 0
    rows = view.scored.loc[sampled, ["series", "position", "point", "actual"]]
    if rows.empty:
        return {}
    series = pd.factorize(rows["series"])[0]
    place = (rows["position"] - rows.groupby("series")["position"].transform("min")).to_numpy()
    errors = np.full((series.max() + 1, place.max() + 1), np.nan)
    errors[series, place] = rows["point"] - rows["actual"]
    wanted = max(2 * view.outcome.panel.season, view.outcome.splits.horizon, 10)
    curves = autocorrelation(errors, min(wanted, MAX_LAG, errors.shape[1] // 2))
    values = pd.DataFrame(curves).mean().dropna().to_numpy()  # over the series that vary
    if len(values) < 2:
        return {}
    encoding = {
        "x": marks.whole("lag", f"Lag ({view.unit}s)", padding=8),
        "y": marks.amount("value", "Correlation", domain=[min(-0.5, values.min()), 1]),
        "tooltip": marks.tips(lag="Lag") + marks.number_tips(value="Correlation"),
    }
    caption = (
        "Errors within one forecast are usually alike. A peak at a longer lag, such as a season, "
        "is a pattern that the model missed."
    )
    table = pd.DataFrame({"lag": np.arange(len(values)) + 1, "value": values})
    return {
        "autocorrelation": Chart("Residual autocorrelation", caption, marks.stems(encoding), table)
    }


def _share_axis(field: str, title: str) -> Spec:
    return marks.amount(field, title, domain=[0, 1]) | {"axis": {"format": ".0%"}}


def _calibration(view: View) -> Chart:
    actual = view.scored["actual"].to_numpy()[:, None]
    quantiles, levels = (
        view.scored[view.quantile_columns].to_numpy(),
        view.outcome.settings.quantiles,
    )
    under, up_to = (actual < quantiles).mean(axis=0), (actual <= quantiles).mean(axis=0)
    # An actual equal to its quantile, as zeros often are, may count on either side.
    below = np.clip(levels, under, up_to)
    rows = pd.DataFrame({"level": levels, "below": below, "under": under, "up_to": up_to})
    encoding = {
        "x": _share_axis("level", "Quantile"),
        "y": _share_axis("below", "Actuals below it"),
    }
    ties = encoding | {"y": encoding["y"] | {"field": "under"}, "y2": {"field": "up_to"}}
    spec = marks.dotted_line(
        encoding | {"tooltip": marks.number_tips(level="Quantile", below="Share below")},
        len(rows),
        marks.diagonal(encoding, [0, 1]),
        marks.layer("rule", ties, color=marks.SKY, strokeWidth=4),
    )
    caption = "Honest quantiles lie on the dashed line."
    if (up_to - under).max() > 0.01:
        caption += " A bar spans the actuals that equal the quantile, which count on either side."
    return Chart("Calibration", caption, spec, rows)


def _coverage(view: View, steps: Ints, x: Spec) -> Chart:
    aim = band(view.outcome.settings.quantiles)
    rows = mean_by(steps, view.covered).rename_axis("key").rename("share").reset_index()
    encoding = {
        "x": x,
        "y": _share_axis("share", "Actuals inside the band"),
        "tooltip": marks.tips(key="Step") + marks.number_tips(share="Share inside"),
    }
    spec = marks.dotted_line(encoding, len(rows), marks.reference("y", aim, strokeDash=[4, 4]))
    caption = f"The dashed line is the {words.percent(aim)} that the band promises."
    return Chart("Coverage by step", caption, spec, rows)


def _series_table(view: View) -> pd.DataFrame:
    """By series index, worst first."""
    table = view.series_scores
    return table.assign(id=[view.ids[at] for at in table.index], size=view.sizes[table.index])


def _by_series(view: View, table: pd.DataFrame) -> Chart:
    rows = table.iloc[:: -(-len(table) // SCATTER_SERIES)][["id", "model", "baseline"]]
    both = rows[["model", "baseline"]].to_numpy()
    ends = [0.9 * float(np.nanmin(both)), 1.1 * float(np.nanmax(both)) or 1.0]
    scale = {"type": "sqrt", "domain": ends, "nice": False}
    baseline = words.baseline_title(_baseline(view))
    encoding = {
        "x": marks.amount("baseline", f"{_error_title(view)} of {baseline}", **scale),
        "y": marks.amount("model", f"{_error_title(view)} of the winner", **scale),
    }
    tooltip = marks.tips(id="Series") + marks.number_tips(model="Winner", baseline="Baseline")
    style = {"size": 14, "opacity": 0.35} if len(rows) > 200 else {"size": 45}
    dots = marks.layer("circle", encoding | {"tooltip": tooltip}, **style)
    caption = "Below the dashed line, the winner is better."
    if len(rows) < len(table):
        caption += f" {len(rows):,} of {len(table):,} series, taken evenly from worst to best."
    return Chart("By series", caption, marks.plot(marks.diagonal(encoding, ends), dots), rows)
