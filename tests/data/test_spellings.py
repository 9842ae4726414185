import numpy as np
import pandas as pd
import pytest
from babel.dates import format_date

from lagwise.core.errors import LagwiseError
from lagwise.data import continued


def counting(times):
    return pd.DataFrame({"when": list(times), "y": range(len(times))}).to_csv(index=False)


def assert_times(panel, expected):
    assert list(panel.clock.times(np.arange(panel.end[0]))) == list(expected)
    assert panel.targets.values.ravel().tolist() == list(range(len(expected)))


@pytest.mark.parametrize(
    ("first", "last", "freq", "pattern"),
    [
        ("1960", "1975", "MS", "%b-%y"),
        ("1931", "2024", "YS", "%d/%b/%y"),
        ("1950", "1965", "QS", "%d-%b-%y"),
        ("1968-11-01", "1969-02-01", "D", "%d.%m.%y"),
        ("2001", "2004", "MS", "%b-%y"),
    ],
)
def test_when_years_have_two_digits_then_they_form_one_run(read, first, last, freq, pattern):
    times = pd.date_range(first, last, freq=freq)
    assert_times(read(counting(times.strftime(pattern))), times)


@pytest.mark.parametrize("freq", ["D", "B", "W"])
@pytest.mark.parametrize("pattern", ["%b-%d", "%B %d", "%d-%b"])
def test_when_days_have_no_year_then_they_are_refused(read, freq, pattern):
    times = pd.date_range("2023-01-01", "2023-12-31", freq=freq)
    with pytest.raises(LagwiseError, match="year"):
        read(counting(times.strftime(pattern)), time="when")


@pytest.mark.parametrize(
    "pattern", ["{0}-{2:02}", "{0}/{2:02}", "{0}-{1}", "FY{0}", "FY {0}/{2:02}"]
)
def test_when_years_are_fiscal_then_the_step_is_a_year(read, pattern):
    years = [pattern.format(year, year + 1, (year + 1) % 100) for year in range(1997, 2015)]
    assert_times(read(counting(years)), pd.date_range("1997", "2014", freq="YS"))


@pytest.mark.parametrize(
    ("language", "pattern"),
    [
        ("de", "long"),
        ("de", "MMM yy"),
        ("fr", "MMM-yy"),
        ("fr", "full"),
        ("es", "long"),
        ("pt", "MMM/y"),
        ("it", "LLLL y"),
        ("pl", "long"),
        ("ru", "long"),
        ("tr", "LLLL y"),
    ],
)
def test_when_months_are_in_another_language_then_they_are_read(read, language, pattern):
    times = pd.date_range("2022-01-01", periods=26, freq="MS")
    assert_times(read(counting([format_date(t, pattern, language) for t in times])), times)


@pytest.mark.parametrize(
    ("freq", "start", "end"),
    [
        ("h", "%d.%m.%Y %H:%M - ", "%d.%m.%Y %H:%M"),
        ("h", "%Y-%m-%d %H:%M-", "%H:%M"),
        ("W", "%Y-%m-%d/", "%Y-%m-%d"),
        ("W", "%d %b %Y to ", "%d %b %Y"),
    ],
)
def test_when_times_are_spans_then_each_is_its_start(read, freq, start, end):
    times = pd.date_range("2024-01-14", periods=31, freq=freq)
    assert_times(read(counting(times[:-1].strftime(start) + times[1:].strftime(end))), times[:-1])


def test_when_periods_are_retail_then_there_are_twelve_a_year_also_in_newer_data(read):
    weeks = [4, 5, 4] * 4 + [4, 5, 4] * 3 + [4, 5, 5] + [4, 5, 4] * 4
    starts = pd.Timestamp("2022-01-30") + pd.to_timedelta(np.cumsum([0, *weeks]), unit="W")
    months = pd.date_range("2022-02-01", periods=37, freq="MS")
    run = read(counting(starts[:-1]))
    newer = read(f"when,y\n{starts[-1]},36\n", like=run, date_format="retail")
    assert_times(continued(newer, run, 3), months)


