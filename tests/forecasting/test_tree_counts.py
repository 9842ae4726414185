import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.model import Recipe
from lagwise.forecasting.learners.base import Spec
from lagwise.forecasting.learners.cat import CatBoost
from lagwise.forecasting.learners.lgbm import LightGBM


@pytest.mark.parametrize(("learner", "name"), [(CatBoost, "num_trees"), (LightGBM, "num_round")])
def test_when_trees_are_counted_under_another_name_then_it_is_refused(learner, name):
    with pytest.raises(LagwiseError, match=r"as model\.params\.n_estimators"):
        learner(Spec("absolute", 0, {name: 500})).check()
    learner(Spec("absolute", 0, {"n_estimators": 500})).check()


def test_when_catboost_is_given_iterations_then_they_replace_the_default_count():
    params = {"n_estimators": 200, "iterations": 30}
    assert Recipe(family="catboost", params=params).params == {"n_estimators": 30}
    assert Recipe(family="sklearn", params=params).params == params
