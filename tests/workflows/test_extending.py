"""A feature and a metric from the user's own module."""

import numpy as np
import own_functions
import pytest
from forecasts import fitted, job_for, shops

import lagwise
from lagwise.cli import main

FRAME = shops(120, 1, ahead=3).assign(sales=lambda f: f.sales + 30 * (f.price - 2) ** 2)
NAME = "own_functions.squared_price"


def test_when_functions_are_given_then_the_feature_is_named_in_shap_and_the_metric_decides(
    tmp_path,
):
    model = {"family": "ridge", "features": [own_functions.squared_price], "multi_models": True}
    run = lagwise.tune(
        FRAME,
        time="day",
        target="sales",
        future_covariates="price",
        horizon=3,
        model=model,
        search="none",
        metric=own_functions.shortfall,
        run_dir=tmp_path,
        workers=1,
        verbose=False,
    )
    assert "squared_price" in run.explain().feature_names
    by_hand = own_functions.shortfall(run.holdout.actual, run.holdout.point)
    assert run.summary.holdout["own_functions.shortfall"] == pytest.approx(by_hand)
    assert run.leaderboard.score.notna().all()

    with pytest.raises(lagwise.LagwiseError, match=f"trusted=.{NAME}"):
        lagwise.load(tmp_path).forecast()
    again = lagwise.load(tmp_path, trusted=NAME).forecast()
    np.testing.assert_allclose(again.point, run.outcome.forecast.point)


def test_when_a_config_names_a_function_that_is_not_there_then_it_is_refused(tmp_path, capsys):
    FRAME.to_csv(tmp_path / "sales.csv", index=False)
    config = tmp_path / "mine.yaml"
    config.write_text(
        "model: {features: [own_functions.missing]}\ndata: {target: sales}\nworkers: 1"
    )
    assert main([str(config), f"data.path={tmp_path / 'sales.csv'}", f"run_dir={tmp_path / 'run'}"])
    assert "own_functions.missing cannot be imported" in capsys.readouterr().err


def test_when_a_feature_is_computed_then_it_is_handed_nothing_from_the_origin_on():
    model = {"features": [NAME], "lags": 5, "lags_past_covariates": 2, "repair": False}
    data = {"future_covariates": "price", "past_covariates": "visits"}
    job = job_for(FRAME, "ridge", model, data, horizon=3, holdout={"origins": 1})
    fit, window = fitted(job)
    own_functions.SEEN.clear()
    fit.core.predict(job.history, window.origins, False)
    assert len(own_functions.SEEN) == 3
    for step, (values, covariates) in enumerate(own_functions.SEEN):
        np.testing.assert_array_equal(values, FRAME.sales[112:117])
        np.testing.assert_array_equal(covariates["visits"], FRAME.visits[115:117])
        assert covariates["price"][-1] == FRAME.price[117 + step]