def test_when_week_53_is_not_isos_then_each_remedy_reads_it(read):
    days = pd.date_range("2017-01-01", "2019-12-28")
    weeknum = days.strftime("%U").astype(int) + (days.year != 2017)
    weeks = pd.DataFrame({"year": days.year, "week": weeknum}).value_counts().reset_index()
    with pytest.raises(LagwiseError, match=r"201\d has no ISO week 53.*52weeks.*weeknum"):
        read(weeks, time=["year", "week"])
    summed = read(weeks, time=["year", "week"], date_format="weeknum", aggregate="sum")
    assert summed.targets.values.ravel().tolist() == [7] * 156
    assert read(weeks, time=["year", "week"], date_format="52weeks").end[0] == 156


@pytest.mark.parametrize(
    "foot",
    [
        "Total,,99\n",
        ",Grand Total,99\n",
        "\nSource: ERP, exported 2024-03-01, 10:00, by hand\n",
        "Summe,,99\n,,\n* provisional,,\nAll amounts in CHF\n",
    ],
)
def test_when_totals_or_notes_follow_the_table_then_they_are_left_out(read, sales, foot):
    panel = read(sales.to_csv(index=False) + foot)
    assert panel.targets.values.ravel().tolist() == sales.sales.tolist()
    assert any("totals or notes" in note for note in panel.notes)


@pytest.mark.parametrize("foot", [",Zürich,99\n", "2024-02-10,Zürich\n", "soon,Zürich,99\n"])
def test_when_the_last_row_is_damaged_then_it_is_refused(read, sales, foot):
    with pytest.raises(LagwiseError, match="ine 82"):
        read(sales.to_csv(index=False) + foot)


def test_when_a_pivot_table_has_totals_then_they_are_no_series(read, sales):
    sales["year"] = np.tile(np.arange(1985, 2025), 2)
    pivot = sales.pivot_table("sales", "store", "year", "sum", margins=True, margins_name="Total")
    with pytest.raises(LagwiseError, match=r"data\.layout=wide"):
        read(pivot.to_csv())
    for table in (pivot, pivot.T):
        panel = read(table.to_csv(), layout="wide")
        assert (panel.ids, panel.clock.first) == (("Genève", "Zürich"), 1985)
        assert panel.targets.values.ravel().tolist() == sales.sales.tolist()


def test_when_a_point_may_separate_thousands_then_it_is_never_guessed(read):
    with pytest.raises(LagwiseError, match=r"data\.decimal"):
        read("t,y\n1,1.250\n2,980\n3,1.100\n")
    panel = read("t\ty\tx\n1\t1.250\t2,5\n2\t1.100\t3\n", target="y")
    assert panel.targets.values.ravel().tolist() == [1250, 1100]
    assert read("t,y\n1,12.345\n2,13\n").targets.values.ravel().tolist() == [12.345, 13]


def test_when_an_amount_is_below_a_limit_then_it_is_half_of_it(read):
    panel = read("t,y\n1,<1\n2,<1\n3,< 0.5\n4,<1\n5,3\n")
    assert panel.targets.values.ravel().tolist() == [0.5, 0.5, 0.25, 0.5, 3]
    assert any("half their limit" in note for note in panel.notes)


def test_when_a_file_is_json_then_its_format_is_named(read):
    with pytest.raises(LagwiseError, match="holds JSON"):
        read('{"t": 1, "y": 5}\n{"t": 2, "y": 6}\n')


def test_when_labels_differ_only_in_stray_marks_then_they_are_one(read):
    text = "t,y,x\n1,1,tv\n2,2,tv\n3,3,tv.\n4,4,tv\x00\n5,5,\x1b[32mtv\x1b[0m\n6,6,radio\n"
    assert read(text, future_covariates="x").future.columns[0].labels == ("tv", "radio")
