import numpy as np
import pytest
from forecasts import default_of, every_pick, fitted, job_for, single
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from lagwise.core.space import Space
from lagwise.core.splits import Fold
from lagwise.models.statistical.sarima import Orders, Process


def simulated(ar=(1,), ma=(1,), n=500, seed=0):
    return lfilter(ma, ar, np.random.default_rng(seed).normal(size=n))


def chosen(job, **bounds):
    values = default_of(job)
    model, _ = fitted(job, Fold((0,)), values | {"params": values["params"] | bounds})
    return Process(**model.state()["lines"][0][2]["process"])


@pytest.mark.parametrize(("d", "seasonal_d"), [(0, 0), (1, 0), (0, 1), (1, 1), (2, 1)])
def test_when_coefficients_are_given_then_forecasts_match_a_kalman_filter(d, seasonal_d):
    given = {"ar": [0.5, -0.2], "ma": [0.3], "seasonal_ar": [0.4], "seasonal_ma": [-0.5]}
    process, values = Process(season=4, d=d, D=seasonal_d, **given), simulated(n=200).cumsum()
    oracle = SARIMAX(values, order=(2, d, 1), seasonal_order=(1, seasonal_d, 1, 4))
    expected = oracle.filter([*np.concatenate(list(given.values())), 1.0]).get_forecast(9)
    ours = process.completed(np.append(values, np.full(9, np.nan)))[-9:]
    np.testing.assert_allclose(ours, expected.predicted_mean, atol=1e-5)
    deviations = np.sqrt(np.cumsum(process.responses(9) ** 2))
    np.testing.assert_allclose(deviations, expected.se_mean, rtol=1e-5)


def test_when_fitted_then_coefficients_are_near_those_of_maximum_likelihood():
    values = simulated(np.convolve([1, -0.6], [1, 0, 0, 0, -0.5]), [1, 0.4], n=800)
    ours = Process(season=4).fitted(Orders(1, 1, 1, 0), values, np.isfinite(values))
    oracle = SARIMAX(values, order=(1, 0, 1), seasonal_order=(1, 0, 0, 4)).fit(disp=False)
    np.testing.assert_allclose(ours.ar + ours.ma + ours.seasonal_ar, oracle.params[:3], atol=0.02)


def test_when_there_is_a_gap_then_it_takes_the_forecast_from_before_it():
    filled = Process(d=1, ar=[0.5]).completed(np.array([10, 14, np.nan, np.nan, 99, np.nan]))
    np.testing.assert_allclose(filled, [10, 14, 16, 17, 99, 140])


def test_when_a_fifth_is_missing_then_the_mean_and_the_coefficient_are_still_found():
    values = 100 + simulated([1, -0.7], n=900)
    values[np.random.default_rng(1).random(900) < 0.2] = np.nan
    bounds = {"max_p": 1, "max_d": 0, "max_q": 0, "max_P": 0, "max_Q": 0}
    job = job_for(single(values), "arima", {"params": bounds}, {"season": 7})
    model, window = fitted(job)
    fit = model.state()["lines"][0][2]
    assert fit["mean"] == pytest.approx(100, abs=0.3)
    assert fit["process"]["ar"] == pytest.approx([0.7], abs=0.07)
    reason, described = model.explain(job.history, every_pick(window, [0])).notes
    assert reason.startswith("ARIMA has no SHAP values")
    assert f"ARIMA(1,0,0)(0,0,0)[7]; AR {fit['process']['ar'][0]:.4g};" in described


@pytest.mark.parametrize(
    ("key", "low", "high", "values"),
    [
        ("max_p", 1, 5, simulated([1, -0.3, 0.4, -0.5])),
        ("max_q", 1, 5, simulated(ma=[1, 0.5, 0.6, 0.7])),
        ("max_d", 0, 2, simulated().cumsum()),
        ("max_P", 0, 3, simulated([1, *[0] * 6, -0.6])),
        ("max_Q", 0, 3, simulated(ma=[1, *[0] * 6, 0.7])),
        ("max_D", 0, 1, simulated() + 10 * (np.arange(500) % 7)),
    ],
)
def test_when_a_bound_is_raised_then_the_order_that_the_data_needs_is_chosen(
    key, low, high, values
):
    job = job_for(single(values), "arima")
    tight, loose = (chosen(job, **{key: bound}) for bound in (low, high))
    orders = [(vars(one) | one.orders._asdict())[key[-1]] for one in (tight, loose)]
    assert orders[0] <= low < orders[1] <= high


@pytest.mark.parametrize("length", [11, 19, 45])
def test_when_the_space_is_sampled_then_every_sample_fits_within_its_bounds(length):
    job = job_for(single(simulated(n=100).cumsum() + 5 * (np.arange(100) % 7)), "arima")
    space, rng = Space.parse(job.searched()), np.random.default_rng(length)
    for shares in [np.zeros(6), np.ones(6), *rng.random((10, 6))]:
        pairs = zip(space.dimensions.items(), shares, strict=True)
        values = job.repair(space.fill({key: one.at(share) for (key, one), share in pairs}))
        model, window = fitted(job, Fold((length - 100,)), values)
        assert np.abs(model.predict(job.history, window.origins, False).point).max() < 500
        process = Process(**model.state()["lines"][0][2]["process"])
        orders = vars(process) | process.orders._asdict()
        assert all(orders[key[-1]] <= bound for key, bound in values["params"].items())


def test_when_the_season_is_long_then_fourier_terms_follow_it():
    wave = 50 + 20 * np.sin(np.arange(1300) * 2 * np.pi / 288)
    job = job_for(single(wave + simulated(n=1300), freq="5min"), "arima", horizon=72)
    model, window = fitted(job)
    point = model.predict(job.history, window.origins, False).point[..., 0]
    assert np.abs(point - wave[window.positions]).max() < 1.5
    assert default_of(job)["params"]["max_P"] == 0
