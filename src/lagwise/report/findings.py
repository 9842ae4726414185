"""The verdict: what a careful reader should conclude from a run, in plain sentences."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from lagwise.core.metrics import METRICS, band
from lagwise.core.outcome import Outcome, Summary
from lagwise.report import words
from lagwise.report.class_findings import class_worries, labels_right
from lagwise.report.effect_words import effect_sentences
from lagwise.report.holdout_findings import holdout_sentences
from lagwise.report.view import View, views

COVERAGE_SLACK = 0.05  # coverage this near its target counts as on target
FEW_VALUES = 50  # below this, chance alone moves coverage by more than the slack
# A band fails outright when it misses twice as often as it should, and by more than chance.
STARK_MISSES, STANDARD_ERRORS = 2, 3
BIAS_SHARE = 0.5  # of the mean absolute error, above which errors count as one-sided
STARK_BIAS_SHARE = 0.8  # the same for few values
FEWEST_FOR_BIAS = 20
# The steps of one forecast miss together, and so, in part, do the series of one origin.
FEW_ORIGINS, FEW_FORECASTS = 4, 30
DECLINE = 1.5  # holdout error over backtest error, above which the holdout counts as harder
_MEDIANS = (
    " With this metric, point forecasts aim at the median, so their sums understate the totals of "
    "a skewed target. For means, which add up, tune with metric=rmse."
)


@dataclass(frozen=True)
class Findings:
    headline: str
    tone: Literal["good", "unsure", "bad"]
    alerts: list[str]  # what the reader must know before anything else
    statements: list[str]
    worries: list[str]


def verdict(outcome: Outcome) -> list[str]:
    """What the forecast may be wrong about; then the winner, its scores and lesser worries."""
    found = findings(outcome)
    return effect_sentences(outcome.summary) + found.alerts + found.statements + found.worries


def distinct_baselines(outcome: Outcome) -> dict[str, dict[str, float | None]]:
    """With no season, seasonal naive is only naive under another name."""
    baselines = dict(outcome.summary.baselines)
    if outcome.panel.season == 1 and baselines.get("seasonal_naive") == baselines.get("naive"):
        baselines.pop("seasonal_naive", None)
    return baselines


def findings(outcome: Outcome, first: View | None = None) -> Findings:
    """`first` is the view of the first target, if the caller has one whose work can be shared."""
    summary, failed = outcome.summary, _failed_band(outcome)
    statements = [_winner(outcome), _error(outcome), _skill(summary)]
    statements += [] if failed else [_coverage(outcome)]
    worries = [_decline(summary), _bias(outcome)]
    if outcome.panel.classes:
        statements.append(labels_right(outcome))
        worries += class_worries(outcome)
    else:
        targets = views(outcome)
        statements += holdout_sentences([first or targets[0], *targets[1:]])
    parts = ([*summary.warnings, failed], statements, worries)
    return Findings(*_headline(summary), *(list(filter(None, part)) for part in parts))


def _headline(summary: Summary) -> tuple[str, Literal["good", "unsure", "bad"]]:
    skill, baseline = summary.skill, words.baseline_phrase(summary.skill.baseline)
    if summary.beats_baseline:
        return f"The model beats {baseline}", "good"
    if skill.value is None:
        return "The model could not be compared with a baseline", "unsure"
    if skill.value > 0:
        return f"Ahead of {baseline}, but not proven better", "unsure"
    if skill.high is not None and skill.high < 0:
        return f"The model is worse than {baseline}", "bad"
    return f"The model does not beat {baseline}", "bad"


def _winner(outcome: Outcome) -> str:
    winner = outcome.summary.winner
    tried = int(outcome.trials["score"].count())
    name = re.sub(r"^An? ", lambda article: article[0].lower(), winner.description.rstrip("."))
    if winner.score is None:
        return f"The model is {name}; it is untuned, as no candidate was scored on the backtest."
    folds = words.count(len(outcome.splits.folds), "backtest fold")
    if tried <= 1:
        return f"The model is {name}, the only candidate that was scored."
    return f"The search compared {tried:,} candidates on {folds} and chose {name}."


def _error(outcome: Outcome) -> str:
    summary, metric = outcome.summary, outcome.summary.metric
    title, value = words.metric_title(metric), summary.holdout.get(metric)
    if value is None:
        return f"{title} is undefined on the holdout, so the model has no confirmed score."
    origins = sum(len(fold.origins) for fold in outcome.splits.holdout)
    horizon = words.count(outcome.splits.horizon, words.step_unit(outcome.panel.clock))
    others = [
        f"{words.score(scores[metric], metric)} for {words.baseline_title(name)}"
        for name, scores in distinct_baselines(outcome).items()
        if scores.get(metric) is not None
    ]
    against = f", against {words.listing(others)}" if others else ""
    each = " for each series" if len(outcome.panel.ids) > 1 else ""
    size = f"{words.count(origins, 'forecast')} of {horizon}{each}"
    if outcome.panel.clock.has_events:
        size = f"the last {words.count(origins, 'event')}"
    if outcome.panel.classes and not title.isupper():
        title = title.lower()
    return (
        f"On a holdout that the search never saw ({size}), "
        f"its {title} is {words.score(value, metric)}{against}."
    )


def _skill(summary: Summary) -> str:
    skill, baseline = summary.skill, words.baseline_title(summary.skill.baseline)
    if skill.value is None:
        return f"Its gain over {baseline} cannot be measured on this holdout."
    metric = METRICS[skill.metric]
    measured = "" if skill.metric == summary.metric else f" by {metric.title}"
    error = (
        f"error (1 − {metric.title})" if metric.for_classes and metric.is_best_at_one else "error"
    )
    than = "as" if skill.value <= -1 else "than"
    gain = f"That is {words.change(skill.value)} {error} {than} {baseline}{measured}"
    if skill.value == 0:
        gain = f"That is the same error as {baseline}{measured}"
    if skill.low is None or skill.high is None:
        return f"{gain}, but the holdout is too short to tell a real difference from luck."
    interval = f"95% interval: {words.interval(skill.low, skill.high)}"
    if summary.beats_baseline:
        return f"{gain} ({interval}), a gain that luck is unlikely to explain."
    if skill.high < 0:
        return f"{gain} ({interval}), so the baseline is the better forecast for this data."
    return f"{gain} ({interval}), so the difference may be luck."


def _failed_band(outcome: Outcome) -> str:
    coverage, aim = outcome.summary.holdout.get("coverage"), band(outcome.settings.quantiles)
    scored = int(outcome.holdout["actual"].count())
    if coverage is None or not scored:
        return ""
    chance = STANDARD_ERRORS * math.sqrt(aim * (1 - aim) / scored)
    if round(aim - coverage, 6) <= max(chance, round((STARK_MISSES - 1) * (1 - aim), 6)):
        return ""
    return (
        f"Do not rely on the {words.percent(aim)} band: on the holdout it held only "
        f"{words.percent(coverage)} of the {scored:,} actual values."
    )


def _coverage(outcome: Outcome) -> str:
    coverage, aim = outcome.summary.holdout.get("coverage"), band(outcome.settings.quantiles)
    if coverage is None:
        return ""
    held = f"The {words.percent(aim)} band held {words.percent(coverage)} of the actual values"
    scored = int(outcome.holdout["actual"].notna().sum())
    if scored < FEW_VALUES:
        return f"{held}; with only {scored} of them, that says little about its width."
    origins = sum(len(fold.origins) for fold in outcome.splits.holdout)
    if origins < FEW_ORIGINS and origins * outcome.holdout["id"].nunique() < FEW_FORECASTS:
        dates = words.count(origins, "starting point")
        return f"{held}; with forecasts from only {dates}, that says little about its width."
    if round(abs(coverage - aim), 2) <= COVERAGE_SLACK:
        return f"{held}, close to what it promises."
    if coverage < aim:
        return f"{held}: it was too narrow, so allow for more uncertainty than it shows."
    return f"{held}: it was wider than it needed to be."


def _decline(summary: Summary) -> str:
    backtest, holdout = summary.winner.score, summary.holdout.get(summary.metric)
    if not METRICS[summary.metric].is_error:
        return ""
    if not backtest or holdout is None or holdout <= DECLINE * backtest:
        return ""
    return (
        f"The holdout error is {holdout / backtest:.1f} times the backtest's "
        f"({words.score(backtest, summary.metric)}): the latest period was harder to forecast, "
        "or the search fitted the backtest's noise."
    )


def _bias(outcome: Outcome) -> str:
    bias, error = (outcome.summary.holdout.get(name) for name in ("bias", "mae"))
    scored = int(outcome.holdout["actual"].count())
    # Several targets have no common unit, and a few values lean one way by chance.
    if len(outcome.panel.targets) > 1 or scored < FEWEST_FOR_BIAS:
        return ""
    few = scored < FEW_VALUES
    if not bias or not error or abs(bias) <= (STARK_BIAS_SHARE if few else BIAS_SHARE) * error:
        return ""
    leaning = (
        f"The holdout forecasts ran too {'high' if bias > 0 else 'low'}, by "
        f"{words.number(abs(bias))} on average, against a mean absolute error of "
        f"{words.number(error)}."
    )
    chance = f" With only {scored} values, that may not last."
    return leaning + chance * few + _MEDIANS * (bias < 0 and _aims_at_median(outcome.summary))


def _aims_at_median(summary: Summary) -> bool:
    configs = summary.winner.settings.get("members") or [summary.winner.settings]
    means = (one.get("loss") == "squared" or one.get("likelihood") == "poisson" for one in configs)
    return not METRICS[summary.metric].wants_mean and not all(means)
