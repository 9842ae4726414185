"""The lag model against Darts' own regression models, given the same settings."""

import numpy as np
import pytest
from darts import TimeSeries
from darts.models import LightGBMModel
from forecasts import COVARIATES, default_of, every_pick, fitted, job_for, shops

FRAME = shops(days=110)


def darts_twin(mode, chunk):
    """Darts' own LightGBM model and ours, on the same lags and parameters."""
    params = {"n_estimators": 15, "learning_rate": 0.2, "num_leaves": 6, "min_child_samples": 5}
    params |= {"colsample_bytree": 1.0, "extra_trees": False, "max_bin": 255}
    lags = {"lags": [-7, -2, -1], "lags_future_covariates": [0], "output_chunk_length": chunk}
    ours = {"multi_models": mode, "transform": "none", "loss": "squared", "encoders": []}
    # Whole numbers are the same in single and double precision, so the trees split alike.
    frame = shops(150, 1).assign(
        sales=lambda f: f.sales.round(), price=lambda f: (9 * f.price).round()
    )
    model = lags | ours | {"half_life": None, "params": params, "events": False, "repair": False}
    job = job_for(frame, model=model, data={"future_covariates": "price"}, holdout={"origins": 1})
    series, price = (TimeSeries.from_values(frame[c].to_numpy()) for c in ("sales", "price"))
    twin = LightGBMModel(**lags, multi_models=mode, verbose=-1, n_jobs=1, **params)
    return job, twin.fit(series[:143], future_covariates=price), series[:143], price


@pytest.mark.parametrize(("mode", "chunk"), [(True, 1), (False, 3)])
def test_when_settings_are_darts_own_then_forecasts_equal_darts_lightgbm(mode, chunk):
    job, twin, series, price = darts_twin(mode, chunk)
    model, window = fitted(job)
    want = twin.predict(7, series, future_covariates=price, show_warnings=False).values()
    np.testing.assert_allclose(
        model.predict(job.history, window.origins, False).point[0], want, 1e-6
    )


def test_when_darts_can_explain_the_model_then_our_values_equal_its_own():
    from darts.explainability import ShapExplainer

    job, twin, series, price = darts_twin(True, 1)
    model, window = fitted(job)
    ours = model.explain(job.history, every_pick(window, [0])[:1]).table.set_index("feature")
    result = ShapExplainer(twin, series, background_future_covariates=price).explain(
        series, foreground_future_covariates=price
    )
    theirs = result.get_explanation(1).values()[-1]
    names = ["same weekday 7 days earlier", "2 days earlier", "1 day earlier"]
    names = [*(f"sales, {name}" for name in names), "price, at that time"]
    np.testing.assert_allclose(ours.loc[names, "contribution"], theirs, atol=1e-6)


def test_when_a_past_covariate_would_be_read_past_the_origin_then_its_lags_move_back():
    model = {"multi_models": True, "output_chunk_length": 1, "lags_past_covariates": [-1, -3]}
    assert default_of(job_for(FRAME, "ridge", model, COVARIATES))["lags_past_covariates"] == [
        -9,
        -7,
    ]
