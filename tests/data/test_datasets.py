import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries, datasets

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.data import read_panel
from lagwise.models.datasets import darts_table, series_table


def monthly(name, values, **static):
    times = pd.date_range("2020-01-01", periods=len(values), freq="MS")
    series = TimeSeries.from_times_and_values(times, np.array(values, float), columns=[name])
    return series.with_static_covariates(pd.Series(static)) if static else series


def test_when_given_darts_series_then_values_and_roles_carry_over():
    series = [monthly("y", [1, 2, 3], size=5), monthly("y", [4, 5], size=8)]
    table, settings = series_table(series, future_covariates=monthly("price", [9, 8, 7, 6]))
    panel, _ = read_panel(settings, table)
    nan = np.nan
    np.testing.assert_array_equal(panel.targets.values[..., 0], [[1, 2, 3, nan], [4, 5, nan, nan]])
    assert panel.future.values[..., 0].tolist() == [[9, 8, 7, 6]] * 2
    assert panel.static.values.tolist() == [[5], [8]]


def test_when_a_dataset_is_named_then_darts_loads_it(monkeypatch):
    monkeypatch.setattr(datasets.WineDataset, "load", lambda self: monthly("Y", [1, 2, 3]))
    table, settings = darts_table(DataSettings(dataset="wine", start="2020-02"))
    assert read_panel(settings, table)[0].targets.values.ravel().tolist() == [2, 3]


def test_when_a_dataset_is_misspelt_then_the_nearest_is_suggested():
    with pytest.raises(LagwiseError, match="Did you mean 'AirPassengersDataset'"):
        darts_table(DataSettings(dataset="AirPasengersDataset"))
