"""The page that keeps score of a run in daily use."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.live import Monitor
from lagwise.core.metrics import band
from lagwise.report import bands, html, marks, words
from lagwise.report.chart import Chart, Control, Pane, Spec

MOST_LINES = 20  # series and targets that are drawn
MOST_ORIGINS = 30  # of one series
MOST_DATES = 1000
MOST_LISTED = 30
_LINE = ["id", "target"]
_BASELINE_COLOURS = [marks.GREY, marks.PINK]  # so many are drawn
_PROMISE = "Holdout"
_BAR_PIXELS = 42


def render_monitor(monitor: Monitor) -> str:
    outcome, recent = monitor.outcome, monitor.recent
    scored = recent[recent["actual"].notna()]
    return html.render(
        "monitor.html",
        monitor=monitor,
        outcome=outcome,
        clock=outcome.panel.clock,
        origin=recent["origin"].max(),
        error=_error_title(monitor),
        baselines=_baselines(monitor),
        intended=None if outcome.panel.classes else band(outcome.settings.quantiles),
        issued=None if outcome.panel.classes else _issued(monitor),
        labels=_freshest(scored).tail(MOST_LISTED)[::-1].to_dict("records"),
        scores=Pane(_over_time(monitor)),
        worse=monitor.worse.head(MOST_LISTED).to_dict("records"),
        changes=_changes(monitor),
    )


def _error_title(monitor: Monitor) -> str:
    return "Share of wrong labels" if monitor.outcome.panel.classes else "MASE"


def _baselines(monitor: Monitor) -> list[str]:
    """The user's own forecast first, and then the best in the holdout."""
    names = (name for name in monitor.outcome.summary.baselines if name in monitor.promised)
    return sorted(names, key=lambda name: (name != words.BENCHMARK, monitor.promised[name]))


def _menu(lines: pd.DataFrame, monitor: Monitor) -> Control:
    panel = monitor.outcome.panel
    keys = ["id"] * (len(panel.ids) > 1) + ["target"] * (len(panel.targets) > 1) or ["target"]
    return Control("series", "Series", dict(enumerate(map(" · ".join, lines[keys].to_numpy()))))


