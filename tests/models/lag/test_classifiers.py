import numpy as np
import pytest
from forecasts import changed, default_of, fitted, settings_for
from labels import EVENTS, class_job, payments, states
from sklearn.metrics import roc_auc_score

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Picks
from lagwise.core.space import Space
from lagwise.core.trial import Candidate
from lagwise.models.blend import forecaster
from lagwise.models.serialization import Probe, Saved

FAMILIES = ["lgbm", "xgboost", "catboost"]
TWO, THREE = states(), states(("low", "mid", "high"))


def probabilities(job, values=None):
    model, window = fitted(job, values=values)
    return model.predict(job.history, window.origins, False).point


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("frame", "horizon", "mode"), [(TWO, 1, "pooled"), (THREE, 3, "pooled"), (TWO, 2, True)]
)
def test_when_fitted_then_it_learns_adds_up_and_is_the_same_once_saved(
    family, frame, horizon, mode
):
    job = class_job(frame, family, {"multi_models": mode}, horizon=horizon)
    model, window = fitted(job)
    made = model.predict(job.history, window.origins, False).point
    flat = made.reshape(-1, made.shape[2])
    assert flat.sum(axis=1) == pytest.approx(1)
    assert roc_auc_score(window.actual.reshape(flat.shape), flat) > 0.75

    rows, steps, classes = np.indices(made[:6].shape).reshape(3, -1)
    table = model.explain(job.history, Picks(window.origins[rows], steps, classes)).table
    sums = table.groupby("pick").contribution.sum().to_numpy()
    assert sums == pytest.approx(made[:6].ravel(), abs=1e-5)
    sizes = table[table.feature != "base"].groupby("feature").contribution.agg("std")
    assert sizes.idxmax() == "heat, at that time"

    saved = Saved.read(
        Saved(
            default_of(job), job.task, [model.state()], np.empty((1, 0)), Probe([], [], [], [], [])
        ).files()
    )
    again = forecaster(saved.values, saved.task).restore(saved.states[0], job.panel, ())
    assert np.array_equal(again.predict(job.history, window.origins, False).point, made)


@pytest.mark.parametrize("family", FAMILIES)
def test_when_a_searched_key_changes_then_so_does_the_model(family):
    job = class_job(TWO, family, {"params": {"n_estimators": 8}})
    space = Space.parse(job.searched())
    assert len(space.dimensions) >= 3
    for key, dimension in space.dimensions.items():
        ends = [job.repair(space.fill({key: dimension.at(share)})) for share in (0, 1)]
        assert not np.allclose(probabilities(job, ends[0]), probabilities(job, ends[1])), key


@pytest.mark.parametrize("frame", [TWO, THREE])
def test_when_the_grid_is_used_then_its_six_models_differ(frame):
    grid = settings_for(experiments="catboost_grid").model
    job = class_job(frame, "catboost", grid | {"params": grid["params"] | {"n_estimators": 4}})
    space, depth, share = Space.parse(job.searched()), ("params", "depth"), ("params", "subsample")
    assert {k: d.values for k, d in space.dimensions.items()} == {depth: (6, 7, 8), share: (0.8, 1)}
    samples = [space.fill({depth: d, share: s}) for d in (6, 7, 8) for s in (0.8, 1.0)]
    assert len({probabilities(job, job.repair(one)).tobytes() for one in samples}) == 6


@pytest.mark.parametrize(("horizon", "gap"), [(1, 0), (3, 2)])
def test_when_later_labels_and_past_covariates_change_then_earlier_forecasts_do_not(horizon, gap):
    job = class_job(THREE, horizon=horizon, backtest={"gap": gap})
    at = job.window(job.splits.holdout).origins.at
    other = changed(job, "targets", slice(at[0], None), lambda codes: (codes + 1) % 3)
    other = changed(other, "past", slice(at[0], None), lambda values: -values)
    before, after = probabilities(job), probabilities(other)
    assert np.array_equal(before[at == at[0]], after[at == at[0]])
    assert not np.allclose(before, after)


def test_when_labels_repeat_each_week_then_lags_alone_forecast_them():
    frame = states(ahead=0).assign(sales=np.resize(list("aabacca"), 480))
    job = class_job(frame, model={"encoders": []}, data={}, horizon=7)
    assert (probabilities(job).argmax(axis=2) == job.window(job.splits.holdout).codes).all()


