import pytest

from lagwise.core.settings.model import ModelConfig


@pytest.mark.parametrize(
    ("family", "name"),
    [("catboost", "iterations"), ("lgbm", "num_round"), ("xgboost_classifier", "num_boost_round")],
)
def test_when_trees_are_counted_under_another_name_then_that_replaces_the_default(family, name):
    params = {name: 30, "n_estimators": 200, "depth": 3}
    assert ModelConfig(family=family, params=params).params == {"n_estimators": 30, "depth": 3}


def test_when_the_name_means_something_else_then_it_is_kept():
    params = {"n_estimators": 200, "max_iter": 30}
    assert ModelConfig(family="sklearn", params=params).params == params
    assert ModelConfig(family="ridge", params={"max_iter": 30}).params == {"max_iter": 30}
