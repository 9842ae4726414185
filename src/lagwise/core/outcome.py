"""Everything that a finished run knows. The store saves it and the report draws it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pydantic import BaseModel

from lagwise.core.effect import Effect
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Splits

FORMAT = 2
BASE = "base"  # the `feature` and `source` of an explanation's constant term
LEVEL = "starting level"  # in the name of the term that a model's changes are added to
# Drivers that are no cycle and no column of the user's.
LEVEL_DRIVER, TREND, RECENT, EVENTS = "level", "trend", "recent change", "events"


def probability_column(label: str) -> str:
    return f"p_{label}"


def forecast_keys(table: pd.DataFrame) -> list[str]:
    """The columns that tell an explanation's forecasts apart. A classifier's has more of them."""
    return [n for n in ("id", "target", "origin", "timestamp", "event", "class") if n in table]


def _no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=[])


class Winner(BaseModel):
    id: str
    score: float | None  # mean over the folds; None if the time limit left none scored
    std: float | None
    description: str  # such as "LightGBM, one model pooled over all steps"
    settings: dict[str, Any]  # `model` settings that refit it
    weights: dict[str, float]  # by trial id: one entry, or a blend's members
    folds: list[float] = []  # its own score on each fold that could be scored
    contenders: dict[str, float] = {}  # the backtest scores of the other families that were tried


class Skill(BaseModel):
    """The share of the better baseline's holdout error that the winner removes."""

    baseline: str
    metric: str
    value: float | None
    low: float | None  # a 95% interval; None where the holdout is too short to give one
    high: float | None


class Explained(BaseModel):
    method: str  # such as "exact tree SHAP"
    sample: str  # which holdout rows were explained, as a sentence
    notes: list[str]  # what a reader must know, such as a rescaling
    responses: list[str] = []  # how the forecast answers to each covariate, a sentence each


class Summary(BaseModel):
    """The content of summary.json. A metric that is undefined on the data is None."""

    format: int = FORMAT
    metric: str
    winner: Winner
    holdout: dict[str, float | None]
    baselines: dict[str, dict[str, float | None]]
    skill: Skill
    beats_baseline: bool
    explained: Explained
    warnings: list[str]  # what should worry the reader, a sentence each
    space: dict[str, dict[str, Any]]  # by searched column of trials: {low, high, log} or {choices}
    seconds: dict[str, float]  # total, search, fitting
    versions: dict[str, str]
    fingerprint: str
    effect: Effect | None = None  # of an intervention, on the first target
    other_effects: list[Effect] = []  # and on any further ones


@dataclass(frozen=True, eq=False)
class Explanation:
    """Contributions to some forecasts, in the target's units.

    Columns of `table`: id, target, origin, timestamp, step, feature, source, driver, value,
    label, lag, contribution. `source` is the user's column, or "calendar", "step", "series" or
    BASE; `label` is a categorical value's text; `lag` counts steps back from the predicted time,
    where one applies. For each forecast, the contributions, BASE among them, sum to `point`.
    """

    table: pd.DataFrame
    method: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Outcome:
    """In every table, `origin` is the last time seen and `step` counts from it."""

    settings: Settings  # with `horizon` and the column roles filled in
    panel: Panel
    splits: Splits
    summary: Summary
    # Best first: trial, status, score, std, folds, seconds, error, round, fidelity, each
    # metric's mean, fold_1 ... fold_n (the score on each), and one column per searched key.
    trials: pd.DataFrame
    # id, target, origin, timestamp, step, actual, point, q0.1 ..., scale (of MASE), naive,
    # seasonal_naive
    holdout: pd.DataFrame
    # id, target, timestamp, point, q0.1 ...; empty where future covariates are missing
    forecast: pd.DataFrame
    # Explanation tables: a sample of the holdout that includes its worst misses, and the next
    # forecast of the largest series. Either may be empty.
    shap: pd.DataFrame
    forecast_shap: pd.DataFrame
    # Empty without an intervention. span (step, period, cumulative, whole or placebo), id (missing
    # for the sum of all series), target, start, end, values, observed, expected, excess, low, high
    counterfactual: pd.DataFrame = field(default_factory=_no_rows)
    # Events, closures and repaired values: kind, name, id, target, start, end, effect
    annotations: pd.DataFrame = field(default_factory=_no_rows)
    # id, target, start, end, mean, q0.1 ..., actual_so_far, complete, lacking
    totals: pd.DataFrame = field(default_factory=_no_rows)
    # The backtest's forecasts, in the holdout's columns, that sample paths are drawn from
    errors: pd.DataFrame = field(default_factory=_no_rows)
    # Each level's holdout scores: level, id, target, members, the metrics, weight
    levels: pd.DataFrame = field(default_factory=_no_rows)
    # How the forecast answers to each covariate: target, column, value, effect
    responses: pd.DataFrame = field(default_factory=_no_rows)
