"""Charts of lines over time around a forecast's band."""

from collections.abc import Mapping, Sequence

import pandas as pd

from lagwise.core.metrics import band
from lagwise.report import annotations, marks, words
from lagwise.report.chart import Spec

FORECAST, BAND = "#1a8fdd", "#b5d6ea"
HEIGHT = 280


def fields(columns: Sequence[str]) -> dict[str, str]:
    """Each quantile column by its name in a chart, where a name cannot hold a dot."""
    return {f"q{number}": column for number, column in enumerate(columns)}


def ends(count: int) -> list[tuple[int, int]]:
    """Which of `count` quantiles are drawn: the outermost and, given enough, an inner pair."""
    inner = [(count // 4, count - 1 - count // 4)] if count >= 5 else []
    return [(0, count - 1), *inner] if count > 1 else []


def describe(levels: tuple[float, ...]) -> str:
    outer, *inner = (f"from q{levels[low]} to q{levels[high]}" for low, high in ends(len(levels)))
    text = (
        f"The band runs {outer} and should hold {words.percent(band(levels))} of the actual values"
    )
    return text + (f"; its darker part runs {inner[0]}." if inner else ".")


def spec(
    rows: pd.DataFrame,
    axes: tuple[Spec, str],
    lines: Mapping[str, tuple[str, str]],
    levels: tuple[float, ...],
    dots: bool = False,
    bars: bool = False,
) -> Spec:
    """A chart of `rows`, which have time, when, point and the `fields` of the quantiles.

    `axes` is the x axis and the y axis' title, and `lines` gives each drawn column its name and
    colour. `bars` draws the band as a bar for each time. A `run` column breaks the forecast's line
    where it changes, and the columns of `Annotations.chart_columns` are marked.
    """
    (x, unit), made = axes, "isValid(datum.point)"
    pairs = [(f"q{low}", f"q{high}") for low, high in ends(len(levels)) if f"q{low}" in rows]
    name = f"{words.percent(band(levels))} band" if pairs else ""
    kinds = set(rows["kind"].dropna().unique()) if "kind" in rows else set()
    palette = dict(lines.values()) | ({name: BAND} if pairs else {})
    palette |= {kind: colour for kind, colour in annotations.PALETTE.items() if kind in kinds}

    def drawn(field: str, key: str) -> Spec:
        y = marks.amount(field, unit, zero=False)
        broken = {"detail": {"field": "run"}} if "run" in rows and field != "actual" else {}
        return {"x": x, "y": y, "color": marks.keyed(key, palette), **broken}

    shape, style = ("rule", {"strokeWidth": 6}) if bars else ("area", {})
    layers = [layer for kind in sorted(kinds) for layer in _annotation(x, kind, palette)]
    for (low, high), opacity in zip(pairs, (0.6, 1), strict=False):
        edges = drawn(low, name) | {"y2": {"field": high}}
        layers.append(marks.layer(shape, edges, made, opacity=opacity, **style))
    for field, (key, _) in lines.items():
        only, width, size = (None, 1.25, 18) if field == "actual" else (made, 1.75, 32)
        layers.append(marks.layer("line", drawn(field, key), only, strokeWidth=width))
        layers += [marks.layer("circle", drawn(field, key), size=size, opacity=1)] * dots
    numbers = {field: key for field, (key, _) in lines.items()}
    numbers |= dict(zip(pairs[0], ("Band from", "Band to"), strict=True)) if pairs else {}
    tooltip = marks.tips(when="Time", mark="Marked") + marks.number_tips(**numbers)
    layers.append(marks.layer("rule", {"x": x, "tooltip": tooltip}, strokeWidth=8, opacity=0))
    return marks.plot(*layers, height=HEIGHT)


def _annotation(x: Spec, kind: str, palette: dict[str, str]) -> list[Spec]:
    place, only = {"x": x, "color": marks.keyed(kind, palette)}, f"datum.kind == '{kind}'"
    return [
        marks.layer("rule", place, only, strokeWidth=3, opacity=0.25),
        marks.layer("circle", place | {"y": {"value": 0}}, only, size=45, opacity=1),
    ]
