"""Any series' forecast with its band and drivers, and its holdout against what happened."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.report import bands, marks, words
from lagwise.report.attention import needing_attention
from lagwise.report.chart import Chart, Control, Pane, Spec
from lagwise.report.effects import main_drivers
from lagwise.report.horizon import drivers_over_horizon
from lagwise.report.sections.provenance import argument
from lagwise.report.view import MAX_TARGETS, View

MAX_SERIES = 30  # in the menu; the others are found by typing
ATTENTION_ROWS = 20
HOLDOUT_POINTS = 720  # of one series: more would be narrower than the pixels
PAGE_BYTES = 8_000_000  # over all series and targets
LISTED_BYTES = 2_000_000  # more, for the series that the page lists
BRIEF_HOLDOUT = 100  # steps of a series that is not listed
FEW_STEPS = 3  # a horizon this short is drawn as points and bars
FEW_POINTS = 60  # which are marked with dots
_KEY_BYTES, _NUMBER_BYTES = 6, 4  # that a chart's row takes in the page


@dataclass(frozen=True)
class Detail:
    """How many steps of a series are on the page."""

    history: int
    forecast: int
    holdout: int


def build(view: View) -> Pane:
    shown = view.notable_series(MAX_SERIES)
    flagged = needing_attention(view) if view.is_panel else {}
    listed = dict(list(flagged.items())[:ATTENTION_ROWS])
    notable = list(shown | listed)
    full, brief = _details(view, len(notable))
    is_notable = np.isin(np.arange(len(view.ids)), notable)
    history, ahead, holdout = (
        np.where(is_notable, getattr(full, name), getattr(brief, name)) for name in vars(full)
    )
    charts = {"next": _next(view, history, ahead)} if len(view.future) else {}
    if len(view.explained_future):
        charts["horizon"] = drivers_over_horizon(view, notable)
    if len(view.holdout) and full.holdout:
        charts["holdout"] = _holdout(view, holdout)
    facts = {
        "view": view,
        "brief": brief if brief != full and not is_notable.all() else None,
        "drivers": main_drivers(view.effects),
        "attention": listed,
        "flagged": len(flagged),
        "explain": _explain_command(view),
        "first_id": argument("explain.id", view.ids[next(iter(shown))]),
    }
    return Pane(charts, [Control("series", "Series", shown, view.is_panel)], facts)


def _explain_command(view: View) -> str:
    several = len(view.outcome.panel.targets) > 1
    target = [argument("explain.target", view.target)] * several
    return " ".join(["lagwise command=explain run_dir=.", *target])


def _details(view: View, listed: int) -> tuple[Detail, Detail]:
    """For a series that the page lists, and for any other."""
    horizon = view.outcome.splits.horizon
    history = max(min(3 * horizon, 1000), min(2 * view.outcome.panel.season, 400), 24)
    holdout = np.bincount(view.holdout["series"].to_numpy(int)).max(initial=0)
    full = Detail(history, horizon, min(int(holdout), HOLDOUT_POINTS))
    brief = replace(full, holdout=min(full.holdout, BRIEF_HOLDOUT))
    targets = min(len(view.outcome.panel.targets), MAX_TARGETS)
    room = PAGE_BYTES // (len(view.ids) * targets)
    return _fit(view, full, room + LISTED_BYTES // (listed * targets)), _fit(view, brief, room)


def _fit(view: View, full: Detail, room: int) -> Detail:
    """As much as fits in `room` bytes: the forecast first, then history, then holdout."""
    levels = len(view.quantile_columns)
    numbers = 1, 1 + levels, 2 + 2 * len(bands.ends(levels))
    past, coming, tested = (_KEY_BYTES + _NUMBER_BYTES * count for count in numbers)
    if past * full.history + coming * full.forecast + tested * full.holdout <= room:
        return full
    forecast = int(np.clip(0.7 * room // coming, 1, full.forecast))
    room -= forecast * coming
    history = int(np.clip(0.6 * room // past, 1, full.history))
    return Detail(
        history, forecast, int(np.clip((room - history * past) // tested, 0, full.holdout))
    )


def _next(view: View, history: Ints, ahead: Ints) -> Chart:
    panel, future = view.outcome.panel, view.future
    lengths = np.minimum(history, panel.end - panel.start)
    series = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(series)) + (panel.end - lengths.cumsum())[series]
    past = pd.DataFrame(
        {"series": series, "position": position, "actual": view.values[series, position]}
    )
    future = future[future.groupby("series").cumcount() < ahead[future["series"]]]
    quantiles = bands.fields(view.quantile_columns)
    table = pd.concat([past, future[["series", "position", "point", *quantiles.values()]]])
    rows = _rows(view, table, quantiles)
    horizon = words.count(view.outcome.splits.horizon, view.unit)
    caption = bands.describe(view.outcome.settings.quantiles)
    if ahead.max() < view.outcome.splits.horizon:
        caption += f" The first {words.count(int(ahead.max()), view.unit)} are shown."
    headings = {"when": "Time", "point": "Forecast", **quantiles}
    return Chart(f"The next {horizon}", caption, _spec(view, rows), rows, headings)


def _holdout(view: View, lengths: Ints) -> Chart:
    table = view.latest_holdout(lengths)
    quantiles = list(bands.fields(view.quantile_columns).items())
    rows = _rows(
        view, table, dict(quantiles[at] for pair in bands.ends(len(quantiles)) for at in pair)
    )
    # A line is broken between forecasts, unless each is too short to be a line.
    if view.outcome.splits.horizon > FEW_STEPS:
        rows["run"] = pd.factorize(table["origin"])[0]
    caption = "Each forecast was made from the data before it, and played no part in the search."
    if np.bincount(view.holdout["series"]).max() > lengths.max():
        caption += f" The last {words.count(int(lengths.max()), view.unit)} are shown."
    return Chart("Holdout forecasts against actuals", caption, _spec(view, rows), rows)


def _rows(view: View, table: pd.DataFrame, quantiles: dict[str, str]) -> pd.DataFrame:
    series, positions = table["series"].to_numpy(), table["position"].to_numpy()
    fields = {"actual": "actual", "point": "point", **quantiles}
    numbers = {field: table[column].to_numpy(float) for field, column in fields.items()}
    marked = view.annotations.chart_columns(series, positions)
    return pd.DataFrame({"series": series} | numbers | view.time_columns(positions) | marked)


def _spec(view: View, rows: pd.DataFrame) -> Spec:
    sparse = np.bincount(rows["series"]).max(initial=0) <= FEW_POINTS
    short = view.outcome.splits.horizon <= FEW_STEPS
    return bands.spec(
        rows,
        (marks.time_axis(view.clock), view.target),
        {"actual": ("Actual", marks.INK), "point": ("Forecast", bands.FORECAST)},
        view.outcome.settings.quantiles,
        dots=bool(sparse or short),
        bars=bool(sparse and short),
    )
