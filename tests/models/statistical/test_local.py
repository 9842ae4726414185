"""What all four families promise."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from forecasts import COVARIATES, changed, default_of, every_pick, fitted, job_for, shops, single

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Origins
from lagwise.core.space import Space
from lagwise.core.splits import Fold
from lagwise.features.calendar import FIELDS
from lagwise.models import families
from lagwise.models.blend import forecaster
from lagwise.models.serialization import Probe, Saved

QUICK = {
    "arima": {},
    "prophet_xgb": {"n_estimators": 40, "learning_rate": 0.2, "gamma": 0.01},
    "prophet_then_xgb": {"n_estimators": 40, "learning_rate": 0.2, "gamma": 0.01},
    "ar_net": {"epochs": 20, "hidden_layers": 2, "learning_rate": 0.03},
}
every_family = pytest.mark.parametrize("name", QUICK)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def quick_job(frame, name, data=None, **settings):
    return job_for(frame, name, {"params": QUICK[name]}, data, **settings)


def gappy(count=2):
    frame = shops(count=count, ahead=9)
    frame.loc[[3, 40, 41, 42, 90, 140, 141], "sales"] = np.nan
    frame.loc[[0, 50, 150], "price"] = np.nan
    return frame


@cache
def case(name):
    """Two shops, gaps, every kind of covariate, and a lead of two days."""
    job = quick_job(gappy(), name, COVARIATES, backtest={"gap": 2})
    model, window = fitted(job)
    return job, model, window, model.predict(job.history, window.origins, True)


def restored(job, model):
    files = Saved(
        default_of(job), job.task, [model.state()], np.ones(1), Probe([], [], [], [], [])
    ).files()
    saved = Saved.read(files)
    return forecaster(saved.values, saved.task).restore(saved.states[0], job.panel, ())


@every_family
def test_when_sales_follow_covariates_then_the_error_is_near_the_noise(name):
    _, _, window, forecasts = case(name)
    errors = np.abs(forecasts.point - window.actual) / (1 + window.origins.series[:, None, None])
    # The noise alone gives 0.8, and ignoring the price or the weather over 3.
    assert np.nanmean(errors) < 2
    assert (np.diff(forecasts.offsets) > 0).all()


@every_family
def test_when_data_changes_from_an_origin_on_then_its_forecast_does_not(name):
    job, _, window, before = case(name)
    at = np.unique(window.origins.at)[1]
    for role, start in (("targets", at), ("past", at), ("future", at + 2 + 7)):
        job = changed(job, role, slice(start, None), lambda values: 1 - values)
    after = fitted(job)[0].predict(job.history, window.origins, True)
    early = window.origins.at <= at
    np.testing.assert_allclose(after.point[early], before.point[early], rtol=1e-12)
    np.testing.assert_allclose(after.offsets[early], before.offsets[early], rtol=1e-12)
    assert not np.allclose(after.point[~early], before.point[~early])


@pytest.mark.parametrize("name", ["arima", "ar_net"])
def test_when_the_level_jumps_after_the_cutoff_then_later_origins_follow_it(name):
    job = job_for(single(100 + np.random.default_rng(1).normal(size=400).cumsum()), name)
    model, window = fitted(job)
    moved = changed(job, "targets", slice(window.origins.at[0], None), lambda values: values + 10)
    before, after = (model.predict(j.history, window.origins, False).point for j in (job, moved))
    assert (after[0] == before[0]).all()
    assert (after - before)[1:, 0].min() > 5


@every_family
def test_when_the_window_slides_then_older_values_are_not_learned(name):
    job = quick_job(shops(count=1), name)
    other = changed(job, "targets", slice(0, 90), lambda values: -values)
    states = [fitted(one, Fold((-10,), window=60))[0].state() for one in (job, other)]
    assert states[0] == states[1]
    assert len(states[0]["lines"]) == 1


@every_family
def test_when_explained_then_the_terms_sum_to_the_forecast(name):
    job, model, window, forecasts = case(name)
    rows = [0, 1, len(window.origins) - 1]
    table = model.explain(job.history, every_pick(window, rows)).table
    sums = table.groupby("pick")["contribution"].sum()
    np.testing.assert_allclose(sums, forecasts.point[rows].ravel(), rtol=1e-6)
    assert set(table.loc[table["source"] == "weather", "label"]) == {"sun", "rain"}
    price = table[(table["source"] == "price") & (table["pick"] < 7)].dropna(subset="value")
    assert price["value"].corr(price["contribution"]) < -0.9
    if "prophet" in name:
        assert {"Prophet's weekly season", FIELDS["dayofweek"].title} <= set(table["feature"])
    stacked = "Prophet's prediction, as a feature" in set(table["feature"])
    assert stacked == (name == "prophet_then_xgb")


@every_family
def test_when_saved_and_restored_then_it_forecasts_exactly_the_same(name):
    job, model, window, before = case(name)
    after = restored(job, model).predict(job.history, window.origins, True)
    np.testing.assert_array_equal(after.point, before.point)
    np.testing.assert_array_equal(after.offsets, before.offsets)


@every_family
def test_when_newer_data_starts_later_with_a_new_shop_then_each_keeps_its_model(name):
    job, model, _, _ = case(name)
    newer = gappy(count=3).query("day >= '2023-01-05'").replace({"s2": "a new one"})
    newer = quick_job(newer.sort_values(["shop", "day"]), name, COVARIATES, backtest={"gap": 2})
    model = restored(job, model)

    def ahead(job, shop):
        series = np.array([job.panel.ids.index(shop)])
        return model.predict(job.history, Origins(series, job.panel.end[series]), False).point

    np.testing.assert_allclose(ahead(newer, "s1"), ahead(job, "s1"), rtol=0.01)
    assert np.ptp(ahead(newer, "a new one")) > 20  # a fit of its own, not a flat last value
    assert ahead(newer, "a new one").mean() == pytest.approx(3 * 47, rel=0.2)


@every_family
def test_when_series_are_short_constant_or_exact_then_each_gets_a_sensible_forecast(name):
    rng, steps = np.random.default_rng(0), np.arange(120)
    series = {
        "constant": np.full(120, 5.0),
        "line": 2.0 * steps,
        "one value": np.where(steps == 119, 7.0, np.nan),
        "twelve values": np.where(steps >= 108, rng.normal(50, 1, 120), np.nan),
        "every other step": np.where(steps % 2, rng.normal(1e9, 1e6, 120), np.nan),
    }
    parts = [pd.DataFrame({"day": steps, "shop": k, "sales": v}) for k, v in series.items()]
    job = quick_job(pd.concat(parts), name, {"season": 4})
    model, window = fitted(job, Fold((0,)))
    forecasts = model.predict(job.history, window.origins, True)
    point = dict(zip(job.panel.ids, forecasts.point[..., 0], strict=True))
    assert np.isfinite(forecasts.offsets).all()
    assert (point["constant"] == 5).all()
    assert (point["one value"] == 7).all()
    np.testing.assert_allclose(point["line"], 2 * np.arange(120, 127), rtol=0.01)
    np.testing.assert_allclose(point["twelve values"], 50, rtol=0.15)
    np.testing.assert_allclose(point["every other step"], 1e9, rtol=0.01)


def test_when_there_are_two_targets_then_each_is_forecast_as_if_alone():
    points = []
    for target in (["sales", "returns"], "returns"):
        job = job_for(shops(), "arima", data={"target": target})
        model, window = fitted(job, Fold((-14, -7)))
        points.append(model.predict(job.history, window.origins, False).point[..., -1])
    np.testing.assert_allclose(*points)


@pytest.mark.parametrize("name", ["prophet_xgb", "prophet_then_xgb", "ar_net"])
def test_when_a_searched_key_changes_then_so_does_the_forecast(name):
    frame = shops(days=120, count=1)
    frame["sales"] += np.abs(np.arange(120) - 70)
    space = Space.parse(job_for(frame, name).searched())
    job = quick_job(frame, name, COVARIATES)
    base = default_of(job)
    base["params"] |= {"min_child_weight": 2} if "prophet" in name else {}

    def point(**params):
        model, window = fitted(job, values=base | {"params": base["params"] | params})
        return model.predict(job.history, window.origins, False).point

    usual = point()
    assert len(space.dimensions) == (5 if name == "ar_net" else 10)
    for (_, key), dimension in space.dimensions.items():
        other = dimension.high if key in ("gamma", "max_depth") else dimension.low
        assert np.abs(point(**{key: other}) - usual).max() > 1e-4, key


@pytest.mark.parametrize("name", ["arima", "prophet_xgb", "ar_net"])
def test_when_a_round_is_cheap_then_it_learns_less_and_only_the_series_asked_for(name):
    job = quick_job(shops(days=680), name)
    model = forecaster(default_of(job), job.task)
    model.fit(job.history, job.training(Fold((0,)), fidelity=0.1))
    learn, lengths = model.core.learn, []
    model.core.learn = lambda line, at, *rest: lengths.append(len(at)) or learn(line, at, *rest)
    model.predict(job.history, Origins(np.array([1]), job.panel.end[:1]), False)
    assert lengths == [400]


def test_when_there_are_many_series_then_only_a_cheap_round_leaves_some_out():
    frame = shops(count=60)
    local, pooled = job_for(frame, "arima"), job_for(frame)
    counts = [len(set(local.fold_window(0, share).origins.series)) for share in (0.03, 0.1, 1)]
    assert counts == [4, 6, 60]
    # A sweep ranks families by their full folds.
    np.testing.assert_array_equal(local.fold_window(0).actual, pooled.fold_window(0).actual)


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("ar_net", {"lags": 7}, "Use model.params.lags"),
        ("arima", {"transform": "log1p"}, "model.transform does not apply"),
        ("arima", {"params": {"maxp": 1}}, "Did you mean 'max_[pP]'"),
        ("arima", {"params": {"max_d": {"low": 0, "high": 3}}}, "model.params.max_d=3"),
        ("arima", {"encoders": ["weekday"]}, "not a calendar field"),
        ("prophet_xgb", {"params": {"changepoint_range": 2}}, "changepoint_range=2"),
        ("prophet_xgb", {"params": {"max_dept": 2}}, "Did you mean 'max_depth'"),
    ],
)
def test_when_a_setting_is_wrong_then_it_is_refused_before_any_fit(name, model, message):
    with pytest.raises(LagwiseError, match=message):
        job = job_for(shops(), name, model)
        job.check(default_of(job))


def test_when_prophet_is_missing_then_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(families, "find_spec", lambda name: None)
    with pytest.raises(LagwiseError, match=r"pip install .*\[prophet\]"):
        families.family("prophet_then_xgb")
    assert families.family("arima").title == "ARIMA"
