import time
from types import SimpleNamespace

import pytest
from forecasts import default_of, job_for, settings_for, shops, tuned

from lagwise.core.splits import Fold
from lagwise.core.trial import Candidate, Score, Trial
from lagwise.workflows.budget import Budget

# A fit on all the data takes two seconds, and one on a fold half as long.
JOB = SimpleNamespace(
    before=lambda fold: SimpleNamespace(cost=lambda _: 1 if fold.cutoff else 2),
    splits=SimpleNamespace(folds=[Fold((-9,))], final=Fold((0,))),
)
JOB.sample = JOB
DEFAULT = Candidate({})
FINALISTS = [Trial(DEFAULT, "finished", {0: Score(1, seconds=1)})]


@pytest.fixture
def now(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return clock


@pytest.mark.parametrize("workers", [1, 2, 8])
@pytest.mark.parametrize("limit", [40, 60, 600])
def test_when_the_search_runs_to_its_deadline_then_a_full_blend_still_fits(now, limit, workers):
    budget = Budget(limit, 100, JOB, workers)
    now[0] += 3
    now[0] = budget.search_deadline(DEFAULT)
    fits = budget.fits_left(FINALISTS)
    assert fits >= 6
    assert now[0] + fits / workers * 2 - 100 == pytest.approx(limit, rel=0.1)


def test_when_the_limit_is_short_then_the_search_keeps_half_and_nothing_extra_is_fitted(now):
    budget = Budget(4, 100, JOB, 2)
    now[0] += 3
    now[0] = budget.search_deadline(DEFAULT)
    assert (now[0], budget.fits_left(FINALISTS)) == (105, 0)


def test_when_there_are_10_seconds_for_1000_trials_then_it_stops_early_with_a_winner(tmp_path):
    search = {"trials": 1000, "time_limit": 10}
    model = {"params": {"n_estimators": 20}, "max_rows": 2000}
    settings = settings_for(model=model, search=search, workers=1, run_dir=str(tmp_path))
    outcome = tuned(settings, shops())
    assert 0 < outcome.trials.score.count() < 1000
    assert "The time limit cut the search short." in outcome.summary.warnings
    assert outcome.summary.winner.score > 0
    assert len(outcome.forecast) == 14


@pytest.mark.parametrize("family", ["lgbm", "arima"])
def test_when_the_holdout_is_most_of_the_data_then_a_final_fit_counts_as_more_work(family):
    job = job_for(shops(400), family, holdout={"origins": 45})
    default = Candidate(default_of(job))
    assert job.before(job.splits.holdout[0]).cost(default) == job.cost(default)
    assert job.before(job.splits.final).cost(default) > job.before(job.splits.folds[-1]).cost(
        default
    )
