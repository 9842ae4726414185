import time

import pytest
from forecasts import settings_for, shops

from lagwise import experiment
from lagwise.core.trial import Candidate, Score, Trial
from lagwise.experiment.budget import Budget

TWO_SECONDS = [Trial(Candidate({}), "finished", {0: Score(1, seconds=1), 1: Score(1, seconds=3)})]


@pytest.fixture
def now(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return clock


@pytest.mark.parametrize("workers", [1, 2, 8])
@pytest.mark.parametrize("limit", [40, 60, 600])
def test_when_the_search_runs_to_its_deadline_then_a_full_blend_still_fits(now, limit, workers):
    budget = Budget(limit)
    now[0] += 3
    now[0] = budget.search_deadline(2, workers)
    fits = budget.fits_left(TWO_SECONDS, workers)
    assert fits >= 6
    assert now[0] + fits / workers * 2 - 100 == pytest.approx(limit, rel=0.1)


def test_when_the_limit_is_short_then_the_search_keeps_half_and_nothing_extra_is_fitted(now):
    budget = Budget(4)
    now[0] += 3
    now[0] = budget.search_deadline(2, 2)
    assert (now[0], budget.fits_left(TWO_SECONDS, 2)) == (105, 0)


def test_when_there_are_10_seconds_for_1000_trials_then_it_stops_early_with_a_winner(tmp_path):
    search = {"trials": 1000, "time_limit": 10}
    model = {"params": {"n_estimators": 20}, "max_rows": 2000}
    settings = settings_for(model=model, search=search, workers=1, run_dir=str(tmp_path))
    outcome = experiment.tune(settings, shops())
    assert 0 < outcome.trials.score.count() < 1000
    assert "The time limit cut the search short." in outcome.summary.warnings
    assert outcome.summary.winner.score > 0
    assert len(outcome.forecast) == 14
