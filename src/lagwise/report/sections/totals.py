"""The totals with their bands, each level's holdout score, and the way down to a series."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.spans import Spans
from lagwise.report import bands, marks, words
from lagwise.report.chart import Chart, Control, Pane
from lagwise.report.tree import Tree
from lagwise.report.view import View

MOST_CHARTED, MOST_POINTS = 150, 20_000
FEW_SPANS, PAST_SPANS = 3, 12
_SCORES = ["rmsse", "summed_rmsse", "seasonal_naive_rmsse", "wape", "bias", "coverage"]


def build(view: View) -> Pane:
    outcome = view.outcome
    hierarchy = Hierarchy.with_series(outcome.panel, outcome.settings.totals.by)
    totals, scores = (
        table[table["target"] == view.target] for table in (outcome.totals, outcome.levels)
    )
    sizes = hierarchy.matrix @ view.sizes
    charted = _charted(hierarchy, sizes, totals)
    by_level = scores.groupby("level", sort=False)
    facts = {
        "view": view,
        "weight": float(scores["weight"].iloc[0]),
        "levels": by_level[_SCORES].mean().assign(count=by_level.size()).to_dict("index"),
        "tree": Tree(hierarchy, sizes).branches() if outcome.settings.totals.by else [],
        "nodes": _node_facts(view, hierarchy, scores),
        "charted": charted,
    }
    charts = {"totals": _chart(view, hierarchy, totals, charted)} if charted else {}
    return Pane(charts, [Control("series", "Total", charted)], facts)


def _charted(hierarchy: Hierarchy, sizes: Floats, totals: pd.DataFrame) -> dict[int, str]:
    """The nodes that have totals: the coarsest levels first, and in each the largest."""
    nodes = pd.DataFrame({"id": hierarchy.ids, "level": hierarchy.levels, "size": -sizes})
    nodes["peers"] = nodes.groupby("level")["id"].transform("size")
    nodes = nodes.drop_duplicates("id").sort_values(["peers", "level", "size"])
    nodes = nodes[nodes["id"].isin(totals["id"])]
    room = MOST_POINTS * len(nodes) // max(3 * len(totals), 1)
    return dict(nodes["id"].head(int(np.clip(room, 1, MOST_CHARTED))).items())


def _node_facts(view: View, hierarchy: Hierarchy, scores: pd.DataFrame) -> dict[str, Any]:
    """A node's forecast is the sum over the horizon, and is missing if a member's is."""
    future, ends = view.future, view.outcome.panel.end
    coming = future[future["position"] >= ends.max()].groupby("series")["mean"].sum()
    has_none = ~np.isin(np.arange(len(ends)), future["series"])
    sums = np.where(has_none, np.nan, coming.reindex(range(len(ends)), fill_value=0))
    return {"forecast": hierarchy.matrix @ sums} | {n: scores[n].to_numpy() for n in scores}


def _chart(view: View, hierarchy: Hierarchy, totals: pd.DataFrame, nodes: dict[int, str]) -> Chart:
    quantiles, levels = bands.fields(view.quantile_columns), view.outcome.settings.quantiles
    totals = totals[totals["id"].isin(nodes.values())]
    coming = pd.DataFrame(
        {
            "series": totals["id"].map({name: node for node, name in nodes.items()}),
            "first": view.times.get_indexer(totals["start"]),
            "last": view.times.get_indexer(totals["end"]),
            "point": totals["mean"],
            **{field: totals[column] for field, column in quantiles.items()},
        }
    )
    count = int(coming.groupby("series").size().max())
    stop = min(coming.groupby("series")["first"].min().max(), view.outcome.panel.end.max())
    past = _past(view, hierarchy, list(nodes), int(stop), count)
    table = pd.concat([past, coming], ignore_index=True)
    rows = table.drop(columns=["first", "last"]).assign(**_times(view, table))
    lines = {"actual": ("Actual", marks.INK), "point": ("Mean", bands.FORECAST)}
    is_short = count <= FEW_SPANS
    axes = marks.time_axis(view.clock), view.target
    spec = bands.spec(rows, axes, lines, levels, dots=count <= PAST_SPANS, bars=is_short)
    caption = bands.describe(levels)
    if not totals["complete"].all():
        caption += " Some totals cover only part of their period, or lack a value."
    headings = {"when": "Time", "point": "Mean", **quantiles}
    return Chart(_title(view), caption, spec, rows, headings)


def _past(
    view: View, hierarchy: Hierarchy, nodes: list[int], stop: int, coming: int
) -> pd.DataFrame:
    """The actual totals of the whole spans before the position `stop`."""
    over = _over(view)
    length = stop - stop % over if isinstance(over, int) else stop
    if not length:
        return pd.DataFrame({"actual": []})
    spans = Spans.of(over, view.clock, stop - length, Task(length, 0, (), "", 0))
    kept = np.flatnonzero(spans.is_whole)[-max(PAST_SPANS, 2 * coming) :]
    matrix = hierarchy.matrix[nodes]
    values, seen = (
        np.add.reduceat(matrix @ one[:, :stop], spans.start, axis=1)[:, kept]
        for one in (np.nan_to_num(view.values), np.isfinite(view.values) * 1.0)
    )
    first, last = (np.tile(one[kept], len(nodes)) for one in (spans.start, spans.stop - 1))
    actual = np.where(seen > 0, values, np.nan).ravel()
    return pd.DataFrame(
        {"series": np.repeat(nodes, len(kept)), "first": first, "last": last, "actual": actual}
    )


def _times(view: View, table: pd.DataFrame) -> dict[str, Any]:
    first, last = (view.time_columns(table[end].to_numpy(int)) for end in ("first", "last"))
    pairs = zip(first["when"], last["when"], strict=True)
    return {"time": first["time"], "when": [a if a == b else f"{a} to {b}" for a, b in pairs]}


def _over(view: View) -> int | str:
    """A number of steps, or a calendar period."""
    over = view.outcome.settings.totals.over or 1
    return view.outcome.splits.horizon if over == "horizon" else over


def _title(view: View) -> str:
    over = _over(view)
    if isinstance(over, str) or over == 1:
        return f"The total for each {view.unit if over == 1 else over}"
    return f"The total over {words.count(int(over), view.unit)}"
