"""Each check on arrival refuses its fault, and lets ordinary rough data pass."""

import numpy as np
import pandas as pd
import pytest
from daily import DATES, KNOWN, STORES, day, sales

from lagwise import LagwiseError
from lagwise.core.settings import DataSettings
from lagwise.data import read_panel
from lagwise.data.arrival import check_arrival
from lagwise.data.delivery import Delivery

CHECKS = ("stale", "gap", "blank", "gone", "units", "unfinished")


def deliverer(history, **roles):
    kept, settings = read_panel(DataSettings(target="sales", id="store", **roles), history)
    return lambda table: Delivery(read_panel(settings, table, like=kept)[0], kept)


def failed(delivery):
    return list(check_arrival(delivery, 4, np.full_like(delivery.given(), np.nan), CHECKS))


def times(table, factor, since=0):
    return table.assign(sales=table.sales * np.where(table.date >= DATES[since], factor, 1))


@pytest.fixture(scope="module")
def deliver():
    return deliverer(sales())


FAULTS = {
    "cents": (times(day(0), 100), ["units"]),
    "thousands": (times(day(0), 0.001), ["units"]),
    "pounds for a week": (times(sales(KNOWN, KNOWN + 7), 2.2), ["units"]),
    "all restated": (times(sales(0, KNOWN + 1), 1.6), ["units"]),
    "half a day": (times(sales(0, KNOWN + 3), 0.5, KNOWN + 2), ["unfinished"]),
    "a day of zeros": (times(day(0), 0), ["unfinished"]),
    "one series left": (day(0, ["east"]), ["gone"]),
    "other ids": (day(0, ["E", "N", "S", "W"]), ["gone"]),
    "an old export": (sales(0, KNOWN - 1), ["stale"]),
    "a mistyped date": (day(200), ["gap"]),
    "a whole export": (sales(0, KNOWN + 1), []),
    "a late series": (day(0, STORES[1:]), []),
    "a missed day": (day(1), []),
    "a promotion": (times(day(0), 2), []),
    "one wild value": (day(0).assign(sales=lambda t: t.sales * [1, 1, 1, 1000]), []),
    "yesterday completed": (times(sales(KNOWN - 1, KNOWN), 1.5), []),
}


@pytest.mark.parametrize("name", FAULTS)
def test_when_data_arrives_then_only_its_own_fault_is_found(deliver, name):
    table, expected = FAULTS[name]
    assert failed(deliver(table)) == expected


def test_when_a_check_is_not_waived_then_the_refusal_says_how_to_waive_it(deliver):
    delivery = deliver(times(day(0, ["east"]), 100))
    with pytest.raises(LagwiseError, match=r"3 of 4 .* update\.accept=\[gone,units\]$"):
        check_arrival(delivery, 4, np.full_like(delivery.given(), np.nan), ["units"])


def test_when_the_model_foresaw_a_quiet_day_then_it_is_not_unfinished(deliver):
    delivery = deliver(times(day(0), 0.3))
    assert check_arrival(delivery, 4, delivery.given(), ()) == {}


def test_when_a_covariate_is_empty_or_in_other_units_then_it_is_found():
    def priced(table):
        return table.assign(price=np.random.default_rng(0).uniform(2, 3, len(table)))

    deliver, today = deliverer(priced(sales()), past_covariates="price"), priced(day(0))
    assert failed(deliver(today)) == []
    assert failed(deliver(today.assign(price=np.nan))) == ["blank"]
    assert failed(deliver(today.assign(price=100 * today.price))) == ["units"]


def test_when_most_shops_never_have_a_sunday_row_then_they_are_not_gone():
    table = sales(0, KNOWN + 7)
    table = table[(table.date.dt.dayofweek < 6) | (table.store == "east")]
    sunday = table.date[table.date.dt.dayofweek == 6].max()
    assert failed(deliverer(table[table.date < sunday])(table[table.date == sunday])) == []


ROUGH = {
    "counts": lambda rng: rng.poisson(3, len(DATES)),
    "sparse": lambda rng: (rng.random(len(DATES)) < 0.2) * rng.geometric(0.2, len(DATES)),
    "skewed": lambda rng: rng.lognormal(3, 0.5, len(DATES)),
    "around zero": lambda rng: rng.normal(0, 5, len(DATES)),
}


@pytest.mark.parametrize("kind", ROUGH)
def test_when_one_series_is_merely_rough_then_it_passes(kind):
    values = ROUGH[kind](np.random.default_rng(1)).astype(float)
    table = pd.DataFrame({"date": DATES, "store": "east", "sales": values})
    whole = read_panel(DataSettings(target="sales", id="store"), table)[0]
    for stop in range(340, 400):
        kept, new = (
            whole.with_targets(
                np.where((np.arange(400) < end)[:, None], whole.targets.values, np.nan)
            )
            for end in (stop, stop + 1)
        )
        assert failed(Delivery(new, kept)) == []


def test_when_data_is_laid_over_the_history_then_given_values_win_and_none_is_lost(deliver):
    table = pd.concat([times(sales(100, 110, ["west"]), 1.1), day(0, ["north", "new"])])
    table.iloc[3, 2] = np.nan
    merged = deliver(table).merged
    expected = pd.concat([sales(), table]).pivot_table("sales", "store", "date", "last")
    assert merged.ids == (*STORES, "new")
    np.testing.assert_array_equal(merged.targets.values[..., 0], expected.loc[list(merged.ids)])
