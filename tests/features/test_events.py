from dataclasses import replace

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from event_panels import WEEK, days, forecast, found_in, names, noisy, on, panel_of
from scipy.stats import binom, norm

from lagwise.core.panel import Column, Columns, NamedPeriod
from lagwise.features.events.evidence import evidence
from lagwise.features.events.placed import Placed
from lagwise.features.events.rules import rule_dates


def assert_recovers(dates, ordinary, truth, unseen, region=None, tolerance=8, **more):
    truth = np.atleast_2d(truth)
    made = forecast(panel_of(dates, noisy(truth), **more), ordinary, unseen, region)
    assert np.abs(truth - ordinary)[:, -unseen:].max() > 2 * tolerance
    np.testing.assert_allclose(made, truth[:, -unseen:], atol=tolerance)


def from_easter(dates):
    return np.array([(date.date() - easter(date.year)).days for date in dates])


@pytest.mark.parametrize(
    ("kind", "key", "rule"),
    [
        ("weekday", (5, 2, 6), lambda d: (d.month == 5) & d.isin(_range("WOM-2SUN"))),
        (
            "weekday",
            (8, -1, 0),
            lambda d: (d.month == 8) & d.isin(_range(pd.offsets.LastWeekOfMonth(weekday=0))),
        ),
        ("date", (2, 29), lambda d: on(d, 2, 29)),
        ("month day", (-1,), lambda d: d.is_month_end),
        ("month day", (30,), lambda d: d.day == 30),
        ("working day", (1,), lambda d: d.isin(_range("BMS"))),
        ("working day", (-1,), lambda d: d.isin(_range("BME"))),
    ],
)
def test_when_a_rule_gives_dates_then_pandas_agrees(kind, key, rule):
    dates = _range("D")
    made = pd.to_datetime(rule_dates(kind, key, range(2019, 2027)), unit="D")
    assert list(made) == list(dates[rule(dates)])


def _range(freq):
    return pd.date_range("2019-01-01", "2026-12-31", freq=freq)


def test_when_scores_agree_then_the_evidence_never_overstates_the_binomial_tail():
    scores = np.random.default_rng(0).normal(1.5, 1, (200, 9))
    chances = norm.sf(-np.sort(-scores, axis=1))
    exact = -binom.logsf(np.arange(9), 9, chances).min(axis=1)
    assert (evidence(scores) <= exact + 1e-9).all()
    assert evidence(np.array([2.0, 3.0, 9.0])) == pytest.approx(-3 * norm.logsf(2))


@pytest.mark.parametrize(
    ("end", "factor"),
    [
        ("2024-12-31", lambda d: 1 + on(d, 12, 24) - on(d, 12, 25)),
        (
            "2024-12-01",
            lambda d: 1 + ((d.month == 11) & (d.weekday == 4) & d.day.isin(range(23, 30))),
        ),
        ("2025-05-01", lambda d: 1 - 0.6 * (from_easter(d) == 1)),
        ("2022-09-05", lambda d: 1 + d.is_month_end),
        ("2025-01-05", lambda d: (1 + (d.day == 1)) * (1 - 0.8 * on(d, 1, 1))),
    ],
    ids=["dates", "nth weekday", "easter", "month end", "two on one day"],
)
def test_when_a_day_came_three_times_then_it_is_found_unasked(end, factor):
    dates, usual = days("2021-09-01", end)
    assert_recovers(dates, usual, usual * np.asarray(factor(dates)), 14)


def test_when_a_spike_came_once_then_it_is_no_event_even_if_it_is_flagged():
    dates, usual = days("2021-06-01", "2024-10-20")
    once = dates == "2023-10-12"
    assert not names(found_in(panel_of(dates, noisy(usual * (1 + 5 * once)), flag=once)))


