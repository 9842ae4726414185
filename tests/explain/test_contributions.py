"""Base plus contributions is the forecast, for every kind of lag model."""

import numpy as np
import pytest
from forecasts import COVARIATES, FEW_TREES, every_pick, fitted, job_for, shops, single

from lagwise.models.blend import forecaster
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.scikit import Scikit
from lagwise.models.families import FAMILIES
from lagwise.models.serialization import Probe, Saved

LAG_FAMILIES = [name for name, kind in FAMILIES.items() if kind.space.startswith("lag.space")]
SMALL = {"lgbm": FEW_TREES, "xgboost": FEW_TREES, "catboost": FEW_TREES, "random_forest": FEW_TREES}
MODES = [
    {"multi_models": "pooled"},
    {"multi_models": "pooled", "output_chunk_length": 2, "transform": "sqrt"},
    {"multi_models": True, "output_chunk_length": 2, "transform": "diff"},
    {"multi_models": False, "output_chunk_length": 3, "transform": "log1p"},
]
VARIANTS = [
    *((family, mode) for family in LAG_FAMILIES for mode in MODES),
    *((name, {"likelihood": one}) for name in LAG_FAMILIES for one in FAMILIES[name].likelihoods),
    *(("lgbm", {"pooled": {"level": level}}) for level in ("last", "history")),
    ("lgbm", {"multi_models": True, "likelihood": "poisson", "transform": "scale"}),
    ("lgbm", {"multi_models": True, "likelihood": "quantile", "output_chunk_length": 1}),
    ("ridge", {"multi_models": False, "output_chunk_shift": 4, "transform": "none"}),
    ("ridge", {"lags": None}),
]  # fmt: skip


def variant(family, model, frame=None):
    model = {"params": SMALL.get(family, {})} | model
    if family == "sklearn":
        model["estimator"] = "sklearn.tree.ExtraTreeRegressor"
    data = COVARIATES | {"target": ["sales", "returns"]}
    frame = shops(70) if frame is None else frame
    return job_for(frame, family, model, data, horizon=3, holdout={"origins": 1})


def totals(terms):
    return terms.table.groupby("pick")["contribution"].sum().to_numpy()


@pytest.mark.parametrize(("family", "model"), VARIANTS, ids=str)
def test_when_explained_then_terms_sum_to_the_forecast_and_survive_saving(family, model):
    frame = shops(70)
    frame.loc[[20, 21, 135], ["price", "visits", "sales"]] = np.nan
    job = variant(family, model, frame)
    fit, window = fitted(job)
    made = fit.predict(job.history, window.origins, bands=True)
    picks = every_pick(window, [0, 1])
    np.testing.assert_allclose(totals(fit.explain(job.history, picks)), made.point.ravel(), 1e-5)
    if offset := fit.explain_offset(job.history, picks, 0):
        np.testing.assert_allclose(totals(offset), made.offsets[..., 0].ravel(), atol=1e-3)

    values = fit.config.model_dump()
    saved = Saved.read(
        Saved(values, job.task, [fit.state()], np.ones(1), Probe([], [], [], [], [])).files()
    )
    again = forecaster(saved.values, saved.task).restore(saved.states[0], job.panel, ())
    remade = again.predict(job.history, window.origins, bands=True)
    np.testing.assert_array_equal(remade.point, made.point)
    np.testing.assert_array_equal(remade.offsets, made.offsets)


@pytest.mark.parametrize("family", ["lgbm", "xgboost"])
def test_when_the_target_is_near_a_million_then_terms_still_sum(family):
    job = variant(family, {}, shops(70).assign(sales=lambda frame: frame.sales + 1e6))
    fit, window = fitted(job)
    point = fit.predict(job.history, window.origins, bands=False).point
    terms = fit.explain(job.history, every_pick(window, [0, 1]))
    np.testing.assert_allclose(totals(terms), point.ravel(), rtol=0, atol=1e-3)


def importance(job, by):
    fit, window = fitted(job)
    table = fit.explain(job.history, every_pick(window, range(len(window.origins)))).table
    spread = table.groupby(["pick", by])["contribution"].sum().groupby(by).std()
    return spread.sort_values(ascending=False), table


