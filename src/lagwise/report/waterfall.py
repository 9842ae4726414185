"""One forecast as a walk from its starting point, through each driver or feature, to its value."""

import numpy as np
import pandas as pd

from lagwise.core.outcome import BASE, LEVEL, LEVEL_DRIVER
from lagwise.report import marks, words
from lagwise.report.chart import Spec

_PALETTE = {"Raises": marks.ORANGE, "Lowers": marks.BLUE, "Total": marks.INK}


def is_start(table: pd.DataFrame) -> pd.Series:
    """Which rows of an explanation are where a forecast starts, not something that moves it."""
    starts = [n for n in table["feature"].unique() if n == BASE or f", {LEVEL} (" in n]
    return table["feature"].isin(starts)


def shown_value(value: float, label: object) -> str:
    """A feature's value: its category's text, its number, or nothing if it has neither."""
    if isinstance(label, str) and label:
        return label
    return "" if pd.isna(value) else words.value(value)


def walks(table: pd.DataFrame, key: str, limit: int) -> pd.DataFrame:
    """The bars of each forecast in an explanation table, where `key` tells forecasts apart."""
    start = is_start(table).to_numpy()
    columns = [table[name].to_numpy() for name in ("feature", "value", "label", "contribution")]
    bars = [
        {key: choice, **bar}
        for choice, at in table.groupby(key).indices.items()
        for bar in _walk(start[at], *(column[at] for column in columns), limit=limit)
    ]
    return pd.DataFrame(bars)


def driver_walks(table: pd.DataFrame, key: str, limit: int) -> pd.DataFrame:
    """Like `walks`, from the level through each other driver."""
    sums = table.groupby([key, "driver"], observed=True)["contribution"].sum()
    by_choice: dict[int, dict[str, float]] = {}
    for (choice, driver), amount in sums.items():
        by_choice.setdefault(choice, {})[driver] = amount
    bars = []
    for choice, amounts in by_choice.items():
        level = amounts.pop(LEVEL_DRIVER, 0.0)
        moves = sorted(amounts.items(), key=lambda move: -abs(move[1]))
        if rest := [amount for _, amount in moves[limit:]]:
            moves = [*moves[:limit], (words.count(len(rest), "other driver"), sum(rest))]
        bars += [{key: choice, **bar} for bar in _bars("Level", level, moves)]
    return pd.DataFrame(bars)


def _walk(start: np.ndarray, *columns: np.ndarray, limit: int) -> list[dict[str, object]]:
    feature, value, label, contribution = columns
    order = [at for at in np.argsort(-np.abs(contribution), kind="stable") if not start[at]]
    moves = []
    for at in order[:limit]:
        shown = shown_value(value[at], label[at])
        moves.append((f"{feature[at]} = {shown}" if shown else feature[at], contribution[at]))
    if rest := order[limit:]:
        moves.append((words.count(len(rest), "other feature"), contribution[rest].sum()))
    name = _start_name([name for name in feature[start] if name != BASE])
    return _bars(name, float(contribution[start].sum()), moves)


def _bars(start: str, total: float, moves: list[tuple[str, float]]) -> list[dict[str, object]]:
    bars = [_total(start, total)]
    for name, move in moves:
        kind = "Raises" if move > 0 else "Lowers"
        text = words.signed(move)
        bars.append({"name": name, "begin": total, "end": total + move, "kind": kind, "text": text})
        total += move
    return [*bars, _total("Forecast", total)]


def _start_name(levels: list[str]) -> str:
    if len(levels) == 1:
        return f"Base plus {levels[0][levels[0].rindex(LEVEL) :]}"
    return f"Base plus the blend's {LEVEL}s" if levels else "Base, before any feature"


def _total(name: str, value: float) -> dict[str, object]:
    text = words.number(value, 4)
    return {"name": name, "begin": value, "end": value, "kind": "Total", "text": text}


def spec(target: str) -> Spec:
    x = marks.amount("begin", target, zero=False, padding=8) | {"axis": {"grid": True}}
    y = marks.named_rows("name", lift=14, margin=60)
    colour = marks.colours("kind", _PALETTE) | {"legend": None}
    bar = {"x": x, "x2": {"field": "end"}, "y": y, "color": colour}
    tooltip = {"tooltip": marks.tips(name="Term", text="Amount")}
    figure = {"x": {"value": "width"}, "y": y, "text": {"field": "text"}, "color": colour}
    end = {"x": x | {"field": "end"}, "y": y}
    return marks.plot(
        marks.layer("bar", bar | tooltip, height=10),
        marks.layer("tick", end, color=marks.INK, size=14, thickness=1.5, opacity=1),
        marks.layer(
            "circle", end | tooltip, "datum.kind == 'Total'", color=marks.INK, size=110, opacity=1
        ),
        marks.layer("text", figure, align="right", dy=-14, fontWeight=600),
        height={"step": 43},
    )
