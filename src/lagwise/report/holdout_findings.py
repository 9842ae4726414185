"""The verdict's sentences on parts of the holdout: its total, event days and the benchmark."""

import numpy as np
import pandas as pd

from lagwise.report import words
from lagwise.report.chart import ALL
from lagwise.report.view import View, mean_by

MAX_TARGETS = 3


def holdout_sentences(targets: list[View]) -> list[str]:
    """Each target has its own sentences, because targets have no common unit."""
    sentences = []
    for view in targets[:MAX_TARGETS]:
        found = [_total(view), _event_days(view), *_benchmark(view)] if len(view.scored) else []
        prefix = f"{view.target}: " if len(targets) > 1 else ""
        sentences += [prefix + sentence for sentence in found if sentence]
    return sentences


def _total(view: View) -> str:
    rows = view.scored
    actual = float(rows["actual"].sum())
    # A share of a total means nothing where values cancel.
    if actual <= 0 or (rows["actual"] < 0).any():
        return ""
    point = _against(rows["point"].sum() / actual - 1)
    sentence = f"Added up over the holdout, the forecasts were {point} the actual total"
    if "mean" in rows and rows["mean"].notna().all():
        mean = _against(rows["mean"].sum() / actual - 1)
        sentence += "" if mean == point else f", and the mean column was {mean} it"
    return sentence + "."


def _against(excess: float) -> str:
    if abs(excess) < 0.005:
        return "within 0.5% of"
    if excess >= 1:
        return f"{words.number(1 + excess, 2)} times"
    return f"{words.percent(abs(excess))} {'above' if excess > 0 else 'below'}"


def _event_days(view: View) -> str:
    rows, baseline = view.annotations.rows, view.outcome.summary.skill.baseline
    with_events = rows.loc[rows["kind"] == "event", "series"].to_numpy(int)
    if not len(with_events):
        return ""
    series, positions = (view.scored[name].to_numpy() for name in ("series", "position"))
    # A large panel lists events for only some series, so the others' days cannot be told apart.
    known = np.isin(series, with_events) | (ALL in with_events)
    special = view.annotations.covers("event", series[known], positions[known])
    own, other = (mean_by(special.astype(int), m[known]) for m in view.paired_misses(baseline))
    if not special.any():
        return "No event fell in the holdout, so its scores are for ordinary days."
    if special.all():
        return "Every value of the holdout fell on an event, so none scores ordinary days."
    return (
        f"On the holdout's {words.count(int(special.sum()), 'value')} at events, the "
        f"{words.metric_title(view.error_metric)} is {words.number(own[1])} "
        f"({words.number(other[1])} for {words.baseline_title(baseline)}); at ordinary times it is "
        f"{words.number(own[0])} ({words.number(other[0])})."
    )


def _benchmark(view: View) -> list[str]:
    if words.BENCHMARK not in view.scored:
        return []
    own, theirs = view.paired_misses(words.BENCHMARK)
    if np.isnan(theirs).all():
        return []
    by_step, by_series = (
        mean_by(view.scored[name].to_numpy(), theirs - own).dropna() for name in ("step", "series")
    )
    return [_benchmark_steps(by_step), _benchmark_series(view, by_series) if view.is_panel else ""]


def _benchmark_steps(gains: pd.Series) -> str:
    won, rest = gains.index[gains > 0].tolist(), gains.index[gains <= 0].tolist()
    start = "The model has less error than your own forecast at"
    if not won or not rest:
        return f"{start} {'every' if won else 'no'} step."
    ahead, behind = (f"step{'s' * (len(part) > 1)} {words.runs(part)}" for part in (won, rest))
    return f"{start} {ahead}, but not at {behind}."


def _benchmark_series(view: View, gains: pd.Series) -> str:
    lost = [view.ids[series] for series in gains[gains < 0].sort_values().index]
    sentence = (
        f"It beats your own forecast on {int((gains > 0).sum()):,} of "
        f"{words.count(len(gains), 'series')}"
    )
    return sentence + (f"; yours is better on {words.few(lost)}." if lost else ".")
