"""Darts' own models in the race, against the same models called directly."""

import numpy as np
import pytest
from darts import TimeSeries
from darts.models import LightGBMModel, Theta
from forecasts import changed, default_of, every_pick, fitted, job_for, shops

from lagwise.core.errors import LagwiseError
from lagwise.models.blend import Members

FRAME = shops(100, 1)
PLAIN = {"events": False, "repair": False}
SALES, PRICE = (TimeSeries.from_dataframe(FRAME, "day", name) for name in ("sales", "price"))


def job_of(family, **model):
    data = {"future_covariates": "price"}
    return job_for(FRAME, family, PLAIN | model, data, horizon=3, holdout={"origins": 1})


def point(job):
    model, window = fitted(job)
    return model.predict(job.history, window.origins, False).point[0]


def test_when_the_model_is_local_then_it_equals_darts_own_fit_at_the_origin():
    want = Theta(2, 7).fit(SALES[:97]).predict(3).values()
    np.testing.assert_allclose(point(job_of("theta")), want)


def test_when_the_model_is_darts_stock_lightgbm_then_it_equals_darts_own():
    params = {"lags": 7, "n_estimators": 10, "min_child_samples": 5}
    twin = LightGBMModel(
        **params, lags_future_covariates=[0], output_chunk_length=3, random_state=0, verbose=-1
    )
    want = twin.fit(SALES[:97], future_covariates=PRICE).predict(3).values()
    np.testing.assert_allclose(
        point(job_of("darts", estimator="LightGBMModel", params=params)), want
    )


@pytest.mark.parametrize(
    "name",
    [
        "LightGBMModel",
        "XGBModel",
        "CatBoostModel",
        "LinearRegressionModel",
        "ExponentialSmoothing",
        "NaiveSeasonal",
    ],
)
def test_when_a_stock_model_is_used_then_it_adds_up_saves_and_cannot_leak(name):
    trees = {"n_estimators": 5} if name in ("LightGBMModel", "XGBModel", "CatBoostModel") else {}
    job = job_of("darts", estimator=name, params=trees)
    model, window = fitted(job)
    made = model.predict(job.history, window.origins, True)
    terms = model.explain(job.history, every_pick(window, [0]))
    np.testing.assert_allclose(terms.table.groupby("pick").contribution.sum(), made.point.ravel())
    assert "model-agnostic" in terms.method

    again = Members(default_of(job), job.task, ()).restore([model.state()], job.panel)
    later = changed(job, "targets", slice(97, None), lambda values: values * 1000)
    np.testing.assert_allclose(again.predict(later.history, window.origins, True).point, made.point)


def test_when_a_linear_model_is_explained_by_groups_then_the_price_gets_its_planted_effect():
    job = job_of("darts", estimator="LinearRegressionModel", params={"output_chunk_length": 1})
    model, window = fitted(job)
    table = model.explain(job.history, every_pick(window, [0])).table.query("source == 'price'")
    planted = -8 * (FRAME.price[97] - FRAME.price[:97].mean())
    assert table.contribution.iloc[0] == pytest.approx(planted, rel=0.3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"estimator": "os.mkdir"}, "not an installed Darts model"),
        ({"estimator": "Theta", "params": {"theeta": 1}}, "Did you mean 'theta'"),
        ({"estimator": "Theta", "lags": 3}, "model.params.lags"),
        ({}, "needs a class"),
    ],
)
def test_when_the_settings_are_wrong_then_they_are_refused_before_any_fit(model, message):
    job = job_of("darts", **model)
    with pytest.raises(LagwiseError, match=message):
        job.check(default_of(job))
