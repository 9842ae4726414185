"""Vectorised smoothing and decomposition against statsmodels, and on planted series."""

import numpy as np
import pytest
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import Holt
from statsmodels.tsa.seasonal import seasonal_decompose

from lagwise.features import smoothing
from lagwise.features.decomposition import seasonal_indices

RNG = np.random.default_rng(0)
YEAR = 0.3 * np.sin(np.arange(12) * np.pi / 6)
BOTH = (smoothing.DRIFT, smoothing.DAMPED)


def test_when_the_parameters_are_fixed_then_the_filter_equals_holts(monkeypatch):
    monkeypatch.setattr(smoothing, "_LARGEST_LESSON", np.inf)
    values, (alpha, beta, slope) = RNG.normal(0.3, 1, 40).cumsum(), (0.4, 0.2, 0.5)
    level, trend, size = smoothing._filter(
        values[None],
        np.array([[alpha]]),
        np.array([[alpha * beta]]),
        0.9,
        np.zeros(1),
        np.array([slope]),
        fading=0.9,
        is_sparse=np.array([False]),
    )
    start = {"initial_level": values[:3].mean() - 2 * slope, "initial_trend": slope}
    holt = Holt(values, damped_trend=True, initialization_method="known", **start)
    fit = holt.fit(alpha, beta, damping_trend=0.9, optimized=False)
    faded = np.pi / 2 * np.average(np.abs(fit.resid), weights=0.9 ** np.arange(40)[::-1]) ** 2
    np.testing.assert_allclose(
        [level[0, 0], trend[0, 0], size[0, 0]], [fit.level[-1], fit.trend[-1], faded]
    )


def test_when_a_series_wanders_upward_then_theta_is_near_statsmodels():
    values = RNG.normal(0.5, 1, 64).cumsum() - 100
    ours = smoothing.smoothed(values[None], 1, 8, [smoothing.THETA]).at(0)[0]
    np.testing.assert_allclose(
        ours, ThetaModel(values, deseasonalize=False).fit().forecast(8), atol=0.5
    )


def test_when_a_season_is_steady_then_its_indices_are_the_classical_ones():
    values = np.tile(YEAR, 8) + 0.01 * np.arange(96) + RNG.normal(0, 0.01, 96)
    want = seasonal_decompose(values, period=12).seasonal[:12]
    np.testing.assert_allclose(seasonal_indices(values[None], 12)[0], want, atol=0.02)


def test_when_there_is_no_season_then_its_indices_shrink_toward_zero():
    assert np.abs(seasonal_indices(RNG.normal(size=(200, 48)), 12)).mean() < 0.05


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_when_series_are_seasonal_and_noisy_then_the_forecast_is_near_and_the_band_holds(gaps):
    truth = 100 * (1 + 0.004 * np.arange(84)) * np.tile(1 + YEAR, 7)
    values = truth * RNG.normal(1, 0.04, (300, 84))
    seen = np.where(RNG.random((300, 72)) < gaps, np.nan, values[:, :72])
    made = smoothing.smoothed(seen, 12, 12, BOTH)
    assert np.abs(made.at(0) / truth[72:] - 1).mean() < 0.03
    assert (
        0.76 < ((made.at(-1.28) < values[:, 72:]) & (values[:, 72:] < made.at(1.28))).mean() < 0.92
    )


def test_when_rows_are_padded_or_batched_then_each_gives_the_same():
    values = 50 + RNG.normal(size=(3, 36)).cumsum(axis=1)
    values[1, :12] = np.nan
    alone = smoothing.smoothed(values[1:2, 12:], 12, 5, BOTH).at(1)
    np.testing.assert_allclose(smoothing.smoothed(values, 12, 5, BOTH).at(1)[1], alone[0])


def test_when_one_old_value_was_wild_then_the_band_is_hardly_wider():
    values = np.random.default_rng(5).normal(-50, 1, 64)
    wild = np.where(np.arange(64) == 10, -30, values)
    made = smoothing.smoothed(np.array([values, wild]), 1, 4, [smoothing.DRIFT, smoothing.DAMPED])
    np.testing.assert_allclose(made.deviation, 1, atol=0.45)  # squared errors would give 2.7


def test_when_most_values_are_zero_then_the_level_is_their_mean():
    values = 5.0 * np.random.default_rng(6).binomial(1, 0.3, (200, 64))
    made = smoothing.smoothed(values, 1, 1, [smoothing.THETA, smoothing.DAMPED]).path
    assert made.mean() == pytest.approx(1.5, rel=0.06) and made.std() < 0.6
