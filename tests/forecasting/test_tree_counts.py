import pytest

from lagwise.core.errors import LagwiseError
from lagwise.forecasting.learners.base import Spec
from lagwise.forecasting.learners.cat import CatBoost
from lagwise.forecasting.learners.lgbm import LightGBM


@pytest.mark.parametrize(("learner", "name"), [(CatBoost, "iterations"), (LightGBM, "num_round")])
def test_when_trees_are_counted_under_another_name_then_it_is_refused(learner, name):
    with pytest.raises(LagwiseError, match=r"as model\.params\.n_estimators"):
        learner(Spec("absolute", 0, {name: 500})).check()
    learner(Spec("absolute", 0, {"n_estimators": 500})).check()
