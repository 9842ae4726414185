import pandas as pd
import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.typed_time import compare_times

TIMES = pd.date_range("2024-01-31 12:00", periods=4, freq="12h", tz="Europe/Zurich")


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("2024-01", [0, 1, 1, 1]),
        ("2024-02-01", [-1, 0, 0, 1]),
        ("31.01.2024", [0, 1, 1, 1]),
        ("2024-02-01 12:00", [-1, -1, 0, 1]),
        ("2024-01-31T23:00Z", [-1, 0, 1, 1]),
    ],
)
def test_when_a_time_is_typed_then_each_step_is_before_within_or_after_it(text, sides):
    assert compare_times(TIMES, text, "key").tolist() == sides


def test_when_time_is_counted_in_integers_then_so_is_the_typed_one():
    assert compare_times(pd.Index([4, 5, 6]), "5", "key").tolist() == [-1, 0, 1]


@pytest.mark.parametrize("text", ["", "March", "01/02/2024", "2024-13-45", "10:00"])
def test_when_a_typed_time_is_unclear_then_its_setting_is_named(text):
    with pytest.raises(LagwiseError, match=r"data\.end=.* is not a time like"):
        compare_times(TIMES, text, "data.end")
