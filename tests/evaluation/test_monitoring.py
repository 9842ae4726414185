"""Live scores against the metrics' own, and the advice to tune again on simulated errors."""

import numpy as np
import pandas as pd
import pytest
from benchmark_update import Errors
from daily import KNOWN, day, log, tuned

from lagwise.core.forecasts import Forecasts, Task
from lagwise.evaluation.deterioration import find_rise
from lagwise.evaluation.innovations import Newest
from lagwise.evaluation.monitoring import Scorer
from lagwise.uncertainty.calibration import Block
from lagwise.uncertainty.recalibration import recalibrated
from lagwise.workflows.update import current


def test_when_100_runs_are_stable_then_few_are_advised_and_a_doubled_error_is_flagged():
    advised, flagged = Errors(20, 7, 0.5, 0.1).rates(100, seed=5000)
    assert advised < 0.05 and flagged >= 0.9


def test_when_one_series_errors_double_then_its_innovations_show_it():
    advised, flagged = Errors(1, 28, 0.5, 0).rates(20, seed=5000)
    assert advised < 0.05 and flagged >= 0.9


def test_when_errors_add_up_over_a_forecast_then_their_innovations_are_the_shocks():
    shocks, dates = np.random.default_rng(0).normal(size=(1, 700)), np.arange(700)
    errors = shocks.reshape(-1, 14).cumsum(axis=1).reshape(1, -1)
    sizes = Newest(errors, dates, dates - dates % 14, dates < 0).innovation_sizes(1)
    assert np.corrcoef(sizes, np.abs(shocks[0]))[0, 1] > 0.99


def test_when_a_date_was_forecast_twice_then_the_later_forecasts_error_is_its_newest(tmp_path):
    run = tuned(tmp_path / "run")
    for number in range(3):
        run.update(day(number))
    live, winner = log(run), current(run._winner)
    newest = Newest.of(run.holdout, live, winner.history, winner.saved.task)
    first = live[live.step == 1].dropna(subset="actual").sort_values(["id", "timestamp"])
    expected = ((first.point - first.actual) / first.scale).to_numpy().reshape(4, 3)
    np.testing.assert_allclose(newest.errors[:, newest.is_live], expected)
    assert list(newest.origins[-3:]) == [KNOWN, KNOWN + 1, KNOWN + 2]


@pytest.mark.parametrize(("days", "advised"), [(slice(36, 38), False), (slice(26, 40), True)])
def test_when_errors_are_high_for_a_holiday_only_then_tuning_is_not_advised(days, advised):
    rng, by_day = np.random.default_rng(0), np.ones(47)
    by_day[days], by_day[40:] = 6, np.nan
    live = by_day[np.arange(40)[:, None] + np.arange(7)] * rng.uniform(0.9, 1.1, (40, 7))
    holdout = pd.DataFrame(rng.uniform(0.9, 1.1, (10, 7)), 7 * np.arange(-10, 0))
    assert bool(find_rise(holdout, pd.DataFrame(live), 7, 100)) == advised


def test_when_the_holdout_is_scored_as_a_log_then_the_scores_are_the_summarys(tmp_path):
    run = tuned(tmp_path / "run", metric="rmse")
    summary, holdout = run.summary, run.holdout
    scorer = Scorer(run.outcome.panel, run._winner.saved.task, holdout, ["naive"])
    means = scorer.promised.means()
    assert means["error"] == pytest.approx(summary.holdout["mase"])
    assert means["coverage"] == pytest.approx(summary.holdout["coverage"])
    assert means["naive"] == pytest.approx(summary.baselines["naive"]["mase"])
    assert scorer.metric(scorer.promised) == pytest.approx(summary.holdout["rmse"])
    by_time = ((holdout.point - holdout.actual) / holdout.scale).groupby(holdout.timestamp).mean()
    np.testing.assert_allclose(scorer.over_time(scorer.scores(holdout, None, 0)).bias, by_time)
    off = holdout.assign(point=holdout.point + 30 * (holdout.id == "south"))
    assert list(scorer.worse(scorer.losses(off)).id) == ["south"]


@pytest.mark.parametrize(("origins", "expected"), [(0, 0.8), (400, 2.0)])
def test_when_live_errors_are_many_then_bands_move_from_the_runs_size_to_theirs(origins, expected):
    task, shape = Task(2, 0, (0.1, 0.5, 0.9), "mase", 0), (400, 2, 1)
    actual = np.random.default_rng(0).normal(0, 2, shape)
    actual[origins:] = np.nan
    unit = Forecasts(np.zeros(shape), np.broadcast_to([-1.2816, 0, 1.2816], (*shape, 3)))
    block = Block(2 * np.arange(400), unit, actual, np.ones(shape))
    factors = recalibrated(np.tile([0.8, 1, 0.8], (2, 1)), block, task)
    np.testing.assert_allclose(factors[:, [0, 2]], expected, rtol=0.15 if origins else 1e-9)