@pytest.mark.parametrize("kind", ["heavy", "trend", "season", "sparse", "walk"])
@pytest.mark.parametrize(
    ("freq", "year", "count"), [("D", 365, 1), ("W-MON", 52, 8), ("MS", 12, 8)]
)
def test_when_a_series_is_clean_then_it_has_no_events(kind, freq, year, count):
    rng, t = np.random.default_rng(3), np.arange(6 * year)
    shape = (count, len(t))
    values = {
        "heavy": 100 + 4 * rng.standard_t(2, shape),
        "trend": np.exp(t / year / 2) * rng.normal(1, 0.03, shape),
        "season": np.exp(np.sin(2 * np.pi * t / year)) * rng.normal(1, 0.02, shape),
        "sparse": rng.poisson(0.2, shape),
        "walk": rng.normal(size=shape).cumsum(axis=1),
    }[kind]
    assert not names(found_in(panel_of(pd.date_range("2015", periods=len(t), freq=freq), values)))


def test_when_an_event_adds_an_amount_to_a_growing_series_then_it_is_not_a_factor():
    dates, usual = days("2021-01-01", "2024-03-12")
    usual = usual * np.linspace(1, 2, len(dates))
    assert_recovers(dates, usual, usual + 200 * on(dates, 3, 8), 14, tolerance=20)


def test_when_a_series_goes_below_zero_then_its_event_is_an_amount():
    dates, usual = days("2021-01-01", "2024-03-12")
    assert_recovers(dates, usual - 100, usual - 100 + 80 * on(dates, 3, 8), 14)


def test_when_a_holiday_has_one_level_on_any_weekday_then_a_sunday_does_not_sink_further():
    dates = pd.date_range("2015-01-01", "2021-07-10")
    usual = np.where(dates.dayofweek < 5, 100.0, 50)
    assert_recovers(dates, usual, np.where(on(dates, 7, 4), 30, usual), 14, tolerance=4)


def test_when_one_sighting_is_a_placeholder_then_the_others_decide():
    dates, usual = days("2020-09-01", "2024-12-31")
    truth = usual * (1 + on(dates, 12, 24))
    values = np.where(dates == "2022-12-24", 999999, noisy(truth))
    np.testing.assert_allclose(forecast(panel_of(dates, values), usual, 14)[0], truth[-14:], 0.12)


def test_when_an_event_began_lately_then_its_three_sightings_are_enough():
    dates, usual = days("2015-01-01", "2024-11-15")
    assert_recovers(dates, usual, usual * (1 + on(dates, 11, 11) * (dates.year > 2020)), 14)


def test_when_the_sightings_are_ignored_rows_then_they_are_no_evidence():
    dates, usual = days("2021-09-01", "2024-12-01")
    ignored = Columns((Column("out"),), on(dates, 10, 5)[None, :, None].astype(float))
    panel = panel_of(dates, noisy(usual * (1 - 0.9 * on(dates, 10, 5))))
    assert names(found_in(panel)) == {"5 October"}
    assert not names(found_in(replace(panel, ignored=ignored)))


def test_when_series_differ_then_each_keeps_its_effect_and_a_short_one_borrows():
    dates, usual = days("2021-09-01", "2024-12-31")
    truth = usual * np.where(on(dates, 12, 25), np.array([0, 0, 0, 0, 1, 2, 0])[:, None], 1)
    values = noisy(truth)
    values[-1, :-100] = np.nan
    made = forecast(panel_of(dates, values), usual, 14)
    np.testing.assert_allclose(made, truth[:, -14:], atol=8)


def test_when_a_flag_came_once_in_many_series_then_they_vouch_for_it():
    dates, usual = days("2024-01-01", "2024-10-31")
    flag = np.isin(np.arange(len(dates)), [100, len(dates) - 3])
    assert_recovers(dates, usual, np.tile(usual * (1 + flag), (8, 1)), 14, flag=flag)


def test_when_time_is_an_integer_then_rare_flags_still_count():
    flag = np.isin(np.arange(200), [30, 85, 140, 197])
    assert_recovers(np.arange(200), 100.0, 100.0 * (1 + flag), 10, flag=flag)


def test_when_steps_are_hours_then_an_event_has_a_shape_over_the_day():
    dates = pd.date_range("2021-11-01", "2024-12-25 23:00", freq="h")
    usual = np.asarray(30 + 70 * np.exp(-(((dates.hour - 13) / 4) ** 2))) * WEEK[dates.dayofweek]
    factor = np.where(on(dates, 12, 24), np.where(dates.hour < 14, 2, 0.3), 1)
    assert_recovers(dates, usual, usual * factor, 72, tolerance=12)


