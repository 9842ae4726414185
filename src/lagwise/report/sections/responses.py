"""How the forecast answers to each covariate, in the units of the user's file."""

import pandas as pd

from lagwise.report import marks, words
from lagwise.report.chart import Chart, Pane, Spec
from lagwise.report.view import View

MAX_COLUMNS = 12
MAX_LABELS = 12
HEIGHT, DATA_HEIGHT = 220, 28  # the second is the pixels of the strip that shows where data lies
_DELAY_COLOURS = (marks.BLUE, marks.ORANGE, marks.GREEN, marks.PINK)
_COLUMNS = ["target", "column", "value", "label", "effect", "low", "high", "share", "delay"]
_NUMBERS = ["value", "effect", "low", "high", "share"]


def build(view: View) -> Pane:
    table = view.outcome.responses.reindex(columns=_COLUMNS).fillna({"delay": 0})
    table = table[
        table["target"]
        == view.outcome.panel.targets.names[0 if view.outcome.panel.classes else view.index]
    ]
    table = table.astype(dict.fromkeys(_NUMBERS, float) | {"delay": int})
    sizes = table["effect"].abs().groupby(table["column"], observed=True).max()
    charts = {
        f"response{rank}": _chart(view, name, table[table["column"] == name])
        for rank, name in enumerate(sizes.nlargest(MAX_COLUMNS).index, start=1)
    }
    return Pane(charts, facts={"columns": len(sizes)})


def _chart(view: View, name: str, table: pd.DataFrame) -> Chart:
    sizes = table[table["delay"] > 0].groupby("delay")["effect"].agg(lambda own: own.abs().max())
    delays = [0, *sorted(sizes.nlargest(len(_DELAY_COLOURS) - 1).index)]
    whens = {d: f"If brief, {words.count(d, view.unit)} later" for d in delays}
    whens[0] = "Held at the value"
    rows = table[table["delay"].isin(delays)].sort_values(["delay", "value"], kind="stable")
    rows = rows[[*_NUMBERS, "label", "delay"]].assign(when=rows["delay"].map(whens))
    colour = marks.colours("when", dict(zip(whens.values(), _DELAY_COLOURS, strict=False)))
    colour["legend"] = colour["legend"] | {"columns": 1} if len(delays) > 1 else None
    unit, is_labelled = f"Effect on {view.target}", rows["label"].notna().any()
    if is_labelled:
        common = rows[rows["delay"] == 0].sort_values("share", ascending=False, kind="stable")
        rows = rows[rows["label"].isin(common["label"][:MAX_LABELS])]
        shares = rows["label"].map(common.set_index("label")["share"]).astype(float)
        rows = rows.assign(name=[_named(*pair) for pair in zip(rows["label"], shares, strict=True)])
    headings = {"label" if is_labelled else "value": name}
    headings |= {"when": "When"} if len(delays) > 1 else {}
    headings |= {"low": "Low", "high": "High", "effect": "Effect"}
    caption = f"Against its {'commonest label' if is_labelled else 'typical value'}."
    spec = _bars(unit, colour, len(delays)) if is_labelled else _curve(name, unit, colour, rows)
    return Chart(name, caption, spec, rows, headings)


def _named(label: str, share: float) -> str:
    return label if pd.isna(share) else f"{label} ({words.percent(share)} of the data)"


def _tooltip(first: list[Spec]) -> Spec:
    numbers = marks.number_tips(effect="Effect", low="Spread from", high="Spread to")
    return {"tooltip": first + marks.tips(when="When") + numbers}


def _curve(name: str, unit: str, colour: Spec, rows: pd.DataFrame) -> Spec:
    x, now = marks.amount("value", name, zero=False, nice=False, padding=8), "datum.delay == 0"
    y = marks.amount("effect", unit, range=[HEIGHT - DATA_HEIGHT - 6, 0])
    line = {"x": x, "y": y, "color": colour}
    spread = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}}
    tallest = rows["share"].max()
    top = f"{HEIGHT} - {DATA_HEIGHT} * datum.share / {tallest if tallest > 0 else 1}"
    data = {"x": x, "y": {"value": {"expr": top}}, "y2": {"value": HEIGHT}}
    return marks.plot(
        marks.layer("rule", data, f"{now} && datum.share > 0", color=marks.GREY, strokeWidth=5),
        marks.layer("area", spread, now, opacity=0.15),
        marks.zero_line("y"),
        marks.layer("line", line),
        marks.layer(
            "circle", line | _tooltip(marks.number_tips(value="Value")), size=24, opacity=1
        ),
        height=HEIGHT,
    )


def _bars(unit: str, colour: Spec, delays: int) -> Spec:
    x = marks.amount("effect", unit, padding=8) | {"axis": {"grid": True}}
    place = {"x": x, "y": marks.named_rows("name", lift=8 + 6 * delays)}
    if delays > 1:
        place["yOffset"] = {"field": "delay", "type": "ordinal"}
        place["y"]["scale"] = {"paddingInner": 0.55, "paddingOuter": 0.5}
    spread = place | {"x": x | {"field": "low"}, "x2": {"field": "high"}}
    bar = place | {"color": colour, "x2": {"datum": 0}} | _tooltip(marks.tips(label="Label"))
    return marks.plot(
        marks.zero_line("x"),
        marks.layer("bar", bar, height=10),
        marks.layer("rule", spread, color=marks.INK, strokeWidth=1.25),
        height={"step": 30 + 16 * delays, "for": "position"},
    )
