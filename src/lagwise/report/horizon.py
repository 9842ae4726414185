"""The next forecast as its drivers, stacked on its level at each step."""

import numpy as np
import pandas as pd

from lagwise.core.outcome import LEVEL_DRIVER
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Spec, label
from lagwise.report.view import MAX_TARGETS, View

PAGE_ROWS = 50_000  # over all series and targets
_COLOURS = (marks.ORANGE, marks.BLUE, marks.GREEN, marks.AMBER, marks.PINK, marks.SKY, marks.GREY)


def drivers_over_horizon(view: View, notable: list[int]) -> Chart:
    """For each explained series. Where there are very many, only `notable` ones keep every step."""
    amounts, names = _amounts(view.explained_future)
    room = PAGE_ROWS // min(len(view.outcome.panel.targets), MAX_TARGETS)
    runs = max(1, room // amounts["series"].nunique())
    width = np.where(amounts["series"].isin(notable), 1, -(-view.outcome.splits.horizon // runs))
    run = (amounts["step"] - view.outcome.splits.gap - 1) // width
    groups = amounts.groupby([amounts["series"], run.rename("run")])
    rows = groups[[*names, "level"]].mean().astype(float)
    rows = rows.assign(point=rows.sum(axis=1), step=groups["step"].min(), last=groups["step"].max())
    rows["when"] = view.time_columns(groups["position"].min().to_numpy())["when"]
    caption = (
        "Drivers above the dashed level raise it, and those below lower it. Dots are the forecast."
    )
    if (width > 1).any():
        caption += f" Outside the menu, a bar is the mean of {words.count(width.max(), view.unit)}."
    table = {"when": "Time", "level": "Level", **names, "point": "Forecast"}
    rows = rows.reset_index().drop(columns="run")
    return Chart("Drivers over the horizon", caption, _spec(view, names), rows, table)


def _amounts(terms: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for each forecast with a column for each leading driver, and those columns' names."""
    keys = ["series", "step", "position"]
    sums = terms.groupby([*keys, "driver"], observed=True)["contribution"].sum()
    wide = sums.unstack(fill_value=0.0)
    level = wide.pop(LEVEL_DRIVER) if LEVEL_DRIVER in wide else 0.0
    # Every forecast has one vote, so that the largest series do not choose for all.
    order = wide.abs().div(wide.abs().sum(axis=1), axis=0).sum().sort_values(ascending=False).index
    kept = len(order) if len(order) <= len(_COLOURS) else len(_COLOURS) - 1
    parts = {name: wide[name] for name in order[:kept]}
    if kept < len(order):
        parts[words.count(len(order) - kept, "other driver")] = wide[order[kept:]].sum(axis=1)
    names = {f"d{number}": name for number, name in enumerate(parts)}
    columns = {field: parts[name] for field, name in names.items()}
    return pd.DataFrame(columns | {"level": level}, index=wide.index).reset_index(), names


def _spec(view: View, names: dict[str, str]) -> Spec:
    x = marks.whole("middle", f"{view.unit.capitalize()}s ahead", padding=8)
    y = marks.amount("level", view.target, zero=False)
    place = {"x": x, "y": y}
    tooltip = marks.tips(when="Time") + marks.number_tips(level="Level", point="Forecast")
    spec = marks.plot(
        *([_stack(place, names)] if names else []),
        marks.layer("line", place, color=marks.INK, strokeDash=[4, 3], strokeWidth=1),
        marks.layer(
            "circle",
            {"x": x, "y": y | {"field": "point"}, "tooltip": tooltip},
            color=marks.INK,
            size=30,
            opacity=1,
        ),
        height=260,
    )
    return spec | {"transform": [{"calculate": "(datum.step + datum.last) / 2", "as": "middle"}]}


def _stack(place: Spec, names: dict[str, str]) -> Spec:
    palette = dict(zip(map(label, names.values()), _COLOURS, strict=False))
    encoding = {
        "x": place["x"] | {"field": "left"},
        "x2": {"field": "right"},
        "y": place["y"] | {"field": "bottom"},
        "y2": {"field": "top"},
        "color": marks.colours("driver", palette, columns=marks.LEGEND_COLUMNS, labelLimit=115),
        "tooltip": marks.tips(when="Time", driver="Driver") + marks.number_tips(value="Effect"),
    }
    known = [{"key": field, "driver": label(name)} for field, name in names.items()]
    edges = {
        "bottom": "datum.level + datum.from",
        "top": "datum.level + datum.to",
        "left": "datum.step - 0.42",
        "right": "datum.last + 0.42",
    }
    steps = [
        {"fold": list(names)},
        {"lookup": "key", "from": {"data": {"values": known}, "key": "key", "fields": ["driver"]}},
        {"stack": "value", "groupby": ["step"], "sort": [{"field": "key"}], "as": ["from", "to"]},
        *({"calculate": formula, "as": name} for name, formula in edges.items()),
    ]
    return marks.layer("rect", encoding) | {"transform": steps}
