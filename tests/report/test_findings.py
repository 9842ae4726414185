from dataclasses import replace

import numpy as np
import pytest
from report.outcomes import large_panel, quarterly_panel, with_annotations, with_summary

from lagwise.core.outcome import Skill
from lagwise.report import render_report, verdict
from lagwise.report.findings import findings


def with_skill(outcome, value, low, high):
    skill = Skill(baseline="seasonal_naive", metric="mase", value=value, low=low, high=high)
    return with_summary(outcome, skill=skill, beats_baseline=low is not None and low > 0)


def with_scores(outcome, **scores):
    return with_summary(outcome, holdout=outcome.summary.holdout | scores)


def test_when_the_model_wins_then_the_verdict_reads_in_full(hourly):
    run = with_scores(with_skill(hourly, 0.4, 0.31, 0.5), mase=0.6, coverage=0.82)
    winner = run.summary.winner.model_copy(update={"description": "A blend of 2 models"})
    baselines = {"naive": {"mase": 2.0}, "seasonal_naive": {"mase": 1.0}}
    assert verdict(with_summary(run, baselines=baselines, winner=winner, warnings=["Mind."])) == [
        "Mind.",
        "The search compared 12 candidates on 3 backtest folds and chose a blend of 2 models.",
        "On a holdout that the search never saw (8 forecasts of 24 hours), its MASE is 0.600, "
        "against 2.000 for naive and 1.000 for seasonal naive.",
        "That is 40% less error than seasonal naive (95% interval: 31% to 50%), a gain that luck "
        "is unlikely to explain.",
        "The 80% band held 82% of the actual values, close to what it promises.",
        "Added up over the holdout, the forecasts were within 0.5% of the actual total.",
    ]


@pytest.mark.parametrize(
    ("skill", "headline", "sentence"),
    [
        (
            (0.1, -0.05, 0.2),
            "not proven better",
            "from 5% more to 20% less), so the difference may",
        ),
        ((0.1, None, None), "not proven better", "too short to tell"),
        ((-0.1, -0.3, 0.1), "does not beat", "10% more error"),
        ((-0.2, -0.3, -0.1), "is worse than", "the baseline is the better forecast"),
        ((0.0, 0.0, 0.0), "does not beat", "the same error"),
        ((None, None, None), "could not be compared", "cannot be measured"),
    ],
)
def test_when_a_win_is_not_proven_then_none_is_claimed(hourly, skill, headline, sentence):
    found = findings(with_skill(hourly, *skill))
    assert headline in found.headline
    assert sentence in found.statements[2]
    assert found.tone != "good"


@pytest.mark.parametrize(
    ("coverage", "phrase"),
    [(0.6, "too narrow"), (0.75, "close to"), (0.85, "close to"), (0.97, "wider than")],
)
def test_when_coverage_is_known_then_it_is_judged_against_the_band(hourly, coverage, phrase):
    assert phrase in verdict(with_scores(hourly, coverage=coverage))[3]


def test_when_the_holdout_is_tiny_then_coverage_is_not_judged():
    assert "says little" in verdict(with_scores(quarterly_panel(), coverage=0.6))[3]


def test_when_the_holdout_is_far_worse_or_one_sided_then_the_reader_is_told(hourly):
    run = with_scores(hourly, mase=2 * hourly.summary.winner.score, bias=-40.0, mae=50.0)
    decline, bias = findings(run).worries
    assert "2.0 times the backtest's" in decline
    assert "too low, by 40.0" in bias
    assert findings(hourly).worries == []


def test_when_nothing_was_scored_then_the_verdict_says_so(hourly):
    winner = hourly.summary.winner.model_copy(update={"score": None, "std": None})
    run = with_summary(with_skill(hourly, None, None, None), winner=winner, holdout={"mase": None})
    text = " ".join(verdict(replace(run, trials=run.trials.head(0))))
    assert "untuned" in text and "MASE is undefined" in text
    assert "None" not in text


def test_when_one_origin_of_a_few_series_is_scored_then_the_band_is_not_judged(hourly):
    last = hourly.splits.holdout[-1]
    splits = replace(hourly.splits, holdout=(replace(last, origins=last.origins[:1]),))
    assert "says little" in verdict(with_scores(replace(hourly, splits=splits), coverage=0.97))[3]


@pytest.mark.parametrize(("bias", "warned"), [(-36.7, True), (-25.0, False)])
def test_when_values_are_few_then_only_a_stark_bias_is_told(hourly, bias, warned):
    run = with_scores(replace(hourly, holdout=hourly.holdout.dropna()[:33]), bias=bias, mae=39.1)
    assert any("only 33 values" in worry for worry in findings(run).worries) == warned


