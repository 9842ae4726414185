import numpy as np
import pandas as pd
import pytest

from lagwise.core.errors import LagwiseError


def counting(times):
    return pd.DataFrame({"time": times, "y": np.arange(len(times), dtype=float)})


def times_of(panel):
    return panel.clock.times(np.arange(panel.targets.values.shape[1]))


@pytest.mark.parametrize(
    ("freq", "count", "seasons"),
    [
        ("5min", 600, (288,)),
        ("h", 400, (24, 168)),
        ("D", 800, (7, 365)),
        ("B", 600, (5, 261)),
        ("W-WED", 110, (52,)),
        ("2W-MON", 60, (26,)),
        ("4W-SUN", 30, (13,)),
        ("SMS-15", 60, (24,)),
        ("MS", 30, (12,)),
        ("ME", 20, ()),
        ("BME", 30, (12,)),
        ("QS-FEB", 20, (4,)),
        ("QE-DEC", 20, (4,)),
        ("YE-JUN", 20, ()),
    ],
)
def test_when_rows_are_missing_then_frequency_and_seasons_are_found(read, freq, count, seasons):
    times = pd.date_range("2001-01-01", periods=count, freq=freq)
    gone = np.random.default_rng(0).choice(np.arange(1, count - 1), count // 5, replace=False)
    panel = read(counting(times).drop(gone).to_csv(index=False))
    assert (panel.clock.freq, panel.seasons) == (freq, seasons)
    assert list(times_of(panel)) == list(times)
    assert set(np.flatnonzero(np.isnan(panel.targets.values))) == set(gone)


@pytest.mark.parametrize(
    ("cells", "first", "following"),
    [
        ("2024-11|2024-12|2025-01", "2024-11-01", "2025-02-01"),
        ("202411|202412|202501", "2024-11-01", "2025-02-01"),
        ("Nov-24|Dec-24|Jan-25", "2024-11-01", "2025-02-01"),
        ("November 2024|December 2024|January 2025", "2024-11-01", "2025-02-01"),
        ("01/11/2024|01/12/2024|01/01/2025", "2024-11-01", "2025-02-01"),
        ("2024-01-15|2024-02-15|2024-03-15", "2024-01-15", "2024-04-15"),
        ("2024Q3|2024-Q4|Q1 2025", "2024-07-01", "2025-04-01"),
        ("2020-W52|2020-W53|2021-W01", "2020-12-21", "2021-01-11"),
        ("1/13/2024 11:00 PM|1/14/2024|1/14/2024 1:00 AM", "2024-01-13 23:00", "2024-01-14 02:00"),
        ("2024-01-01 23:00|2024-01-01 24:00", "2024-01-01 23:00", "2024-01-02 01:00"),
        ("1704067200|1704153600", "2024-01-01", "2024-01-03"),
    ],
)
def test_when_dates_are_spelled_in_a_usual_way_then_they_are_read(read, cells, first, following):
    cells = cells.split("|")
    clock = read(counting(cells)).clock
    assert list(clock.times(np.array([0, len(cells)]))) == [*map(pd.Timestamp, (first, following))]


def test_when_dates_read_two_ways_then_the_setting_decides(read):
    table = counting([f"01/{n:02}/2024" for n in range(1, 13)])
    with pytest.raises(LagwiseError, match=r"data\.date_order to dmy or mdy"):
        read(table)
    assert [read(table, date_order=order).clock.freq for order in ("dmy", "mdy")] == ["MS", "D"]


def test_when_time_is_in_several_columns_then_they_are_joined(read):
    hourly = read("day,hr,y\n2024-01-01,23,1\n2024-01-02,0,2\n", time=["day", "hr"])
    assert (hourly.clock.first, hourly.clock.freq) == ("2024-01-01T23:00:00", "h")
    monthly = read("year,month,y\n2023,Dec,1\n2024,Jan,2\n", time=["year", "month"])
    assert (monthly.clock.first, monthly.clock.freq) == ("2023-12-01T00:00:00", "MS")


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("form", ["offsets", "utc", "local", "local reversed", "bare utc"])
def test_when_clocks_change_then_no_row_is_lost_or_doubled(read, day, form):
    local = pd.date_range(day, periods=72, freq="h", tz="CET")
    times = local.tz_convert("UTC") if "utc" in form else local
    table = counting(times if form in ("offsets", "utc") else times.tz_localize(None))
    text = table[:: -1 if "reversed" in form else 1].to_csv(index=False)
    panel = read(text, timezone="CET", file_timezone="UTC" if "bare" in form else None)
    assert panel.targets.values.ravel().tolist() == list(range(72))
    assert list(times_of(panel).hour) == list(local.hour)


def test_when_days_carry_offsets_then_they_stay_local_dates(read):
    local = pd.date_range("2024-03-25", periods=14, tz="CET")
    for panel in (
        read(counting(local).to_csv(index=False)),
        read(counting(local.tz_convert("UTC")), timezone="CET"),
    ):
        assert list(times_of(panel)) == list(local.tz_localize(None))


@pytest.mark.parametrize("freq", ["D", "W", "MS", "ME", "6h"])
@pytest.mark.parametrize("how", ["sum", "mean"])
def test_when_resampled_then_whole_periods_equal_pandas(read, freq, how):
    table = counting(pd.date_range("2024-01-03 05:00", "2024-04-10 07:00", freq="h"))
    expected = table.set_index("time")["y"].resample(freq).agg(how)
    panel = read(table.sample(frac=1, random_state=0), freq=freq, aggregate=how)
    assert list(times_of(panel)) == list(expected.index)
    np.testing.assert_allclose(panel.targets.values.ravel(), [np.nan, *expected[1:-1], np.nan])


def test_when_a_summed_day_lacks_an_hour_then_it_is_missing_unless_kept(read):
    table = counting(pd.date_range("2024-01-01", periods=72, freq="h")).assign(y=1).drop(30)
    keys = {"freq": "D", "aggregate": "sum"}
    np.testing.assert_array_equal(read(table, **keys).targets.values.ravel(), [24, np.nan, 24])
    assert read(table, partial_periods=True, **keys).targets.values.ravel().tolist() == [24, 23, 24]


def test_when_stamps_repeat_then_they_are_refused_unless_aggregated(read):
    text = "date,y\n2024-01-01,1\n2024-01-02,2\n2024-01-02,3\n"
    with pytest.raises(LagwiseError, match=r"'2024-01-02' on line 4.*data\.aggregate"):
        read(text)
    assert read(text, aggregate="sum").targets.values.ravel().tolist() == [1, 5]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"freq": "15m"}, "minutes or months.*own step is 15min"),
        ({"freq": "5min"}, "finer.*15min"),
        ({"freq": "often"}, "not a usable frequency"),
        ({"freq": "0h"}, "not a usable frequency"),
        ({"freq": "bh"}, "not a usable frequency"),
        ({"timezone": "Mars/Base"}, "not a time zone"),
        ({"start": "soon"}, "data.start=soon"),
        ({"start": "2030"}, "leave no rows"),
        ({"season": 500}, "does not fit"),
    ],
)
def test_when_a_time_setting_does_not_suit_then_it_is_named(read, keys, message):
    with pytest.raises(LagwiseError, match=message):
        read(counting(pd.date_range("2024-01-01", periods=50, freq="15min")), **keys)


