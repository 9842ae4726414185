"""What every lag model must do with awkward data, and that every searched key matters."""

import numpy as np
import pandas as pd
import pytest
from forecasts import COVARIATES, FEW_TREES, default_of, final_of, fitted, job_for, shops, single

from lagwise.core.errors import LagwiseError
from lagwise.core.space import Choices, Space, dotted
from lagwise.core.trial import Candidate
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.lgbm import LightGBM
from lagwise.models.estimators.scikit import Scikit
from lagwise.models.families import FAMILIES

LAG_FAMILIES = [name for name, kind in FAMILIES.items() if kind.space.startswith("lag.space")]


def points(job, values=None):
    model, window = fitted(job, values=values)
    return model.predict(job.history, window.origins, bands=False).point


@pytest.mark.parametrize("family", [name for name in LAG_FAMILIES if name != "sklearn"])
def test_when_a_searched_key_moves_then_the_forecast_does(family):
    trees = (
        {"params": FEW_TREES} if family in ("lgbm", "xgboost", "catboost", "random_forest") else {}
    )
    if family == "xgboost":  # the price alone gives the first trees' signs, so they stay shallow
        trees = {"params": {"n_estimators": 20}}
    job = job_for(shops(150), family, trees, COVARIATES, horizon=3, holdout={"origins": 1})
    space = Space.parse(job.searched())
    for key, dimension in space.dimensions.items():
        if key == ("output_chunk_length",):
            continue  # searched only outside the pooled mode; the next test moves it
        is_list = isinstance(dimension, Choices)
        ends = dict.fromkeys(dimension.values) if is_list else (dimension.at(0), dimension.at(1))
        made = {points(job, job.repair(space.fill({key: end}))).tobytes() for end in ends}
        assert len(made) == len(ends), dotted(key)


@pytest.mark.parametrize("mode", ["pooled", True])
@pytest.mark.parametrize(
    ("key", "choices"),
    [
        ("lags", [[-7, -14], [-7], 3, None]),
        ("lags_past_covariates", [1, [-2], None]),
        ("lags_future_covariates", [[0], [0, 1], {"past": 3, "future": 1}]),
        ("lags_future_covariates", [[0], {"price": [0], "default_lags": None}]),
        ("output_chunk_length", [1, 2, 3]),
        ("output_chunk_shift", [0, 2]),
        ("likelihood", [None, "quantile", "poisson"]),
        ("encoders", [[], ["dayofweek"], ["cyclic_dayofweek"]]),
        ("holidays", [None, "US", "DE-BY"]),
        ("transform", ["none", "log1p", "sqrt", "diff"]),
        ("loss", ["absolute", "squared"]),
        ("max_rows", [100, 200]),
    ],
)  # fmt: skip
def test_when_a_setting_is_searched_then_each_choice_is_its_own_model(mode, key, choices):
    model = {"multi_models": mode, "pooled": {"level": "season"}, key: {"choices": choices}}
    job = job_for(shops(150), "ridge", model, COVARIATES, horizon=3, holdout={"origins": 1})
    space = Space.parse(job.searched())
    made = {points(job, job.repair(space.fill({(key,): one}))).tobytes() for one in choices}
    assert len(made) == len(choices)


def test_when_subsample_is_set_then_lightgbm_uses_it():
    jobs = [job_for(shops(), model={"params": FEW_TREES | {"subsample": s}}) for s in (0.5, 1.0)]
    assert not np.allclose(*map(points, jobs))


@pytest.mark.parametrize("family", ["lgbm", "xgboost", "catboost", "ridge"])
def test_when_a_parameter_is_misspelt_then_it_is_refused(family):
    job = job_for(shops(), family, {"params": {"lerning_rate": 0.1}})
    with pytest.raises(LagwiseError, match=r"model\.params\.lerning_rate is not a parameter"):
        job.check(default_of(job))


def test_when_the_estimator_is_not_one_then_it_is_never_called(tmp_path):
    model = {"estimator": "os.mkdir", "params": {"path": str(tmp_path / "made")}}
    job = job_for(shops(), "sklearn", model)
    with pytest.raises(LagwiseError, match="not a class with fit"):
        job.check(default_of(job))
    assert not (tmp_path / "made").exists()


def test_when_space_is_default_on_small_data_then_all_three_modes_are_sampled():
    modes = Space.parse(job_for(shops()).searched()).dimensions["multi_models",]
    assert set(modes.values) == {"pooled", True, False}


@pytest.mark.parametrize("family", ["lgbm", "ridge"])
@pytest.mark.parametrize("mode", ["pooled", True])
def test_when_a_series_grows_steadily_then_so_does_the_forecast(family, mode):
    values = 100 + 2 * np.arange(200) + np.random.default_rng(0).normal(size=200)
    window, final = final_of(job_for(single(values), family, {"multi_models": mode}))
    assert np.abs(final.point - window.actual).mean() < 2
    assert (final.point[:, -1] - final.point[:, 0] > 8).all()