def _numbered(lines: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """The table's rows of these lines, each with its line's number as `series`."""
    return lines.assign(series=np.arange(len(lines))).merge(table, on=_LINE)


def _freshest(rows: pd.DataFrame) -> pd.DataFrame:
    """For each time, the last forecast issued. The log is in the order of issue."""
    return rows.drop_duplicates([*_LINE, "timestamp"], keep="last").sort_values("timestamp")


def _runs(table: pd.DataFrame, monitor: Monitor) -> Ints:
    """A number for each row, which changes wherever the table skips a time."""
    positions = _grid(monitor).get_indexer(table["timestamp"])
    return np.cumsum(np.diff(positions, prepend=positions[:1]) != 1)


def _grid(monitor: Monitor) -> pd.Index:
    panel, splits = monitor.outcome.panel, monitor.outcome.splits
    return panel.clock.times(np.arange(panel.end.max() + splits.gap + splits.horizon))


def _with_skipped(table: pd.DataFrame, monitor: Monitor) -> pd.DataFrame:
    """Each line's freshest forecasts, and the actuals of the times between that had none."""
    panel, grid, parts = monitor.outcome.panel, _grid(monitor), []
    for (series, name, target), rows in _freshest(table).groupby(["series", *_LINE]):
        made, index = grid.get_indexer(rows["timestamp"]), panel.ids.index(name)
        skipped = np.setdiff1d(np.arange(made[0], min(made[-1], panel.end.max())), made)
        actual = panel.targets.values[index, skipped, panel.targets.names.index(target)]
        actual = np.where(panel.excluded[index, skipped], np.nan, actual)
        parts.append(rows.assign(run=_runs(rows, monitor)))
        parts.append(pd.DataFrame({"series": series, "timestamp": grid[skipped], "actual": actual}))
    return pd.concat(parts or [table]).sort_values(["timestamp", "series"])


def _timed(table: pd.DataFrame, monitor: Monitor, fields: dict[str, str]) -> pd.DataFrame:
    codes, times = pd.factorize(table["timestamp"])
    when = np.array([words.moment(time, monitor.outcome.panel.clock) for time in times], object)
    numbers = {field: table[column].to_numpy(float) for field, column in fields.items()}
    keys = {name: table[name].to_numpy() for name in ("series", "run") if name in table}
    return pd.DataFrame(
        keys | {"time": marks.ticks(table["timestamp"]), "when": when[codes]} | numbers
    )


def _needs_dots(rows: pd.DataFrame, lines: int) -> bool:
    """Where rows are few, or one stands alone and so makes no line."""
    runs = rows.groupby([key for key in ("series", "run") if key in rows]).size()
    return len(rows) <= 60 * lines or bool((runs == 1).any())


def _issued(monitor: Monitor) -> Pane:
    """Of the series that got worse, and then of the largest."""
    sizes = monitor.recent.groupby(_LINE)["point"].mean().abs().nlargest(MOST_LINES).reset_index()
    lines = pd.concat([monitor.worse[_LINE].head(MOST_LINES // 2), sizes[_LINE]]).drop_duplicates()
    lines = lines.head(MOST_LINES)
    table, levels = _numbered(lines, monitor.recent), monitor.outcome.settings.quantiles
    quantiles = bands.fields([f"q{level}" for level in levels])
    freshest = _with_skipped(table, monitor)
    rows = _timed(freshest, monitor, {"actual": "actual", "point": "point", **quantiles})
    targets = monitor.outcome.panel.targets.names
    axes = (
        marks.time_axis(monitor.outcome.panel.clock),
        targets[0] if len(targets) == 1 else "Value",
    )
    names = {"actual": ("Actual", marks.INK), "point": ("Forecast", bands.FORECAST)}
    latest = Chart(
        "Forecasts against actuals",
        f"For each time, the last forecast that was issued for it. {bands.describe(levels)}",
        bands.spec(rows, axes, names, levels, dots=_needs_dots(rows, len(lines))),
        rows,
        {"when": "Time", "actual": "Actual", "point": "Forecast", **quantiles},
    )
    charts = {"latest": latest}
    if monitor.outcome.splits.horizon > 1:
        charts["every"] = _every_forecast(table, freshest, monitor, axes)
    return Pane(charts, [_menu(lines, monitor)])


def _every_forecast(
    table: pd.DataFrame, freshest: pd.DataFrame, monitor: Monitor, axes: tuple[Spec, str]
) -> Chart:
    actuals = _timed(freshest, monitor, {"actual": "actual"}).assign(run=-1)
    table = table.drop_duplicates([*_LINE, "origin", "timestamp"], keep="last")
    table = table.assign(run=pd.factorize(table["origin"], sort=True)[0])
    newest = table["run"].max()
    forecasts = _timed(table[table["run"] > newest - MOST_ORIGINS], monitor, {"point": "point"})
    palette = {"Actual": marks.INK, "Latest forecast": bands.FORECAST, "Earlier": marks.GREY}

    def line(field: str, key: str, only: str, width: float) -> Spec:
        y, colour = marks.amount(field, axes[1], zero=False), marks.keyed(key, palette)
        encoding = {"x": axes[0], "y": y, "color": colour, "detail": {"field": "run"}}
        return marks.layer("line", encoding, only, strokeWidth=width)

    spec = marks.plot(
        line("point", "Earlier", f"datum.run >= 0 && datum.run < {newest}", 0.75),
        line("actual", "Actual", "datum.run < 0", 1.5),
        line("point", "Latest forecast", f"datum.run == {newest}", 2),
    )
    caption = "A line for each recent forecast. Lines that lie apart mean that it keeps changing."
    return Chart("Forecast by forecast", caption, spec, pd.concat([actuals, forecasts]))


def _over_time(monitor: Monitor) -> dict[str, Chart]:
    if not len(monitor.over_time):
        return {}
    named = [(name, words.baseline_title(name).capitalize()) for name in _baselines(monitor)]
    lines = {name: (title, c) for (name, title), c in zip(named, _BASELINE_COLOURS, strict=False)}
    about = "The mean over all series, and all forecasts for each time."
    charts = {"error": _score(monitor, "error", _error_title(monitor), about, lines)}
    if not monitor.outcome.panel.classes:
        about = "Forecast minus actual, on MASE's scale. Above zero, the forecasts were too high."
        charts["bias"] = _score(monitor, "bias", "Bias", about, {})
        intended = words.percent(band(monitor.outcome.settings.quantiles))
        about = f"The share of actuals inside the band, which should be {intended}."
        charts["coverage"] = _score(monitor, "coverage", "Coverage", about, {})
    return charts


def _score(
    monitor: Monitor, field: str, title: str, caption: str, others: dict[str, tuple[str, str]]
) -> Chart:
    lines = others | {field: ("Live", marks.BLUE)}
    table = monitor.over_time.tail(MOST_DATES)
    rows = _timed(table.assign(run=_runs(table, monitor)), monitor, {name: name for name in lines})
    palette = dict(reversed(lines.values())) | {_PROMISE: marks.ORANGE}
    x, layers = marks.time_axis(monitor.outcome.panel.clock), []
    for name, (key, _) in lines.items():
        encoding = {"x": x, "y": marks.amount(name, title), "color": marks.keyed(key, palette)}
        broken = encoding | {"detail": {"field": "run"}}
        layers.append(marks.layer("line", broken, strokeWidth=1.75 if name == field else 1))
        layers += [marks.layer("circle", encoding, size=20, opacity=1)] * _needs_dots(rows, 1)
    if np.isfinite(promised := monitor.promised[field]):
        rule = marks.reference("y", promised, strokeDash=[5, 4])
        layers.append(
            rule | {"encoding": rule["encoding"] | {"color": marks.keyed(_PROMISE, palette)}}
        )
    headings = {name: key for name, (key, _) in lines.items()}
    tooltip = marks.tips(when="Time") + marks.number_tips(**headings)
    layers.append(marks.layer("rule", {"x": x, "tooltip": tooltip}, strokeWidth=8, opacity=0))
    return Chart(
        f"{title} over time", caption, marks.plot(*layers), rows, {"when": "Time"} | headings
    )


def _changes(monitor: Monitor) -> Pane | None:
    moved = monitor.changes[
        monitor.changes["change"].abs() > 1e-9 * monitor.changes["change"].abs().max()
    ]
    if not len(moved):
        return None
    lines = moved[_LINE].drop_duplicates()
    rows = _numbered(lines, moved).sort_values("change", key=abs, ascending=False)
    rows = rows[["series", "driver", "change"]].astype({"change": float})
    colour = {"condition": {"test": "datum.change > 0", "value": marks.ORANGE}, "value": marks.BLUE}
    encoding = {
        "y": marks.named_rows("driver"),
        "x": marks.amount("change", "Change in the mean forecast"),
        "color": colour,
        "tooltip": marks.tips(driver="Driver") + marks.number_tips(change="Change"),
    }
    height = _BAR_PIXELS * int(rows["series"].value_counts().max())
    spec = marks.plot(marks.layer("bar", encoding, size=12), marks.zero_line("x"), height=height)
    caption = (
        "Each driver's contribution now, less that in the previous forecast, over the first dates "
        "that both cover. They add up to the change, for the series that changed most."
    )
    chart = Chart(
        "The change by driver", caption, spec, rows, {"driver": "Driver", "change": "Change"}
    )
    return Pane({"changes": chart}, [_menu(lines, monitor)])