@pytest.mark.parametrize(
    ("metric", "bias", "told"), [("mase", -40, True), ("mase", 40, False), ("rmse", -40, False)]
)
def test_when_medians_run_low_then_the_metric_for_means_is_named(hourly, metric, bias, told):
    run = with_summary(with_scores(hourly, bias=bias, mae=50.0), metric=metric)
    assert ("metric=rmse" in findings(run).worries[-1]) == told


def test_when_there_is_no_season_then_the_baseline_is_called_naive(hourly):
    run = with_skill(replace(hourly, panel=replace(hourly.panel, seasons=())), 0.4, 0.3, 0.5)
    tied = {"naive": {"mase": 1.0}, "seasonal_naive": {"mase": 1.0}}
    skill = run.summary.skill.model_copy(update={"baseline": "naive"})  # as a tie is decided
    run = with_summary(run, baselines=tied, skill=skill)
    assert findings(run).headline == "The model beats the naive baseline"
    assert "seasonal" not in " ".join(verdict(run))


@pytest.mark.parametrize(("coverage", "first"), [(0.3, True), (0.65, False)])
def test_when_the_band_held_far_too_few_then_that_comes_first(hourly, coverage, first):
    sentences = verdict(with_summary(with_scores(hourly, coverage=coverage), warnings=["Mind."]))
    assert sentences[0] == "Mind."
    assert sentences[1].startswith("Do not rely on the 80% band") == first


@pytest.mark.parametrize(
    ("skill", "sentence"),
    [
        ((0.2, -5015.81, 0.6), "from over 10 times as much to 60% less"),
        ((-2.0, -4.5, -0.3), "3.0 times as much error as seasonal naive"),
        ((-800.0, -5015.81, -20.0), "(95% interval: over 10 times as much)"),
    ],
)
def test_when_the_skill_is_very_negative_then_it_is_worded_as_a_multiple(hourly, skill, sentence):
    run = with_skill(hourly, *skill)
    assert sentence in findings(run).statements[2]
    assert "501,581" not in render_report(run)


def test_when_forecasts_fall_short_in_sum_then_the_share_of_the_total_is_told(hourly):
    rows = hourly.holdout.assign(actual=100.0, point=88.0, mean=103.0)
    assert verdict(replace(hourly, holdout=rows))[4] == (
        "Added up over the holdout, the forecasts were 12% below the actual total, and the mean "
        "column was 3% above it."
    )
    assert "Added up" not in " ".join(verdict(replace(hourly, holdout=rows.assign(actual=-1.0))))


def test_when_events_fall_in_the_holdout_then_they_are_scored_apart(hourly):
    run = with_annotations(hourly)
    events, rows = run.annotations.query("kind == 'event'"), run.holdout
    special = np.any([rows["timestamp"].between(e.start, e.end) for e in events.itertuples()], 0)
    rows = rows.assign(actual=0.0, point=np.where(special, 70.0, 5.0), seasonal_naive=20.0)
    assert (
        "On the holdout's 4 values at events, the MAE is 70.0 (20.0 for seasonal naive); at "
        "ordinary times it is 5.00 (20.0)."
    ) in verdict(replace(run, holdout=rows))


def test_when_the_user_has_a_forecast_then_the_verdict_says_where_it_is_beaten():
    run = large_panel(3, explained=5, features=4)
    rows = run.holdout.assign(actual=0.0, point=2.0, scale=1.0)
    theirs = np.where(rows["id"] == "store 1", 1.0, np.where(rows["step"] <= 9, 5.0, 1.5))
    rows["benchmark"] = np.where(rows["step"] == 14, np.nan, theirs)
    assert findings(replace(run, holdout=rows)).statements[-2:] == [
        "The model has less error than your own forecast at steps 1 to 9, "
        "but not at steps 10 to 13.",
        "It beats your own forecast on 2 of 3 series; yours is better on store 1.",
    ]


def test_when_only_some_series_list_events_then_the_others_are_not_called_ordinary():
    run = with_annotations(large_panel(3, explained=5, features=4))
    rows = run.holdout.assign(actual=0.0, scale=1.0)
    rows["point"] = np.where(rows["id"] == "store 0", 2.0, 50.0)
    run = replace(run, holdout=rows, annotations=run.annotations.query("name == 'Strike'"))
    assert "at ordinary times it is 2.00" in findings(run).statements[-1]