def test_when_covariates_alone_are_used_then_recent_labels_do_not_matter():
    job = class_job(TWO, model={"lags": None})
    cutoff = job.window(job.splits.holdout).origins.at[0]
    flipped = changed(job, "targets", slice(cutoff, None), lambda codes: 1 - codes)
    assert np.array_equal(probabilities(job), probabilities(flipped))


@pytest.mark.parametrize("family", FAMILIES)
def test_when_a_fold_has_one_class_then_auc_skips_it_and_log_loss_does_not(family):
    frame = TWO.assign(sales=TWO.sales.mask(TWO.day < "2023-05-08", "idle"))
    job = class_job(frame, family, metric="roc_auc")
    first, second, third = (job.evaluate(Candidate(default_of(job)), f, 1.0) for f in range(3))
    assert (first.loss, first.error, first.metrics["accuracy"]) == (None, None, 1)
    assert second.metrics["roc_auc"] == 0.5  # it was trained on one class
    assert third.loss == pytest.approx(1 - third.metrics["roc_auc"])


def test_when_baselines_forecast_then_they_give_the_last_label_and_the_earlier_shares():
    frame = states(count=1, ahead=0)
    job = class_job(frame)
    window, busy = job.window(job.splits.holdout), (frame.sales == "busy").to_numpy()
    last, shares = (job.kind.baseline(name, window).point[:, 0, 1] for name in job.baselines)
    lasted = np.mean(np.diff(busy[: window.origins.at[0]]) == 0)
    assert last == pytest.approx(
        np.where(busy[window.origins.at - 1], lasted, 1 - lasted), abs=0.005
    )
    assert shares == pytest.approx(busy[: window.origins.at[0]].mean())


def test_when_events_share_times_then_no_time_is_on_both_sides_of_a_cutoff():
    frame = payments()
    job = class_job(frame.sample(frac=1, random_state=0), data=EVENTS, backtest={"folds": 5})
    splits, times = job.kind.with_refits(job.splits, 17, job.panel), frame["at"].to_numpy()
    scored = []
    for fold in (*splits.folds, *splits.holdout):
        at = job.window([fold]).origins.at
        assert times[job.training(fold).cutoffs[0] - 1] < times[at].min()
        scored += list(at)
    assert len(splits.folds) == 5
    assert scored == list(range(scored[0], job.panel.end[0]))


def test_when_events_share_a_time_then_the_last_label_comes_from_an_earlier_one():
    frame = payments()
    job = class_job(frame, data=EVENTS)
    window = job.window(job.splits.holdout)
    earlier = [frame.outcome[frame["at"] < frame["at"][at]].iloc[-1] for at in window.origins.at]
    said = job.kind.baseline("last_label", window).point[:, 0, 1]
    assert np.array_equal(said > 0.5, np.array(earlier) == "fraud")


@pytest.mark.parametrize(
    ("labels", "data", "classes"),
    [
        (("1.0", "0"), {}, ("0", "1")),
        (("Yes", "No"), {}, ("No", "Yes")),
        (("idle", "busy"), {}, ("idle", "busy")),
        (("idle", "busy"), {"positive": "idle"}, ("busy", "idle")),
        (("10", "2", "1"), {}, ("1", "2", "10")),
    ],
)
def test_when_labels_are_read_then_the_positive_one_is_last(labels, data, classes):
    frame = states(labels, count=1, ahead=0)
    panel = class_job(frame, data=data).panel
    assert panel.classes == classes
    read = np.array(classes)[panel.targets.values[0, :, 0].astype(int)]
    assert list(read) == list(frame.sales.str.removesuffix(".0"))


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (TWO, {"metric": "mae"}, "metric=mae scores amounts.*roc_auc"),
        (TWO, {"data": {"target": "heat"}}, "from 2 to 50 labels"),
        (TWO.assign(sales="idle"), {}, "has 1 "),
        (TWO, {"data": {"target": ["sales", "crew"]}}, "one column of labels"),
        (TWO, {"data": {"positive": "lazy"}}, "data.positive=lazy"),
        (TWO.assign(crew=TWO.sales.str[0]), {}, "'crew'.*one value for each label"),
        (payments(), {"data": EVENTS, "horizon": 3}, "horizon"),
        (payments(), {"data": EVENTS | {"future_covariates": []}}, "Name those known.*amount"),
        (payments().assign(at="2024-01-01"), {"data": EVENTS}, "too few different times"),
    ],
)
def test_when_the_request_cannot_work_then_the_message_says_why(frame, settings, message):
    with pytest.raises(LagwiseError, match=message):
        class_job(frame, **settings)
