import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from search.toys import SPACE, Bowl, Inline, Notebook, search, standings, true_loss

from lagwise.core.errors import LagwiseError
from lagwise.core.space import Space
from lagwise.core.trial import Candidate
from lagwise.search import describe_space, trials_table
from lagwise.search.rule import RULE, fits_ahead, spread

DEFAULT = Candidate(Space.parse(SPACE).fill({}))


def ids(result):
    return {trial.candidate.id for trial in result.trials}


def with_status(result, status):
    return [trial for trial in result.trials if trial.status == status]


@pytest.mark.parametrize("folds", [3, 4, 5])
def test_when_48_race_then_the_best_wins_for_a_small_share_of_the_work(folds):
    workers = Inline(Bowl())
    result = search(workers=workers, trials=48, folds=folds, seed=folds)
    best = min(true_loss(trial.candidate.values) for trial in result.trials)
    assert true_loss(result.best.candidate.values) == best
    # 47 on one cheap fold, 9 of them on three larger ones, and 2 on every fold at full size.
    assert sum(call[2] for call in workers.calls) == pytest.approx(
        0.03 * 47 + 0.1 * 9 * 3 + 2 * folds
    )
    assert len(result.trials) == 48
    assert len(result.finalists) >= 2
    assert len({(c.id, *rest) for c, *rest in workers.calls}) == len(workers.calls)


def test_when_the_default_is_poor_then_it_still_runs_first_and_finishes():
    workers = Inline(Bowl())
    result = search(workers=workers, trials=30)
    assert [(c.id, fidelity) for c, _, fidelity in workers.calls[:4]] == [(DEFAULT.id, 1.0)] * 4
    assert result.finalists[-1].candidate.id == DEFAULT.id
    assert ids(search(sampler="none")) == {DEFAULT.id}


@pytest.mark.parametrize("sampler", ["lhs", "random", "grid", "refine"])
def test_when_racing_is_off_then_the_same_candidates_all_finish_or_are_skipped(sampler):
    space = SPACE | {"cost": {"choices": [1, 1, 50]}}
    raced, full = (search(space, sampler=sampler, race=race, trials=24) for race in (True, False))
    assert ids(raced) == ids(full)
    assert {t.status for t in full.trials} <= {"finished", "skipped"}
    assert len(with_status(raced, "skipped")) == len(with_status(full, "skipped"))


def test_when_results_arrive_in_any_order_then_the_standings_are_the_same():
    space = {"x": {"choices": [0.1, 0.5]}, "z": {"low": 0, "high": 99}}  # many ties
    space["fault"] = {"choices": [None, None, "raise", "late"]}
    runs = [standings(search(space, workers=Inline(Bowl(), s), trials=40)) for s in (None, 1, 2)]
    assert runs[0] == runs[1] == runs[2]


def test_when_only_two_differ_then_each_runs_once_and_only_in_full():
    workers = Inline(Bowl())
    result = search({"x": {"choices": [0.1, 0.7]}}, workers=workers, trials=20)
    assert [trial.candidate.values["x"] for trial in result.finalists] == [0.7, 0.1]
    assert [fidelity for _, _, fidelity in workers.calls] == [1.0] * 8


def test_when_candidates_are_costly_or_ruled_out_then_they_are_skipped_with_the_reason():
    result = search(SPACE | {"cost": {"choices": [1, 50]}, "ban": {"choices": [0, 0, 1]}})
    for trial in result.trials:
        values = trial.candidate.values
        reason = "do not go together" if values["ban"] else "default candidate's work"
        assert (trial.status == "skipped") == bool(values["ban"] or values["cost"] == 50)
        assert trial.status != "skipped" or reason in trial.error


def test_when_a_costly_value_is_pinned_or_on_a_grid_then_it_runs():
    assert not with_status(search(SPACE | {"cost": 1e6}), "skipped")
    assert not with_status(search({"cost": {"choices": [1, 1e6, 2]}}, sampler="grid"), "skipped")


@pytest.mark.parametrize("fault", ["raise", "late", "inf"])
def test_when_some_trials_fail_then_the_cause_is_kept_and_two_still_finish(fault):
    result = search(SPACE | {"fault": {"choices": [None, fault, fault]}}, trials=30)
    assert [trial.candidate.values["fault"] for trial in result.finalists] == [None] * 2
    (cause,) = {trial.error for trial in with_status(result, "failed")}
    assert ("finite" if fault == "inf" else "ValueError: bad luck") in cause


def test_when_all_fail_or_are_ruled_out_then_the_causes_are_grouped():
    with pytest.raises(LagwiseError, match=r"(?s)failed.*4 × ValueError: bad luck"):
        search(SPACE | {"fault": {"choices": ["raise", "inf"]}}, trials=8)
    with pytest.raises(LagwiseError, match="16 × ValueError: bad luck"):
        search(SPACE | {"fault": "late"}, trials=16)
    with pytest.raises(LagwiseError, match=r"(?s)ruled out.*8 × x and ban"):
        search(SPACE | {"ban": True}, trials=8)