@pytest.mark.parametrize("role", ["past_covariates", "future_covariates"])
@pytest.mark.parametrize("mode", ["pooled", True])
def test_when_y_is_three_times_x_two_steps_earlier_then_that_is_the_top_feature(role, mode):
    x, decoy = np.random.default_rng(0).normal(size=(2, 600))
    frame = single(3 * np.roll(x, 2), x=x, decoy=decoy)
    model = {"multi_models": mode, "transform": "none"}
    ranks, _ = importance(
        job_for(frame, model=model, data={role: ["decoy", "x"]}, horizon=2), "feature"
    )
    ranks = ranks[~ranks.index.str.contains("starting level")]
    assert ranks.index[0] == "x, 2 days earlier"


def test_when_drivers_are_planted_among_decoys_then_the_drivers_rank_first():
    frame = shops(500, 1).assign(noise=np.random.default_rng(9).normal(size=500))
    data = {"future_covariates": ["noise", "price", "weather"], "past_covariates": "visits"}
    ranks, _ = importance(job_for(frame, data=data), "source")
    assert ranks[["price", "weather"]].min() > 3 * ranks[["noise", "visits"]].max()


def test_when_series_differ_by_a_static_column_then_it_and_a_text_covariate_show_labels():
    frame = shops(200, 4)
    frame["sales"] = 50 + 9 * (frame.weather == "sun") * np.where(frame.region == "north", 1, -1)
    frame["sales"] += np.random.default_rng(0).normal(size=len(frame))
    data = {"future_covariates": "weather", "static_covariates": "region"}
    model = {"pooled": {"level": "history"}, "params": {"colsample_bytree": 1.0}}
    ranks, table = importance(job_for(frame, model=model, data=data), "source")
    assert ranks[["region", "weather"]].min() > 0.2
    assert set(table.loc[table.feature == "region", "label"]) == {"north", "south"}
    assert set(table.loc[table.feature == "weather, at that time", "label"]) == {"sun", "rain"}


def test_when_hourly_then_names_are_in_the_users_words():
    hours = np.arange(24 * 40)
    frame = single(
        10 + np.sin(hours / 3.82) + np.random.default_rng(0).normal(size=len(hours)), "h"
    )
    job = job_for(frame, model={"params": FEW_TREES}, horizon=24, holdout={"origins": 1})
    _, table = importance(job, "feature")
    row = table[table.feature == "sales, same hour and weekday 7 days earlier"].iloc[0]
    assert (row.lag, row.source) == (168, "sales")
    assert row.value == pytest.approx(frame.sales.iloc[-24 - 168], rel=1e-5)
    assert "sales, starting level (mean of the last 1 day)" in set(table.feature)


@pytest.mark.parametrize(
    ("model", "word"),
    [({"transform": "log1p"}, "rescaled"), ({"output_chunk_length": 1}, "own earlier")],
)
def test_when_values_need_a_caveat_then_it_is_given(model, word):
    job = variant("ridge", model)
    fit, window = fitted(job)
    assert word in " ".join(fit.explain(job.history, every_pick(window, [0])).notes)


def test_when_a_covariate_alone_moves_the_target_then_it_gets_the_credit():
    x = np.random.default_rng(0).normal(size=700)
    frame = single(50 + 3 * x + np.random.default_rng(1).normal(0, 0.1, 700), x=x)
    model = {"transform": "none", "pooled": {"level": "window"}}
    ranks, _ = importance(job_for(frame, model=model, data={"future_covariates": "x"}), "source")
    assert ranks["x"] > 5 * ranks["sales"]


def test_when_any_estimator_is_linear_then_its_sampled_values_are_the_exact_ones():
    rng = np.random.default_rng(0)
    features, slopes = rng.normal(size=(700, 60)), rng.normal(size=60)  # two batches
    spec = Spec("squared", 0, estimator="sklearn.linear_model.LinearRegression")
    learner = Scikit(spec).fit(TrainingRows(features, features @ slopes + 5, np.ones(700)))
    usual = np.mean(learner.state()["background"], axis=0)
    shares = learner.contributions(features)
    np.testing.assert_allclose(shares[:, :-1], (features - usual) * slopes, atol=1e-8)
    np.testing.assert_allclose(shares[:, -1], usual @ slopes + 5)
