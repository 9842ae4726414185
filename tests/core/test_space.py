from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwise.core.errors import LagwiseError
from lagwise.core.space import Choices, Range, Space, dotted, value_at


def test_when_keys_are_nested_then_each_is_filled_and_the_template_is_untouched():
    model = {"lags": {"choices": [[-7], [-1]]}, "params": {"a": {"low": 1, "high": 9}, "b": 2}}
    space = Space.parse(model)
    assert [dotted(key) for key in space.dimensions] == ["model.lags", "model.params.a"]
    filled = space.fill({("params", "a"): 3})
    assert filled == {"lags": [-7], "params": {"a": 3, "b": 2}}
    filled["lags"].append(0)
    assert space.fill({}) == {"lags": [-7], "params": {"a": 5, "b": 2}}
    assert (value_at(filled, ("params", "a")), value_at(filled, ("lags", "a"))) == (3, None)


def test_when_choices_are_laid_over_a_range_then_the_choices_win():
    space = Space.parse({"a": {"low": 1, "high": 9, "choices": [20]}})
    assert space.dimensions == {("a",): Choices((20,))}


def test_when_a_range_is_moved_off_its_default_then_its_middle_is_used():
    assert Range(1, 9, preferred=2).default == 2
    assert Range(11, 19, preferred=2).default == 15
    assert Range(0.01, 1.0, log=True).default == 0.1


def test_when_a_range_is_of_whole_numbers_then_each_gets_an_equal_share():
    assert Counter(Range(-1, 2).at((i + 0.5) / 40) for i in range(40)) == dict.fromkeys(
        (-1, 0, 1, 2), 10
    )


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(1, 10**6), min_size=2, max_size=2).map(sorted)
    | st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=2).map(sorted),
    st.booleans(),
)
def test_when_a_share_rises_then_the_value_rises_within_the_range(ends, log):
    values = [Range(*ends, log).at(step / 20) for step in range(21)]
    assert [ends[0], *values, ends[1]] == sorted([*ends, *values])
    assert [values[0], values[-1]] == pytest.approx(ends, rel=1e-5)
    assert {type(value) for value in values} == {type(ends[0])}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"low": 5, "high": 1}, "Swap them"),
        ({"low": 1}, "needs numbers"),
        ({"low": "1", "high": 2}, "needs numbers"),
        ({"low": 0, "high": float("inf")}, "needs numbers"),
        ({"low": 0, "high": 1, "log": True}, "above 0"),
        ({"low": 0, "hihg": 1}, "Did you mean 'high'"),
        ({"choices": []}, "must be a list"),
        ({"choices": "ab"}, "must be a list"),
    ],
)
def test_when_a_dimension_is_malformed_then_the_key_and_the_remedy_are_named(spec, words):
    with pytest.raises(LagwiseError, match=rf"model\.params\.a: .*{words}"):
        Space.parse({"params": {"a": spec}})