@pytest.mark.parametrize("label", [0, -7], ids=["by its end", "by its start"])
def test_when_a_week_is_labelled_by_a_sunday_then_the_data_says_which_one(label):
    dates = pd.date_range("2017-01-01", "2024-05-26", freq="W-SUN")
    truth = 100.0 * (1 + (from_easter(dates) == label))
    assert_recovers(dates, 100.0, truth, 13, "FR-57")
    assert found_in(panel_of(dates, noisy(truth)), "FR-57").by_end == (label == 0)


def test_when_a_feast_moves_between_months_then_only_its_month_has_the_effect():
    dates = pd.date_range("2010-01-31", "2023-12-31", freq="ME")
    month = np.where(dates.year.isin([2012, 2014, 2017, 2020, 2023]), 1, 2)
    assert_recovers(dates, 100.0, np.where(dates.month == month, 60.0, 100), 12, "CN")


def test_when_each_series_has_a_region_then_it_gets_its_own_holidays_and_bridge_days():
    dates, usual = days("2020-01-01", "2024-11-03")
    regions, factors = ("DE-BY", "DE-SN"), []
    for region in regions:
        listed = holidays.country_holidays("DE", region[3:], range(2020, 2025))
        off = np.array([date in listed for date in dates])
        bridge = (dates.weekday == 4) & np.roll(off, 1) | (dates.weekday == 0) & np.roll(off, -1)
        factors.append(np.select([off, bridge], [0.2, 0.6], 1))
    attributes = Columns((Column("land", regions),), np.array([[0.0], [1.0]]))
    assert_recovers(dates, usual, usual * np.array(factors), 7, "land", attributes=attributes)


def test_when_every_holiday_came_once_then_they_vouch_for_each_other():
    dates, usual = days("2023-05-10", "2024-05-12")
    listed = holidays.country_holidays("DE", years=[2023, 2024])
    assert_recovers(dates, usual, usual * np.where([d in listed for d in dates], 0.3, 1), 14, "DE")


def test_when_a_calendar_names_long_periods_for_one_series_then_only_that_one_moves():
    dates, usual = days("2022-01-01", "2024-06-30")
    starts = pd.to_datetime(["2022-03-07", "2022-11-01", "2023-08-15", "2024-06-22"])
    spans = [(start, start + pd.Timedelta(days=29)) for start in starts]
    calendar = tuple(NamedPeriod("fair", f"{a:%F}", f"{b:%F}", ("s1",)) for a, b in spans)
    inside = sum((dates >= a) & (dates <= b) for a, b in spans)
    truth = np.array([usual, usual * (1 + 0.5 * inside)])
    assert_recovers(dates, usual, truth, 14, calendar=calendar)


def test_when_a_price_dips_below_zero_on_a_low_holiday_then_that_is_not_magnified():
    dates, ordinary = days("2019-01-01", "2023-12-31")
    values = noisy(ordinary * np.where(on(dates, 12, 24), 0.3, 1))
    values[-8] = -12
    panel = panel_of(dates, values)
    seen = Placed(found_in(panel, unseen=30), panel, None, 0).history.panel.targets.values
    eves = seen[0, on(dates, 12, 24), 0]
    assert np.isnan(eves[-1])
    np.testing.assert_allclose(eves[:-1], ordinary[on(dates, 12, 24)][:-1], rtol=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_when_decades_of_weeks_follow_a_smooth_season_then_its_turning_points_are_no_events(seed):
    dates = pd.date_range("1975-01-04", "2024-12-28", freq="W-SAT")
    turn = 2 * np.pi * dates.dayofyear.to_numpy() / 365.25
    values = 350 + 3 * np.cos(turn) + 1.5 * np.cos(2 * turn)
    values += np.random.default_rng(seed).normal(0, 0.15, len(dates))
    assert not names(found_in(panel_of(dates, values)))
    christmas = (dates.month == 12) & (dates.day >= 25)
    assert len(names(found_in(panel_of(dates, values + christmas)))) == 1
