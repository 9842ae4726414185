"""Finalists whose forecasts miss by a fixed amount, so a blend misses by the mean of those."""

import numpy as np
import pytest
from forecasts import job_for, shops

from lagwise.core.trial import Candidate, Score, Trial
from lagwise.evaluation.selection import choose

JOB = job_for(shops(), metric="mae")


def missing_by(miss):
    scores = {}
    for fold in range(len(JOB.splits.folds)):
        point = JOB.fold_window(fold).actual + miss
        offsets = np.zeros((*point.shape, len(JOB.task.levels)))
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
    choice = choose(JOB, [missing_by(miss) for miss in misses], most, default)
    assert list(choice.weights) == [missing_by(miss).candidate.id for miss in members]
    assert choice.scores == pytest.approx([abs(np.mean(members))] * len(JOB.splits.folds))
