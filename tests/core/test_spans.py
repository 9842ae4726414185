import pytest

from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.spans import Spans, check_span

DAYS, ZURICH = Clock("2024-01-01", "D"), Clock("2024-03-01T00:00+00:00", "h", "Europe/Zurich")


@pytest.mark.parametrize(
    ("over", "clock", "at", "horizon", "gap", "expected"),
    [
        (None, Clock(0, 1), 5, 2, 0, [(5, 6, True), (6, 7, True)]),
        ("horizon", DAYS, 5, 3, 2, [(7, 10, True)]),
        (2, DAYS, 5, 3, 0, [(5, 7, True), (7, 8, False)]),
        ("week", DAYS, 10, 11, 0, [(7, 14, True), (14, 21, True)]),
        ("month", DAYS, 40, 25, 0, [(31, 60, True), (60, 65, False)]),
        ("month", DAYS, 40, 19, 1, [(41, 60, False)]),
        ("year", Clock("2023-01-31", "ME"), 21, 3, 0, [(12, 24, True)]),
        ("year", Clock("2024-01-01", "MS"), 9, 3, 0, [(0, 12, True)]),
        ("year", Clock("2024-03-01", "MS"), 7, 3, 0, [(0, 10, False)]),
        ("month", ZURICH, 740, 2, 0, [(0, 742, False)]),
        ("week", ZURICH, 700, 42, 0, [(575, 742, True)]),  # the clocks go forward in it
    ],
)
def test_when_spans_are_laid_then_they_follow_the_calendar(over, clock, at, horizon, gap, expected):
    spans = Spans.of(over, clock, at, Task(horizon, gap, (), "mase", 0))
    assert list(zip(spans.start, spans.stop, spans.is_whole, strict=True)) == expected


@pytest.mark.parametrize(
    ("over", "clock", "message"),
    [
        ("week", Clock("2024-01-01", "MS"), "finer than the data's step of a month"),
        ("week", Clock("2024-01-07", "2W"), "step of 14 days"),
        ("month", Clock(0, 1), "needs dates"),
        (8, DAYS, "horizon=8"),
    ],
)
def test_when_a_span_cannot_be_made_then_the_error_says_why(over, clock, message):
    with pytest.raises(LagwiseError, match=message):
        check_span(over, clock, 7)