@pytest.mark.parametrize("family", ["lgbm", "linear"])
@pytest.mark.parametrize("mode", ["pooled", True])
def test_when_targets_are_missing_then_they_are_neither_zero_nor_scored(family, mode):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(300) < 0.05, np.nan, 1000 + rng.normal(size=300))
    values[-1] = 1000
    job = job_for(single(values), family, {"multi_models": mode, "loss": "squared"})
    window, final = final_of(job)
    assert np.isnan(window.actual).any()
    assert np.abs(final.point - 1000).max() < 5
    assert job.evaluate(Candidate(default_of(job)), 0, 1.0).metrics["mae"] < 2


def odd_panel():
    rng, days = np.random.default_rng(0), pd.date_range("2023-01-02", periods=200)
    wave = 10 + 3 * np.sin(np.arange(200) * 2 * np.pi / 7) + rng.normal(0, 0.3, 200)
    series = {
        "tiny": 1e-4 * wave,
        "huge": 1e8 * wave,
        "zeros": rng.poisson(0.1, 200).astype(float),
        "flat": np.full(200, 5.0),
        "young": np.where(np.arange(200) < 190, np.nan, wave),
        "closed": np.where(np.arange(200) < 100, wave, np.nan),
    }
    frames = [pd.DataFrame({"day": days, "shop": name, "sales": y}) for name, y in series.items()]
    frame = pd.concat(frames, ignore_index=True).dropna()
    return frame.assign(kind=np.where(frame.day > "2023-07-14", "new", "old"))


@pytest.mark.parametrize("mode", ["pooled", True, False])
def test_when_series_differ_in_every_way_then_each_gets_a_sensible_forecast(mode):
    job = job_for(
        odd_panel(),
        model={"multi_models": mode},
        data={"future_covariates": "kind"},
        holdout={"origins": 1},
    )
    window, final = final_of(job)
    point = dict(
        zip(np.array(job.panel.ids)[window.origins.series], final.point[..., 0], strict=True)
    )
    actual = dict(zip(point, window.actual[..., 0], strict=True))
    assert np.isfinite(final.quantiles).all()
    assert len(point) == 6
    np.testing.assert_allclose(point["flat"], 5, rtol=0.02)
    for name in ("tiny", "huge"):
        np.testing.assert_allclose(point[name], actual[name], rtol=0.25)
    assert point["zeros"].min() >= 0
    # Differences from one lagged value echo that value; the pooled model knows it is mostly zero.
    assert point["zeros"].max() < (0.6 if mode == "pooled" else 1.5)
    assert 3 < point["young"].mean() < 20


def test_when_fifty_series_have_four_folds_then_there_are_four_fits_each_on_all(monkeypatch):
    from lagwise.models.lag import sampling as model

    seen, draw = [], model.draw_origins

    def spy(*arguments, **options):
        sample = draw(*arguments, **options)
        seen.append(len(set(sample.series)))
        return sample

    monkeypatch.setattr(model, "draw_origins", spy)
    job = job_for(shops(80, 50), "ridge", backtest={"folds": 4})
    for fold in range(4):
        job.evaluate(Candidate(default_of(job)), fold, 1.0)
    assert seen == [50] * 4


def test_when_hours_cross_a_clock_change_then_the_calendar_is_local():
    from lagwise.core.clock import Clock
    from lagwise.features.calendar import calendar

    clock = Clock("2024-03-30T23:00:00+00:00", "h", "CET")
    assert calendar(clock, 4, ("hour",), None)["hour of the day"].tolist() == [0, 1, 3, 4]


def test_when_a_country_is_given_then_its_holidays_are_marked():
    from lagwise.core.clock import Clock
    from lagwise.features.calendar import calendar

    fields = calendar(Clock("2024-07-02", "D"), 4, (), "us")
    assert fields["public holiday"].tolist() == [0, 0, 1, 0]
    assert fields["days to the next holiday"].tolist() == [2, 1, 0, 7]


@pytest.mark.parametrize("varies", [True, False])
def test_when_lightgbm_fits_absolute_loss_then_it_finds_medians_far_from_zero(varies):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=4000) * varies
    labels = 1e4 + 50 * group + rng.lognormal(0, 1, 4000)  # the noise's median is 1, its mean 1.65
    rows = TrainingRows(group[:, None].astype(np.float32), labels, np.ones(4000))
    learner = LightGBM(Spec("absolute", 0)).fit(rows)
    restored = LightGBM(learner.spec).restore(learner.state(), ())
    np.testing.assert_allclose(restored.predict(rows.features), 1e4 + 50 * group + 1, atol=0.1)
    np.testing.assert_allclose(
        learner.contributions(rows.features).sum(axis=1), restored.predict(rows.features)
    )


def test_when_the_first_fold_is_too_short_for_plain_lags_then_only_pooled_models_are_drawn():
    assert job_for(shops(36), "ridge").searched()["multi_models"] == "pooled"
    assert True in job_for(shops(200), "ridge").searched()["multi_models"]["choices"]


def test_when_an_estimator_takes_no_weights_then_light_rows_are_thinned_out():
    heavy = np.arange(4000) >= 1000
    rows = TrainingRows(np.zeros((4000, 1)), heavy * 1.0, np.where(heavy, 1, 0.1))
    spec = Spec("squared", 0, estimator="sklearn.ensemble.HistGradientBoostingRegressor")
    mean = Scikit(spec).fit(rows).predict(rows.features[:1])
    assert mean == pytest.approx(np.average(rows.labels, weights=rows.weights), abs=0.01)
