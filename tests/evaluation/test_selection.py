"""Finalists whose forecasts miss by a fixed amount, so a blend misses by the mean of those."""

import numpy as np
import pytest
from forecasts import job_for, shops

from lagwise.core.trial import Candidate, Score, Trial
from lagwise.evaluation.selection import choose

JOB = job_for(shops(400), metric="mae")


def missing_by(miss, job=JOB):
    scores = {}
    for fold in range(len(job.splits.folds)):
        point = job.fold_window(fold).actual + miss
        offsets = np.zeros((*point.shape, len(job.task.levels)))
        scores[fold] = Score(abs(miss), arrays={"point": point, "offsets": offsets})
    return Trial(Candidate({"family": "lgbm", "miss": miss}), "finished", scores)


@pytest.mark.parametrize(
    ("misses", "most", "default", "members"),
    [
        ([1, 1.2, -2], 2, None, [1, -2]),  # errors that cancel beat a better rank
        ([1, 1.02, 1.1], 3, 1.1, [1, 1.02, 1.1]),  # a small lead may be luck
        ([1, 1.02, 1.5], 3, 1.5, [1, 1.02]),
        ([1, 1.02, 1.1], 3, 1, [1]),  # never behind the default candidate
        ([1, -1], 1, None, [1]),
    ],
)
def test_when_finalists_are_blended_then_only_near_equals_join(misses, most, default, members):
    choice = choose(
        JOB, [missing_by(miss) for miss in misses], most, default and missing_by(default)
    )
    assert list(choice.weights) == [missing_by(miss).candidate.id for miss in members]
    assert choice.scores == pytest.approx([abs(np.mean(members))] * len(JOB.splits.folds))


def weights(job, own, other, prior=0.0, most=3):
    contenders = {"naive": missing_by(other, job)}
    return choose(
        job, [missing_by(own, job)], most, None, contenders, {"naive": prior}
    ).weights.get("naive", 0)


SHORT = job_for(shops(40, 1), metric="mae")


def test_when_a_contender_is_far_better_or_worse_then_it_gets_all_or_nothing_whatever_the_prior():
    assert weights(JOB, 2, 1) == weights(SHORT, 3, 1) == weights(JOB, 2, 1, most=1) == 1
    assert weights(JOB, 1, 2, prior=0.5) == weights(SHORT, 1, 9, prior=1.0) == 0


def test_when_a_lead_is_small_then_only_a_long_backtest_moves_the_weights_from_their_prior():
    assert weights(SHORT, 1, 1.1, prior=0.8) >= 0.6
    assert weights(JOB, 1, 1.1, prior=0.8) == 0


def test_when_folds_are_few_then_the_default_candidate_stays_in_the_blend():
    trials = [missing_by(miss, SHORT) for miss in (1, 1.01, 1.02, 1.1)]
    assert trials[-1].candidate.id in choose(SHORT, trials, 3, trials[-1]).weights


@pytest.mark.parametrize(("miss", "joins"), [(0.9, False), (0.1, True)])
def test_when_folds_are_few_then_only_a_clear_lead_joins_the_default_candidate(miss, joins):
    default, rival = missing_by(1, SHORT), missing_by(miss, SHORT)
    assert (rival.candidate.id in choose(SHORT, [rival, default], 3, default).weights) == joins


@pytest.mark.parametrize("luck", [-1.1, 0.01])
def test_when_folds_are_few_then_a_picked_finalists_luck_earns_its_family_no_more_weight(luck):
    default, lucky = missing_by(1.2, SHORT), missing_by(luck, SHORT)
    others = {"naive": missing_by(1, SHORT)}, {"naive": 1.0}
    searched = choose(SHORT, [lucky, default], 3, default, *others)
    assert (
        searched.weights["naive"] == choose(SHORT, [default], 3, default, *others).weights["naive"]
    )