def test_when_the_newest_fold_cannot_be_scored_then_the_race_uses_others():
    result = search(job=Bowl(blank_fold=3), trials=30)
    assert result.best.candidate.id == search(trials=30).best.candidate.id


def test_when_many_finish_then_only_the_finalists_and_the_default_hold_arrays():
    result = search(race=False, trials=20)
    for trial in result.trials:
        assert len(trial.scores) == 4
        for score in trial.scores.values():
            is_kept = trial in (*result.finalists, result.default)
            kept = {"point": np.full(3, score.loss)} if is_kept else {}
            np.testing.assert_equal(score.arrays, kept)


def test_when_refining_then_more_candidates_lie_near_the_optimum():
    def near(sampler):
        runs = [search(sampler=sampler, trials=32, seed=seed) for seed in range(5)]
        assert all(len(run.trials) == 32 for run in runs)
        return sum(true_loss(t.candidate.values) < 0.04 for run in runs for t in run.trials)

    assert near("refine") > 2 * near("lhs")


@pytest.mark.parametrize("sampler", ["lhs", "refine"])
def test_when_stopped_after_any_score_then_resuming_does_only_the_rest(sampler):
    journal = Notebook()
    unbroken = standings(search(journal=journal, sampler=sampler, trials=12))
    for count in range(len(journal) + 1):
        workers, partial = Inline(Bowl()), Notebook(list(journal.items())[:count])
        resumed = search(workers=workers, journal=partial, sampler=sampler, trials=12)
        assert standings(resumed) == unbroken
        assert len(workers.calls) == len(journal) - count


class TestTimeLimit:
    @pytest.fixture(autouse=True)
    def clock(self, monkeypatch):
        """Time passes only as fits sleep."""
        now = [0.0]
        monkeypatch.setattr(time, "monotonic", lambda: now[0])
        monkeypatch.setattr(time, "sleep", lambda seconds: now.append(now.pop() + seconds))

    @pytest.mark.parametrize("sampler", ["lhs", "refine", "grid"])
    @pytest.mark.parametrize("limit", [20, 30, 60])
    def test_when_trials_are_too_many_then_later_rounds_still_happen(self, sampler, limit):
        options = {"sampler": sampler, "trials": 1000, "grid_points": 30}
        result = search(job=Bowl(seconds=1), deadline=limit, **options)
        assert 0.7 * limit < time.monotonic() <= limit + 1
        assert result.cut_short
        assert len(result.finalists) >= 2
        assert all(len(trial.scores) == 4 for trial in result.finalists)
        assert true_loss(result.best.candidate.values) < 0.05

    def test_when_the_limit_is_ample_then_it_changes_nothing(self):
        limited = search(job=Bowl(seconds=1), deadline=60, trials=48)
        assert standings(limited) == standings(search(trials=48))
        assert not limited.cut_short

    @pytest.mark.parametrize("race", [True, False])
    @pytest.mark.parametrize(("limit", "folds"), [(-1, 0), (0.5, 0), (2.5, 2), (4.05, 4), (6.5, 4)])
    def test_when_no_rival_finishes_then_the_default_wins(self, race, limit, folds):
        best = search(job=Bowl(seconds=1), deadline=limit, trials=50, race=race).best
        assert (best.candidate.id, len(best.scores)) == (DEFAULT.id, folds)
        assert (best.status == "finished") == (folds == 4)


def test_when_work_is_planned_then_it_matches_the_fits_made_and_progress_ends_full():
    heard, workers = [], Inline(Bowl())
    search(workers=workers, trials=48, progress=lambda _, done, total: heard.append(done / total))
    made = Counter(fidelity for _, _, fidelity in workers.calls)
    planned = fits_ahead(RULE, 48, 4)
    assert made[1.0] == planned[1.0]
    assert made.total() == pytest.approx(sum(planned.values()), rel=0.1)
    assert heard == sorted(heard)
    assert (heard[0], heard[-1]) == (0, 1)


def test_when_folds_are_visited_then_the_newest_is_first_and_they_spread():
    assert spread(5) == [4, 0, 2, 3, 1]
    assert spread(1) == [0]


def test_when_tabulated_then_scores_are_the_metric_and_mixed_choices_are_text(tmp_path):
    model = SPACE | {"p": {"mode": {"choices": [True, "pooled", [-7, -14], None]}}}
    model["fault"] = {"choices": [None, None, "raise"]}
    result, space = search(model), Space.parse(model)
    table = trials_table(result, space, "r2", 4)
    by_fold = [1 - true_loss(result.best.candidate.values) - fold for fold in range(4)]
    top = table.iloc[0]
    assert list(top.filter(like="fold_")) == pytest.approx(by_fold)
    assert [top["score"], top["std"]] == pytest.approx([np.mean(by_fold), np.std(by_fold, ddof=1)])
    assert top["model.x"] == result.best.candidate.values["x"]
    assert set(table["model.p.mode"]) == {"true", "pooled", "[-7, -14]", "null"}
    assert table.query("status == 'failed'")["score"].isna().all()
    assert set(describe_space(space)) == set(table.filter(like="model.").columns)
    table.to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), table)
