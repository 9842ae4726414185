"""An intervention's excess as a table: by step, by period, accumulated, in all, and at placebos."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.core.effect import Effect
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel
from lagwise.evaluation.excess import Comparison
from lagwise.evaluation.placebos import Paths

_MOST_PERIODS, _MOST_PLACEBOS = 26, 20


def effect_table(panel: Panel, paths: Paths) -> pd.DataFrame:
    """As `Outcome.counterfactual` describes. Only here are the withheld targets read."""
    parts = [part for target in range(len(panel.targets)) for part in _parts(panel, paths, target)]
    if not parts:
        raise LagwiseError(
            "No target has values in one series both before and after the intervention, so there "
            "is nothing to compare. Check the date and data.target."
        )
    table = pd.concat(parts, ignore_index=True)
    times = {name: panel.clock.times(table[name].to_numpy()) for name in ("start", "end")}
    ids = pd.Series(table["id"].to_numpy(object), dtype="str")  # None stays missing in pandas 2 too
    return table.assign(**times, id=ids).astype({"span": "str", "target": "str", "values": int})


def effects(table: pd.DataFrame) -> list[Effect]:
    """For each target that could be compared, over all series."""
    pooled = table[table["id"].isna()]
    return [_effect(rows) for _, rows in pooled.groupby("target", sort=False)]


def _parts(panel: Panel, paths: Paths, target: int) -> Iterator[pd.DataFrame]:
    at, horizon = int(paths.starts[-1]), paths.point.shape[2]
    real = Comparison.at(paths, -1, target, panel.withheld.values[:, :horizon, target])
    if not real.compared.any():
        return
    steps, edges = np.arange(horizon), _period_edges(panel, at, horizon)
    whole = np.array([0]), np.array([horizon])
    spans = {
        "step": (steps, steps + 1),
        "period": (edges[:-1], edges[1:]),
        "cumulative": (0 * steps, steps + 1),
        "whole": whole,
    }
    name = panel.targets.names[target]
    for span, (firsts, stops) in spans.items():
        for ids in (panel.ids, None):
            yield _rows(real, span, name, ids, at, firsts, stops)
    for date in _separate_dates(paths):
        placebo = Comparison.at(paths, date, target, paths.actual[date, ..., target])
        if placebo.compared.any():
            yield _rows(placebo, "placebo", name, None, int(paths.starts[date]), *whole)


def _rows(
    found: Comparison,
    span: str,
    target: str,
    ids: tuple[str, ...] | None,
    at: int,
    firsts: Ints,
    stops: Ints,
) -> pd.DataFrame:
    """A row for each span, of each series with something to compare or else of their sum."""
    columns = found.over(firsts, stops, pooled=ids is None)
    series = np.flatnonzero(found.compared.any(axis=1)) if ids else np.zeros(1, dtype=int)
    if ids and span == "step":
        columns["expected"] = found.expected  # also where nothing was observed
    keys = {
        "span": span,
        "id": np.array(ids or [None], dtype=object)[series].repeat(len(firsts)),
        "target": target,
        "start": np.tile(at + firsts, len(series)),
        "end": np.tile(at + stops - 1, len(series)),
    }
    return pd.DataFrame(keys | {name: values[series].ravel() for name, values in columns.items()})


def _separate_dates(paths: Paths) -> list[int]:
    """The latest placebos that do not overlap, oldest first."""
    every = ceil(paths.point.shape[2] / (paths.starts[1] - paths.starts[0]))
    return sorted(range(len(paths.starts) - 2, -1, -every)[:_MOST_PLACEBOS])


def _period_edges(panel: Panel, at: int, horizon: int) -> Ints:
    """The shortest calendar period that gathers several steps and makes a short table."""
    if panel.clock.has_dates:
        times = panel.clock.wall_times(at + np.arange(horizon))
        for unit in ("h", "D", "W", "M", "Q", "Y"):
            firsts = np.flatnonzero(~times.to_period(unit).duplicated())
            if len(firsts) <= min(_MOST_PERIODS, ceil(horizon / 2)):
                return np.append(firsts, horizon)
    length = panel.season * ceil(horizon / _MOST_PERIODS / panel.season)
    return np.append(np.arange(0, horizon, max(2, length)), horizon)


def _effect(rows: pd.DataFrame) -> Effect:
    whole = rows[rows["span"] == "whole"].astype({"start": str, "end": str}).iloc[0]
    placebos = rows[(rows["span"] == "placebo") & rows["low"].notna()]
    amounts: dict[str, Any] = {}
    for column, mean, suffix in (
        ("excess", "mean", ""),
        ("low", "low", "_low"),
        ("high", "high", "_high"),
    ):
        excess, expected = whole[column], whole["observed"] - whole[column]
        amounts[mean], amounts[f"total{suffix}"] = excess / whole["values"], excess
        defined = expected > 0 and whole["observed"] >= 0
        amounts[f"relative{suffix}"] = excess / expected if defined else np.nan
    amounts = {name: value if np.isfinite(value) else None for name, value in amounts.items()}
    return Effect(
        **whole[["target", "start", "end", "values", "observed", "expected"]].to_dict(),
        **amounts,
        placebos=len(placebos),
        false_alarms=int(((placebos["low"] > 0) | (placebos["high"] < 0)).sum()),
    )
