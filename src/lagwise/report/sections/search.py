"""The search: who won, by how much, which settings mattered, and on which folds."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.outcome import Outcome
from lagwise.report import marks, words
from lagwise.report.chart import Chart, Pane, Spec
from lagwise.report.view import View

TABLE_TRIALS = 200
CHART_TRIALS = 500
EDGE = 0.05  # of a range's length
TREND = 1.645  # standard errors, which chance passes one time in twenty
_PALETTE = {"Winner": marks.ORANGE, "Finished": marks.BLUE, "Eliminated": marks.GREY}


def build(view: View) -> Pane:
    outcome = view.outcome
    trials, space = outcome.trials, outcome.summary.space
    keys = [key for key in space if key in trials]
    scored = _scored(outcome)
    charts = {"folds": _folds(view)}
    if (scored["standing"] == "Eliminated").any():
        charts["race"] = _race(outcome, scored)
    for number, key in enumerate(_varied(scored, keys), start=1):
        charts[f"key{number}"] = _against(outcome, scored, key)
    facts = {
        "keys": _varied(trials, keys) if len(trials) > 1 else keys,
        "leaders": _leaders(trials.head(TABLE_TRIALS)),
        "statuses": trials["status"].value_counts(sort=False).to_dict(),
        "failures": _failures(trials),
        "hints": edge_hints(outcome),
    }
    return Pane(charts, facts=facts)


def edge_hints(outcome: Outcome) -> list[str]:
    """A sentence for each range with the whole winner at one end, and better trials toward it."""
    trials = outcome.trials[outcome.trials["score"].notna()]
    won = trials["trial"].isin(outcome.summary.winner.weights)
    hints = []
    for key, spec in outcome.summary.space.items():
        if "choices" in spec or key not in trials:
            continue
        values = pd.to_numeric(trials[key], errors="coerce").astype(float)
        ends = {_edge(value, spec) for value in values[won]}
        if len(ends) == 1 and (end := ends.pop()) and _improves_toward(end, values.dropna()):
            low, high = map(words.setting, (spec["low"], spec["high"]))
            found = words.listing([words.setting(value) for value in values[won].unique()])
            hints.append(
                f"{key} is {found}, at the {end} of its range ({low} to {high}), and trials did "
                "better toward that end. A wider range may find a better model."
            )
    return hints


def _improves_toward(end: str, values: pd.Series) -> bool:
    """A one-sided rank test on `values`, best trial first. Scores of two rounds do not compare."""
    if values.nunique() < 2:
        return False
    rising = np.corrcoef(values.rank(), np.arange(len(values)))[0, 1]
    return bool((rising if end == "bottom" else -rising) * math.sqrt(len(values) - 1) > TREND)


def _edge(value: float, spec: Mapping[str, Any]) -> str | None:
    low, high = spec["low"], spec["high"]
    if low == high:
        return None
    measure = math.log if spec.get("log") else float
    share = (measure(value) - measure(low)) / (measure(high) - measure(low))
    # Zero, and one as the top of a fraction, are limits that no range can pass.
    if share <= EDGE and low != 0:
        return "bottom"
    return "top" if share >= 1 - EDGE and high != 1 else None


def _varied(trials: pd.DataFrame, keys: list[str]) -> list[str]:
    return [key for key in keys if trials[key].dropna().map(words.setting).nunique() > 1]


def _scored(outcome: Outcome) -> pd.DataFrame:
    trials = outcome.trials
    rows = trials[trials["score"].notna() & trials["status"].isin(["finished", "eliminated"])]
    won = rows["trial"].isin(outcome.summary.winner.weights)
    rows = rows.assign(standing=rows["status"].str.capitalize().mask(won, "Winner"))
    return rows.head(CHART_TRIALS).iloc[::-1]  # the best are drawn last, on top


def _leaders(trials: pd.DataFrame) -> list[dict[str, Any]]:
    """Table rows, with `dots`: each fold's score as a place from 0 to 100 on one scale."""
    folds = trials.filter(regex=r"^fold_\d+$").astype(float)
    finished = folds[trials["status"] == "finished"]
    low, high = finished.min().min(), finished.max().max()
    places = (100 * (folds - low) / ((high - low) or 1)).clip(0, 100).to_numpy()
    pairs = zip(trials.to_dict("records"), places, strict=True)
    return [row | {"dots": dots[np.isfinite(dots)][:20].round().tolist()} for row, dots in pairs]


def _failures(trials: pd.DataFrame) -> list[dict[str, Any]]:
    groups = trials[trials["error"].fillna("") != ""].groupby(["status", "error"])["trial"]
    found = [{"status": s, "error": e, "trials": ids.tolist()} for (s, e), ids in groups]
    return sorted(found, key=lambda group: -len(group["trials"]))


