import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwise.core.clock import Clock
from lagwise.report import words


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300))
def test_when_a_number_is_shown_then_it_reads_back_to_three_digits(value):
    shown = float(words.number(value).replace(",", "").replace("−", "-"))
    assert shown == pytest.approx(value, rel=0.0051, abs=1e-320)


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0.004, "0.4%"),
        (0.996, "99.6%"),
        (1e-5, "under 0.1%"),
        (-1e-5, "just below 0%"),
        (None, "–"),
    ],
)
def test_when_a_share_is_nearly_none_or_all_then_rounding_does_not_hide_it(share, text):
    assert words.percent(share) == text


@pytest.mark.parametrize(
    ("freq", "unit"),
    [
        *[("15min", "15-minute step"), ("h", "hour"), ("D", "day"), ("B", "business day")],
        *[("W-MON", "week"), ("2W-MON", "2-week step"), ("MS", "month"), ("QS", "quarter")],
        ("YS", "year"),
    ],
)
def test_when_data_has_a_frequency_then_its_step_is_named(freq, unit):
    assert words.step_unit(Clock("2024-01-01", freq)) == unit
