import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.search import SearchSettings
from lagwise.core.space import Space
from lagwise.search.samplers import find_sampler, narrow

SPACE = Space.parse(
    {
        "share": {"low": 0.0, "high": 1.0, "default": 0.83},
        "kind": {"choices": ["a", "b"]},
        "params": {
            "rate": {"low": 1e-4, "high": 1.0, "log": True, "default": 0.03},
            "depth": {"low": 1, "high": 120, "default": 7},
        },
    }
)


def draw(name, space=SPACE, seed=0, **options):
    points = find_sampler(name).draw(space, SearchSettings(**options), np.random.default_rng(seed))
    return [space.fill(point) for point in points]


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([2, 4, 6, 8, 12, 24]), st.integers(0, 1000))
def test_when_a_hypercube_is_drawn_then_each_stratum_is_hit_once_default_included(n, seed):
    samples = draw("lhs", seed=seed, trials=n)
    assert samples[0] == SPACE.fill({})
    for share in (
        lambda s: s["share"],
        lambda s: math.log10(s["params"]["rate"]) / 4 + 1,
        lambda s: (s["params"]["depth"] - 0.5) / 120,
    ):
        assert sorted(int(share(sample) * n) for sample in samples) == list(range(n))
    assert sum(sample["kind"] == "a" for sample in samples) == n / 2


@pytest.mark.parametrize("name", ["lhs", "random"])
def test_when_seeded_then_draws_repeat_and_are_plain_python(name):
    assert draw(name, seed=1) == draw(name, seed=1) != draw(name, seed=2)
    assert {tuple(map(type, s["params"].values())) for s in draw(name)} == {(float, int)}
    assert draw(name, trials=1) == [SPACE.fill({})]


@pytest.mark.parametrize("name", ["lhs", "random", "grid", "refine", "none"])
def test_when_nothing_is_searched_then_only_the_constants_are_drawn(name):
    assert {str(sample) for sample in draw(name, Space.parse({"a": 1}))} == {"{'a': 1}"}


def test_when_a_grid_is_drawn_then_it_is_every_combination_of_even_points():
    space = {"a": {"low": 1, "high": 100, "log": True}, "b": {"choices": [[-7, -14], [-7], [-7]]}}
    drawn = sorted((s["a"], s["b"]) for s in draw("grid", Space.parse(space)))
    assert drawn == [(a, b) for a in (1, 10, 100) for b in ([-7], [-7, -14])]


def test_when_a_grid_is_vast_or_a_name_is_wrong_then_it_is_refused():
    with pytest.raises(LagwiseError, match="240,000,000 candidates"):
        draw("grid", grid_points=1000)
    with pytest.raises(LagwiseError, match="Did you mean 'random'"):
        draw("randm")


def test_when_narrowed_at_an_edge_then_draws_stay_inside_the_space_and_near_the_leader():
    leader = {("share",): 1.0, ("kind",): "b", ("params", "depth"): 1}
    for sample in draw("lhs", narrow(SPACE, [leader])):
        assert 0.8 < sample["share"] <= 1
        assert 1 <= sample["params"]["depth"] <= 21
        assert 0.006 < sample["params"]["rate"] < 0.14
        assert sample["kind"] == "b"
