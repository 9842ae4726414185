import holidays
import numpy as np
import pandas as pd
import pytest
from event_panels import panel_of

from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.features.calendar import calendar
from lagwise.features.regions import region_note, regions_of


@pytest.mark.parametrize(
    ("freq", "period"),
    [
        ("D", "D"),
        ("W-MON", "W-SUN"),
        ("W-SUN", "W-SUN"),
        ("W-SAT", "W-SAT"),
        *((freq, "M") for freq in ("MS", "ME", "BMS", "BME")),
        ("QS-JAN", "Q"),
        ("QE-DEC", "Q"),
        ("YE-DEC", "Y"),
    ],
)
def test_when_a_step_is_labelled_by_either_end_then_it_counts_the_holidays_inside_it(freq, period):
    labels = pd.date_range("2021-11-01", periods=40, freq=freq)
    listed = pd.to_datetime(list(holidays.country_holidays("US", years=range(2020, 2064))))
    counts = listed.to_period(period).value_counts().reindex(labels.to_period(period), fill_value=0)
    fields = calendar(Clock(labels[0].isoformat(), freq), 40, (), "US")
    assert list(fields) == [
        "public holiday",
        "days to the next holiday",
        "days since the last holiday",
    ]
    assert fields["public holiday"].tolist() == counts.tolist()


@pytest.mark.parametrize("region", ["DE-Augsburg", "de-augsburg", "DEU-Augsburg"])
def test_when_a_region_is_spelled_in_any_case_then_it_has_its_own_holiday(region):
    assert calendar(Clock("2024-08-07", "D"), 3, (), region)["public holiday"].tolist() == [0, 1, 0]


def test_when_a_national_list_lacks_what_most_regions_keep_then_a_note_says_so():
    assert "Easter Monday" in region_note("GB", 2024)
    assert region_note("GB-ENG", 2024) is None
    assert region_note("NL", 2024) is None


def test_when_holidays_name_a_column_then_the_calendar_has_no_holiday_fields():
    assert list(calendar(Clock("2024-08-07", "D"), 3, ("month",), "region")) == ["month"]


@pytest.mark.parametrize("setting", ["Narnia", "DE-Narnia", "utils"])
def test_when_holidays_name_neither_a_region_nor_a_column_then_they_are_refused(setting):
    with pytest.raises(LagwiseError, match="not a known country"):
        regions_of(panel_of(pd.date_range("2024", periods=3), np.ones(3)), setting)
