"""The estimators' objectives and parameters, as their libraries read them."""

import lightgbm
import numpy as np
import pytest
from forecasts import (
    FEW_TREES,
    default_of,
    every_pick,
    fitted,
    job_for,
    settings_for,
    shops,
    single,
)

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.model import ModelConfig
from lagwise.core.settings.params import ALIASES
from lagwise.core.space import Space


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


def counts(level):
    return single(np.random.default_rng(0).poisson(level, 120).astype(float))


@pytest.mark.parametrize(
    "mode",
    [
        {"multi_models": "pooled"},
        {"multi_models": True, "transform": "none"},
        {"multi_models": False},
    ],
)
@pytest.mark.parametrize(
    ("family", "model", "level"),
    [
        ("xgboost", {"params": {"objective": "count:poisson"}}, 200),
        ("xgboost", {"params": {"objective": "reg:tweedie", "tweedie_variance_power": 1.4}}, 200),
        ("lgbm", {"params": {"objective": "tweedie"}}, 200),
        ("lgbm", {"params": {"application": "gamma"}}, 200),
        ("catboost", {"params": {"loss_function": "Tweedie:variance_power=1.3"}}, 200),
        ("catboost", {"likelihood": "poisson"}, 20_000),
        *(
            (name, {"likelihood": "tweedie"}, 20_000)
            for name in ("lgbm", "xgboost", "catboost", "ridge")
        ),
    ],
)
def test_when_the_objective_has_a_log_link_then_the_forecast_is_at_the_level_and_adds_up(
    family, model, level, mode
):
    params = model.get("params", {}) | (FEW_TREES if family != "ridge" else {})
    job = job_for(
        counts(level), family, model | mode | {"params": params}, horizon=2, holdout={"origins": 1}
    )
    job.check(default_of(job))
    fit, window = fitted(job)
    point = fit.predict(job.history, window.origins, True).point.ravel()
    np.testing.assert_allclose(point, level, rtol=0.15)
    terms = fit.explain(job.history, every_pick(window, [0])).table
    np.testing.assert_allclose(terms.groupby("pick").contribution.sum(), point, rtol=1e-4)


def test_when_the_objective_gives_no_amount_then_it_is_refused():
    with pytest.raises(LagwiseError, match="does not forecast an amount"):
        settings_for("xgboost", {"params": {"objective": "reg:logistic"}})


@pytest.mark.parametrize(
    ("family", "alias", "ours", "value"),
    [
        ("lgbm", "eta", "learning_rate", 0.5),
        ("lgbm", "max_leaves", "num_leaves", 2),
        ("xgboost", "eta", "learning_rate", 0.5),
        ("catboost", "max_depth", "depth", 2),
    ],
)
def test_when_a_parameter_has_another_name_then_it_is_not_searched(family, alias, ours, value):
    job = job_for(shops(80, 1), family, {"params": {alias: value}})
    assert default_of(job)["params"][ours] == value
    assert ("params", ours) not in Space.parse(job.searched()).dimensions


def test_when_lightgbm_lists_a_parameters_names_then_we_know_them_all():
    groups = lightgbm.basic._ConfigAliases._get_all_param_aliases().values()
    configured = {
        *settings_for("lgbm").model["params"],
        *settings_for("lgbm_classifier").model["params"],
    }
    assert configured <= ALIASES["lgbm"].keys()
    for ours, others in ALIASES["lgbm"].items():
        assert {ours, *others.split()} >= set(next(names for names in groups if ours in names))


@pytest.mark.parametrize(
    ("model", "criterion"), [({}, "squared_error"), ({"loss": "absolute"}, "absolute_error")]
)
def test_when_a_tree_records_a_loss_then_that_is_the_one_it_fits(model, criterion):
    import skops.io

    job = job_for(shops(40, 1), "decision_tree", model | {"max_rows": 100})
    state = fitted(job)[0].state()["heads"][0][1]["regressors"][0][1]["learner"]["estimator"]
    assert criterion.startswith(default_of(job)["loss"])
    assert (
        skops.io.loads(state.content, skops.io.get_untrusted_types(data=state.content)).criterion
        == criterion
    )
