import numpy as np
import pytest
from statsmodels.tsa.stattools import acf

from lagwise.core.correlation import autocorrelation


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_when_series_are_correlated_then_each_matches_statsmodels(gaps):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(2, 80)).cumsum(axis=1) * [[1], [1000]]
    series[rng.random(series.shape) < gaps] = np.nan
    expected = [acf(one, nlags=10, missing="conservative")[1:] for one in series]
    np.testing.assert_allclose(autocorrelation(series, 10), expected)


@pytest.mark.parametrize("value", [3.0, np.nan])
def test_when_a_series_does_not_vary_then_it_has_no_autocorrelation(value):
    assert np.isnan(autocorrelation(np.full(9, value), 2)).all()