def _dots(outcome: Outcome, rows: pd.DataFrame, channel: str, other: Spec) -> Spec:
    """A dot for each trial, with its score on the axis `channel`."""
    scores, title = rows["score"], words.metric_title(outcome.summary.metric)
    wide = scores.min() > 0 and scores.max() > 10 * scores.min()
    scale = {"type": "log"} if wide else {"zero": False}
    encoding = other | {
        channel: marks.amount("score", f"Backtest {title}", padding=10, **scale),
        "tooltip": marks.tips(trial="Trial", shown="At") + marks.number_tips(score="Score"),
    }
    return marks.symbols(encoding, "standing", _PALETTE, legend=channel == "x")


def _against(outcome: Outcome, scored: pd.DataFrame, key: str) -> Chart:
    spec, own = outcome.summary.space[key], scored[scored[key].notna()]
    rows = own[["trial", "score", "standing"]].assign(shown=own[key].map(words.setting))
    if "choices" in spec:
        x = marks.category("shown", None, labelLimit=80) | {"sort": {"field": "value", "op": "min"}}
        rows["value"] = pd.to_numeric(rows["shown"], errors="coerce").fillna(0)
    else:
        kind, ends = "log" if spec.get("log") else "linear", [spec["low"], spec["high"]]
        x = marks.amount("value", None, type=kind, domain=ends, nice=False, padding=10)
        x["axis"] = {"ticks": False, "labelPadding": 6}
        rows["value"] = pd.to_numeric(own[key], errors="coerce").astype(float)
    dots = _dots(outcome, rows, "y", {"x": x})
    return Chart(key, "", marks.plot(dots, height=150), rows)


def _race(outcome: Outcome, scored: pd.DataFrame) -> Chart:
    rows = scored.sort_values("round", kind="stable")
    fates = rows["status"].map({"finished": "finished", "eliminated": "dropped"})
    sizes = rows.groupby(["round", "status"])["trial"].transform("size")
    shown = [
        f"Round {row.round:.0f}: {size} {fate} after {words.count(int(row.folds), 'fold')} "
        f"at {words.percent(row.fidelity)} of a full fit"
        for row, size, fate in zip(rows.itertuples(), sizes, fates, strict=True)
    ]
    rows = rows[["trial", "score", "standing"]].assign(shown=shown)
    dots = _dots(outcome, rows, "x", {"y": marks.named_rows("shown", lift=18)})
    caption = "Early rounds use fewer folds and cheaper fits, so compare scores only within a row."
    return Chart("Who was eliminated when", caption, marks.plot(dots, height={"step": 52}), rows)


def _folds(view: View) -> Chart:
    splits, panel = view.outcome.splits, view.outcome.panel
    anchor, start = int(splits.anchors(panel).max()), int(panel.start.min())
    named = [(f"Fold {n}", "Backtest", fold) for n, fold in enumerate(splits.folds, start=1)]
    named += [(f"Holdout {n}", "Holdout", fold) for n, fold in enumerate(splits.holdout, start=1)]
    spans = []
    for name, kind, fold in named:
        cutoff, last = anchor + fold.cutoff, anchor + fold.origins[-1]
        first = max(start, cutoff - fold.window) if fold.window else start
        spans.append((name, "Training", first, cutoff))
        spans.append((name, kind, cutoff + splits.gap, last + splits.gap + splits.horizon))
    rows = pd.DataFrame(spans, columns=["name", "kind", "time", "end"])
    for column, text, back in (("time", "first", 0), ("end", "last", 1)):
        positions = rows[column].to_numpy()
        rows[text] = [words.moment(t, view.clock) for t in view.clock.times(positions - back)]
        rows[column] = marks.ticks(view.clock.times(positions))
    palette = {"Training": "#d3dae1", "Backtest": marks.BLUE, "Holdout": marks.ORANGE}
    encoding = {
        "x": marks.time_axis(view.clock),
        "x2": {"field": "end"},
        "y": marks.category("name", None) | {"scale": {"paddingInner": 0.3}},
        "color": marks.colours("kind", palette),
        "tooltip": marks.tips(name="Fit", kind="Used for", first="From", last="To"),
    }
    caption = "Each row is one fit, scored on the period after its training data."
    if splits.align == "end" and view.is_panel:
        caption += " Each series counts back from its own end; the latest to end is shown."
    spec = marks.plot(marks.layer("bar", encoding), height=min(24 * len(named), 360))
    return Chart("The folds", caption, spec, rows)
