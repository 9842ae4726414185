"""A row for each year and a column for each month, as budgets are kept."""

import calendar

import numpy as np
import pandas as pd
import pytest

from lagwise.core.settings.data import DataSettings
from lagwise.data import read_panel

ENGLISH = list(calendar.month_abbr)[1:]
GERMAN = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
VALUES = np.random.default_rng(0).integers(100, 900, (4, 12)).astype(float)
VALUES[-1, 9:] = np.nan  # the year is not over


def budget(months):
    table = pd.DataFrame(VALUES, columns=months)
    table.insert(0, "Year", range(2021, 2025))
    return table.assign(Total=table[months].sum(axis=1))


def assert_monthly(panel, series=0):
    assert panel.clock.times(np.array([0, 13])).tolist() == list(
        pd.to_datetime(["2021-01-01", "2022-02-01"])
    )
    np.testing.assert_array_equal(panel.targets.values[series, :45, 0], VALUES.ravel()[:45])
    assert panel.end[series] == 45


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("months", [ENGLISH, [m.upper() for m in ENGLISH], GERMAN.split()])
def test_when_months_are_columns_then_they_are_one_series_also_for_a_saved_run(
    tmp_path, months, layout
):
    table = budget(months)
    table.loc[4] = ["Total", *table.iloc[:, 1:].sum()]
    table.to_csv(tmp_path / "budget.csv", index=False)
    panel, saved = read_panel(DataSettings(path=str(tmp_path / "budget.csv"), layout=layout))
    assert_monthly(panel)
    assert_monthly(read_panel(saved, like=panel)[0])


def test_when_each_shop_has_its_years_then_each_is_a_series():
    table = pd.concat([budget(ENGLISH).assign(shop=name) for name in "ab"])
    panel, _ = read_panel(DataSettings(id="shop", target="sales"), table)
    assert panel.ids == ("a", "b") and panel.targets.names == ("sales",)
    assert_monthly(panel, 1)


def test_when_months_are_named_as_targets_then_they_stay_yearly_series():
    panel, _ = read_panel(DataSettings(layout="wide", target=ENGLISH), budget(ENGLISH))
    assert panel.targets.values.shape == (12, 4, 1)