@pytest.mark.parametrize(
    ("count", "extra", "message"),
    [
        (50, "2204-01-01 00:00:00", "far from the rest.*'2204-01-01 00:00:00' on row 51"),
        (5, "2204-01-01 00:00:00", "limit is 5,000,000"),
        (50, "2024-01-01 00:07:30", "off its usual step of min: '2024-01-01 00:07:30'"),
    ],
)
def test_when_one_time_is_mistyped_then_it_is_refused(read, count, extra, message):
    times = pd.date_range("2024-01-01", periods=count, freq="min").astype(str)
    with pytest.raises(LagwiseError, match=message):
        read(counting([*times, extra]))


def test_when_time_is_an_integer_then_the_season_comes_from_the_first_third(read):
    rng = np.random.default_rng(0)
    y = np.resize(rng.normal(size=9), 300) + 0.2 * rng.normal(size=300)
    y[100:] = 1000 * np.resize([0, 1, 5, 2], 200)
    table = pd.DataFrame({"t": 10 + 5 * np.arange(300), "y": y})
    panel = read(table)
    assert (panel.clock.first, panel.clock.freq, panel.seasons) == (10, 5, (9,))
    assert read(table.assign(y=rng.normal(size=300).cumsum())).seasons == ()


def test_when_a_date_column_holds_excel_day_numbers_then_they_are_dates(read):
    assert read("Date,y\n45292,1\n45293,2\n").clock.first == "2024-01-01T00:00:00"


def test_when_a_holiday_moves_a_weekly_row_then_the_suggested_remedy_keeps_every_week(read):
    table = counting(pd.date_range("2024-01-01", periods=12, freq="W-MON"))
    table.loc[5, "time"] += pd.Timedelta(days=1)
    with pytest.raises(LagwiseError, match=r"'2024-02-06 00:00:00' on row 6\. .*data\.freq=W "):
        read(table)
    assert read(table, freq="W").targets.values.ravel().tolist() == list(range(12))
