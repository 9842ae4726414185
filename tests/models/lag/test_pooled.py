"""The pooled method's own parts: the size of a row, and the ridge model."""

import numpy as np
import pytest
from forecasts import FEW_TREES, every_pick, fitted, job_for, single
from sklearn import linear_model

from lagwise.core.forecasts import Origins
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.lag.ridge import Ridge


def fading_rows(rng, count):
    """The first value's effect fades with the step, and the second has none."""
    steps, values = rng.integers(1, 13, count), rng.normal(size=(count, 2))
    return np.column_stack([steps, values]), values[:, 0] / np.sqrt(steps)


def test_when_an_effect_fades_with_the_step_then_the_ridge_model_follows_and_credits_it():
    rng = np.random.default_rng(0)
    features, labels = fading_rows(rng, 4000)
    ridge = Ridge(Spec("squared", 0)).fit(TrainingRows(features, labels, np.ones(len(labels))))
    features, labels = fading_rows(rng, 500)
    one_slope = features @ np.linalg.lstsq(features, labels)[0]
    allowed = np.abs(one_slope - labels).mean() / 4
    assert np.abs(ridge.predict(features) - labels).mean() < allowed
    assert np.abs(ridge.contributions(features)[:, 1] - labels).mean() < allowed


def test_when_rows_have_weights_then_the_ridge_model_agrees_with_scikit_learn():
    rng = np.random.default_rng(1)
    features, labels = fading_rows(rng, 500)
    labels, weights = 3 + labels + rng.normal(size=500), rng.exponential(size=500)
    ridge = Ridge(Spec("squared", 0)).fit(TrainingRows(features, labels, weights))
    plain, near = (
        (a - a.mean(axis=0)) / a.std(axis=0) for a in (features, features[:, :1] ** -0.5)
    )
    both = np.hstack([plain, plain * near])
    expected = linear_model.Ridge(0.05 * 500).fit(both, labels, weights).predict(both)
    np.testing.assert_allclose(ridge.predict(features), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_when_a_series_turns_wild_then_its_band_widens_within_weeks(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=420) * np.where(np.arange(420) < 405, 1, 8)
    job = job_for(single(100 + noise), model={"params": FEW_TREES})
    model, _ = fitted(job)
    origins = Origins(np.zeros(2, dtype=int), np.array([405, 420]))
    calm, wild = np.ptp(model.predict(job.history, origins, bands=True).offsets, axis=-1)
    assert wild.mean() > 3.5 * calm.mean()


def test_when_a_series_plunges_below_zero_under_a_logarithm_then_its_forecast_stays_in_sight():
    steps = np.convolve(np.random.default_rng(0).normal(0, 0.02, 311), np.ones(12), "valid")
    values = 40 * np.exp(steps.cumsum() / 4)  # changes persist, so the model extends them
    values[-13:] = [30, 10, -3, -17, -50, -125, *np.zeros(7)]
    model = {"transform": "log1p", "multi_models": "pooled", "pooled": {"linear": 0.9}}
    model, window = fitted(job_for(single(values), model=model, holdout={"origins": 1}))
    point = model.predict(window.history, window.origins, bands=False).point.ravel()
    assert -4 * max(125, values.max()) < point.min() < -125
    terms = model.explain(window.history, every_pick(window, [0])).table
    np.testing.assert_allclose(terms.groupby("pick").contribution.sum(), point, rtol=1e-5)


@pytest.mark.parametrize("mode", ["pooled", True])
def test_when_few_lags_are_in_sight_then_they_do_not_bound_a_signed_target(mode):
    wind = np.random.default_rng(0).choice([-1.0, 1.0], 300)
    wind[-8:] = [0, *-np.ones(7)]
    frame = single(100 * wind + np.random.default_rng(1).normal(size=300), wind=wind)
    model = {"transform": "log1p", "multi_models": mode, "lags": 1, "lags_future_covariates": [0]}
    model["pooled"] = {"level": "history"}
    data = {"future_covariates": ["wind"], "known_ahead": ["wind"]}
    model, window = fitted(job_for(frame, "linear", model, data, holdout={"origins": 1}))
    assert model.predict(window.history, window.origins, bands=False).point[0, 0, 0] < -50
