"""Backtests against Darts' own slow, plain ways of getting the same numbers."""

import numpy as np
import pytest
from darts import TimeSeries
from darts.models import LightGBMModel
from forecasts import COVARIATES, FEW_TREES, default_of, every_pick, fitted, job_for, shops

from lagwise.core.forecasts import Origins
from lagwise.features.inputs import Inputs
from lagwise.models.lag.backtest import darts_inputs, darts_model
from lagwise.models.lag.estimator import LagEstimator

FRAME = shops(days=110)


def cut_at(inputs, series, origin):
    """One series as Darts' arguments, built without the code under test's blocks and runs."""
    panel, layout, pad = inputs.panel, inputs.layout, 150
    sources = {"target": panel.targets, "past": panel.past, "future": panel.future}
    groups = {}
    for channel in layout.channels:
        length = origin + 40 if channel.group == "future" else origin
        column = np.full(pad + length, np.nan)
        if channel.role in sources:
            known = sources[channel.role].values[series, :length, channel.column]
            column[pad : pad + len(known)] = known
        elif channel.role == "calendar":
            column[pad:] = panel.clock.times(np.arange(length)).dayofweek
        elif channel.role == "static":
            column[:] = panel.static.values[series, channel.column]
        else:
            y = panel.targets.values[series, :origin, channel.column]
            column[:] = y.mean() if channel.role == "mean" else np.abs(np.diff(y)).mean()
        groups.setdefault(channel.group, {})[channel.component] = column
    names = {"target": "series", "past": "past_covariates", "future": "future_covariates"}
    return {
        names[group]: TimeSeries.from_values(np.array(list(c.values())).T, columns=list(c))
        for group, c in groups.items()
    }


@pytest.mark.parametrize("mode", [True, False, "pooled"])
@pytest.mark.parametrize(("chunk", "shift"), [(1, 0), (3, 0), (7, 0), (9, 0), (7, 2)])
@pytest.mark.parametrize("lags", [5, [-7, -14], None, {"sales": [-2, -7], "default_lags": 3}])
def test_when_backtested_then_it_equals_a_loop_of_predict_on_cut_inputs(mode, chunk, shift, lags):
    model = {
        "multi_models": mode,
        "output_chunk_length": chunk,
        "output_chunk_shift": shift,
        "lags": lags,
        "lags_past_covariates": 2,
        "encoders": ["dayofweek"],
        "lags_future_covariates": {"price": [-1, 0, 2], "default_lags": {"past": 0, "future": 1}},
        "transform": "scale",
    }
    data = COVARIATES | {"target": ["sales", "returns"]}
    job = job_for(FRAME, "ridge", model, data, holdout={"origins": 2})
    forecaster, window = fitted(job)
    got = forecaster.predict(job.history, window.origins, bands=False).point
    inputs = Inputs(job.history, forecaster.config, forecaster.core.layout, 7)
    for row, (series, origin) in enumerate(
        zip(window.origins.series, window.origins.at, strict=True)
    ):
        plain = forecaster.core.darts().predict(
            7, **cut_at(inputs, series, origin), show_warnings=False
        )
        assert plain.start_time() == 150 + origin + shift
        np.testing.assert_allclose(got[row], plain.values(), rtol=1e-5)


@pytest.mark.parametrize("shift", [0, 2])
def test_when_origins_go_as_a_run_then_each_equals_its_own_tape(shift):
    job = job_for(
        shops(400, 1),
        model={"params": FEW_TREES, "output_chunk_shift": shift, "lags": 300},
        data=COVARIATES,
    )
    forecaster, _ = fitted(job)
    origins = Origins(np.zeros(30, dtype=int), 330 + 2 * np.arange(30))
    together = forecaster.predict(job.history, origins, bands=False).point
    for row in (0, 13, 29):
        alone = forecaster.predict(job.history, origins[[row]], bands=False).point
        np.testing.assert_array_equal(together[row], alone[0])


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
    model = lags | ours | {"half_life": None, "params": params}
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


def test_when_darts_builds_the_training_rows_then_the_model_is_the_same():
    model = {"multi_models": True, "output_chunk_length": 1, "lags": 4, "half_life": None}
    model |= {"transform": "none", "loss": "squared", "encoders": ["dayofweek"]}
    job = job_for(shops(110, 1), "ridge", model, {"future_covariates": "price"})
    ours, window = fitted(job)
    inputs = Inputs(job.history, ours.config, ours.layout, 7)
    arguments = cut_at(inputs, 0, window.origins.at[0])
    arguments = {name: series[150:] for name, series in arguments.items()}
    plain = darts_model(ours.layout, LagEstimator(ours.layout, ours.config, job.task))
    plain.fit(**arguments)
    want = plain.predict(7, **arguments, show_warnings=False).values()
    np.testing.assert_allclose(
        ours.predict(job.history, window.origins[:1], False).point[0], want, 1e-6
    )


def test_when_origins_go_as_a_tape_then_it_holds_nothing_from_the_origin_on():
    job = job_for(
        FRAME, "ridge", {"multi_models": True, "lags": 3, "lags_past_covariates": 1}, COVARIATES
    )
    model, window = fitted(job)
    tape = darts_inputs(
        Inputs(job.history, model.config, model.core.layout, 7), window.origins[:1], 7
    )
    assert np.isfinite(tape["series"].values()).sum() == 3
    assert np.isnan(tape["past_covariates"].values()[3:]).all()


def test_when_a_past_covariate_would_be_read_past_the_origin_then_its_lags_move_back():
    model = {"multi_models": True, "output_chunk_length": 1, "lags_past_covariates": [-1, -3]}
    assert default_of(job_for(FRAME, "ridge", model, COVARIATES))["lags_past_covariates"] == [
        -9,
        -7,
    ]
