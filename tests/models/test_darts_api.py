"""`LagModel` and a run's winner, driven as a Darts user would, through public names alone."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.metrics import mae
from darts.models import ConformalNaiveModel, NaiveEnsembleModel, RegressionEnsembleModel
from darts.models.forecasting.forecasting_model import GlobalForecastingModel
from forecasts import FEW_TREES, default_of, job_for, shops

import lagwise
from lagwise.api.configs import options
from lagwise.core.splits import Fold
from lagwise.models.blend import Members, blended
from lagwise.models.darts_api.blend import Blend, backtest
from lagwise.models.darts_api.series import PanelSeries
from lagwise.models.families import FAMILIES

FRAME = shops(90, ahead=9)
ROLES = {"future_covariates": "price", "past_covariates": "visits", "static_covariates": "region"}


def grouped(column, frame=FRAME, **options):
    rows = frame.dropna(subset=column)
    return TimeSeries.from_group_dataframe(rows, "shop", "day", column, **options)


SALES = grouped("sales", static_cols="region", drop_group_cols="shop")
GIVEN = {"past_covariates": grouped("visits"), "future_covariates": grouped("price")}
FIRST = {name: group[0] for name, group in GIVEN.items()}


def values(forecasts):
    if isinstance(forecasts, TimeSeries):
        return [(forecasts.start_time(), list(forecasts.components), forecasts.values())]
    return [one for part in forecasts for one in values(part)]


def assert_same(got, want):
    for (*keys, made), (*wanted, expected) in zip(values(got), values(want), strict=True):
        assert keys == wanted
        np.testing.assert_allclose(made, expected, rtol=1e-5)


def drive(model, path):
    """Every call that a Darts user makes of a fitted model."""
    point = model.predict(4, SALES, **GIVEN)
    assert [one.start_time() for one in point] == [pd.Timestamp("2023-04-02")] * 2
    assert_same(model.predict(4, SALES[1], *(group[1] for group in GIVEN.values())), point[1])
    bands = model.predict(4, SALES[0], **FIRST, predict_likelihood_parameters=True)
    assert list(bands.components) == ["sales_q0.100", "sales_q0.500", "sales_q0.900"]
    draws = model.predict(4, SALES[0], **FIRST, num_samples=4000, random_state=1).all_values()
    width = np.ptp(bands.values(), axis=1, keepdims=True)
    found = np.quantile(draws[:, 0], [0.1, 0.5, 0.9], axis=1).T
    assert (np.abs(found - bands.values()) < 0.06 * width).all()

    asked = {"start": 80, "forecast_horizon": 4, "stride": 5, "retrain": False, **FIRST}
    fast = model.historical_forecasts(SALES[0], last_points_only=False, **asked)
    slow = model.historical_forecasts(
        SALES[0], last_points_only=False, enable_optimization=False, **asked
    )
    assert_same(fast, slow)
    by_hand = np.mean([mae(SALES[0], one) for one in slow])
    assert model.backtest(SALES[0], metric=mae, **asked) == pytest.approx(by_hand)
    assert len(model.residuals(SALES[0], last_points_only=True, **asked)) == 2

    model.save(str(path / "model.pkl"))
    assert_same(type(model).load(str(path / "model.pkl")).predict(4, SALES, **GIVEN), point)
    again = model.untrained_model()
    with pytest.raises(ValueError, match="must be fit"):
        again.predict(4, SALES, **GIVEN)
    assert np.isfinite(again.fit(SALES[0], **FIRST).predict(4).values()).all()


def test_when_lag_model_is_given_a_users_series_then_every_darts_call_works(tmp_path):
    drive(lagwise.LagModel(output_chunk_length=4, **FEW_TREES).fit(SALES, **GIVEN), tmp_path)


def winner(*families, **settings):
    trees = {"lgbm", "xgboost", "catboost", "random_forest", "prophet_xgb", "prophet_then_xgb"}
    own = {
        "sklearn": {"estimator": "sklearn.linear_model.Ridge"},
        "darts": {"estimator": "NaiveDrift"},
    }
    jobs = [
        job_for(
            FRAME,
            name,
            own.get(name, {}) | ({"params": FEW_TREES} if name in trees else {}),
            ROLES,
            horizon=4,
            **settings,
        )
        for name in families
    ]
    job, values = jobs[0], blended([1] * len(jobs), [default_of(job) for job in jobs])
    return job, Members(values, job.task).fit(job.history, job.training(Fold((0,))))


REGRESSIONS = [
    name
    for name in FAMILIES
    if "classifier" not in name and name != "chronos2" and options("model").count(name)
]


@pytest.mark.parametrize("families", [*zip(REGRESSIONS), ("ridge", "arima")], ids="+".join)
def test_when_a_winner_of_any_family_is_given_a_users_series_then_every_darts_call_works(
    families, tmp_path
):
    job, members = winner(*families)
    drive(Blend.of(members, job.panel), tmp_path)


def test_when_a_run_is_loaded_then_its_model_predicts_what_it_forecasts(tmp_path):
    model = {"params": FEW_TREES, "holidays": "US"}
    asked = {"horizon": 4, "search": {"trials": 3}, "run_dir": tmp_path, "workers": 1}
    lagwise.tune(FRAME, time="day", id="shop", target="sales", model=model, **ROLES, **asked)
    run = lagwise.load(tmp_path)
    assert isinstance(run.model, GlobalForecastingModel)
    table, stacked = run.forecast(), lambda made: np.vstack([one.values() for one in made])
    for given in ({"series": SALES, **GIVEN}, run.series()):
        np.testing.assert_allclose(stacked(run.model.predict(4, **given))[:, 0], table.point)
        bands = run.model.predict(4, **given, predict_likelihood_parameters=True)
        np.testing.assert_allclose(stacked(bands), table[["q0.1", "q0.5", "q0.9"]])
    parts = [w * stacked(one.predict(4, SALES, **GIVEN))[:, 0] for w, one in run.models]
    np.testing.assert_allclose(sum(parts), table.point)


@pytest.mark.parametrize("mode", [True, False, "pooled"])
@pytest.mark.parametrize(("chunk", "shift"), [(1, 0), (3, 0), (9, 0), (7, 2)])
@pytest.mark.parametrize("lags", [[-7, -14], None, {"sales": [-2, -7], "default_lags": 3}])
def test_when_the_search_backtests_then_it_equals_darts_slow_loop(mode, chunk, shift, lags):
    model = {"multi_models": mode, "output_chunk_length": chunk, "output_chunk_shift": shift}
    model |= {"lags": lags, "lags_past_covariates": 2, "lags_future_covariates": [-1, 0]}
    data = ROLES | {"target": ["sales", "returns"], "future_covariates": ["price", "weather"]}
    job = job_for(FRAME, "ridge", model, data, holdout={"origins": 1})
    fold = job.splits.holdout[0]
    members = Members(default_of(job), job.task).fit(job.history, job.training(fold))
    window = job.window([fold])
    slow = Blend.of(members, job.panel).historical_forecasts(
        **PanelSeries(job.history, window.origins, 9).arguments(),
        start="end",
        forecast_horizon=7,
        retrain=False,
        last_points_only=False,
        enable_optimization=False,
    )
    assert slow[0][0].start_time() == job.panel.clock.times(window.positions[0])[0]
    fast = window.bounded(backtest(members, job.history, window.origins, False).point)
    np.testing.assert_allclose(fast, [one[0].values() for one in slow], rtol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{}, {"last_points_only": False, "overlap_end": True}, {"predict_likelihood_parameters": True}],
)
@pytest.mark.parametrize("shift", [0, 2])
def test_when_several_series_are_backtested_then_the_fast_path_equals_the_slow(options, shift):
    model = lagwise.LagModel(output_chunk_length=3, output_chunk_shift=shift, model="ridge")
    series = [SALES[0], SALES[1][5:]]
    model.fit([one[:70] for one in series], **GIVEN)
    asked = {"start": -12, "start_format": "position", "forecast_horizon": 3, "stride": 4}
    asked |= {"retrain": False, **GIVEN, **options}
    slow = model.historical_forecasts(series, enable_optimization=False, **asked)
    assert_same(model.historical_forecasts(series, **asked), slow)


def test_when_no_argument_is_given_then_it_beats_seasonal_naive_at_any_horizon():
    series = grouped("sales", shops(200, 1))[0]
    train, price = series[:170], grouped("price", shops(200, 1))[0]
    made = lagwise.LagModel().fit(train, future_covariates=price).predict(30)
    repeated = np.resize(train.values()[-7:, 0], 30)
    assert mae(series, made) < 0.6 * np.abs(series.values()[170:, 0] - repeated).mean()


def test_when_it_is_wrapped_in_darts_own_models_then_they_forecast():
    def fresh():
        return lagwise.LagModel(lags=14, output_chunk_length=3, model="ridge")

    series = SALES[0].with_static_covariates(None)
    fitted = fresh().fit(series)
    band = ConformalNaiveModel(fitted, [0.1, 0.5, 0.9]).predict(
        3, predict_likelihood_parameters=True
    )
    np.testing.assert_allclose(band.values()[:, 1], fitted.predict(3).values()[:, 0], rtol=0.03)
    assert_same(NaiveEnsembleModel([fresh(), fresh()]).fit(series).predict(3), fitted.predict(3))
    stacked = RegressionEnsembleModel([fresh(), fresh()], 20).fit(series[:-3]).predict(3)
    assert mae(series, stacked) < 10
    assert fresh().backtest(series, start=80, forecast_horizon=3, stride=5, metric=mae) < 10


def test_when_future_covariates_end_too_soon_then_the_needed_time_is_named():
    model = lagwise.LagModel(model="ridge").fit(
        SALES[0], future_covariates=FIRST["future_covariates"]
    )
    with pytest.raises(ValueError, match="needed up to 2023-04-13"):
        model.predict(12)
