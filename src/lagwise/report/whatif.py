"""The page that sets a scenario's forecast beside the base forecast."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lagwise.core.words import DAY
from lagwise.report import bands, html, marks
from lagwise.report.chart import Chart, Control, Pane, Spec

MENU_SERIES = 30
PAGE_ROWS = 200_000  # over all targets; the series that change least are left out beyond it
FEW_STEPS = 3


def render_whatif(table: pd.DataFrame, notes: Sequence[str] = ()) -> str:
    """One HTML page for a scenario.

    Columns: id, target, timestamp, base, point (the scenario's forecast), change, and the
    scenario's quantiles (q0.1 ...).
    """
    ids = pd.Index(table["id"].unique())
    table = table.assign(series=ids.get_indexer(pd.Index(table["id"])))
    targets = dict(list(table.groupby("target", sort=False, observed=True)))
    return html.render(
        "whatif.html",
        notes=notes,
        series={"ids": ids.tolist()},
        panes={name: _pane(name, own, ids, len(targets)) for name, own in targets.items()},
    )


def _pane(target: str, table: pd.DataFrame, ids: pd.Index, targets: int) -> Pane:
    totals = table.groupby("series")[["base", "point", "change"]].sum()
    totals = totals.sort_values("change", key=abs, ascending=False, kind="stable")
    steps = int(table["series"].value_counts().max())
    drawn = totals.index[: max(1, PAGE_ROWS // (steps * targets))]
    menu = {int(series): ids[series] for series in drawn[:MENU_SERIES]}
    facts = {
        "total": _with_share(totals.sum().to_dict()),
        "by_series": [_with_share(totals.loc[s].to_dict()) | {"id": menu[s]} for s in menu],
        "series": len(totals),
        "drawn": len(drawn),
        "steps": steps,
    }
    charts = _charts(target, table[table["series"].isin(drawn)], steps)
    return Pane(charts, [Control("series", "Series", menu, len(ids) > 1)], facts)


def _with_share(sums: dict[str, Any]) -> dict[str, Any]:
    return sums | {"share": sums["change"] / sums["base"] if sums["base"] > 0 else None}


def _charts(target: str, table: pd.DataFrame, steps: int) -> dict[str, Chart]:
    columns = sorted(
        (name for name in table if re.fullmatch(r"q0\.\d+", name)), key=lambda name: float(name[1:])
    )
    levels, quantiles = tuple(float(name[1:]) for name in columns), bands.fields(columns)
    fields = {"base": "base", "point": "point", "change": "change", **quantiles}
    rows = pd.DataFrame({field: table[name].to_numpy(float) for field, name in fields.items()})
    x, when = _times(pd.Index(table["timestamp"]))
    rows = rows.assign(
        series=table["series"].to_numpy(), time=marks.ticks(table["timestamp"]), when=when
    )
    lines = {"base": ("Base", marks.MUTED), "point": ("Scenario", bands.FORECAST)}
    spec = bands.spec(rows, (x, target), lines, levels, steps <= 60, steps <= FEW_STEPS)
    headings = {"when": "Time", "base": "Base", "point": "Scenario", "change": "Change"}
    change = {
        "x": x,
        "y": marks.amount("change", f"Change in {target}"),
        "tooltip": marks.tips(when="Time") + marks.number_tips(change="Change"),
    }
    caption = bands.describe(levels) if len(levels) > 1 else ""
    return {
        "scenario": Chart("Base and scenario", caption, spec, rows, headings | quantiles),
        "change": Chart(
            "The change",
            "The scenario minus the base.",
            marks.stems(change),
            rows[["series", "time", "when", "change"]],
        ),
    }


def _times(times: pd.Index) -> tuple[Spec, pd.Index]:
    """The axis for some times, and each as text."""
    codes, distinct = pd.factorize(times)
    if not isinstance(distinct, pd.DatetimeIndex):
        return marks.whole("time", "Time"), distinct.astype(str)[codes]
    zone = str(distinct.tz) if distinct.tz else None
    step = distinct.sort_values().diff().min().total_seconds() if len(distinct) > 1 else DAY
    return marks.date_axis(zone, step), distinct.tz_localize(None).astype(str)[codes]
