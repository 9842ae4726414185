"""Nothing from an origin on may change what is forecast from it, band included."""

import numpy as np
import pytest
from forecasts import COVARIATES, FEW_TREES, changed, final_of, fitted, job_for, shops

from lagwise.evaluation.baselines import baseline
from lagwise.models.estimators.base import Spec, TrainingRows
from lagwise.models.estimators.lgbm import LightGBM

DATA = COVARIATES | {"target": ["sales", "returns"]}
MODELS = [
    {"pooled": {"level": "season"}, "holidays": "DE"},
    {"pooled": {"level": "history"}, "transform": "log1p"},
    {"pooled": {"level": "last"}, "output_chunk_length": 2},
    {"pooled": {"level": "window"}, "likelihood": "quantile"},
    {"multi_models": True, "output_chunk_length": 1, "transform": "scale"},
    {"multi_models": True, "output_chunk_length": 3, "transform": "diff"},
    {"multi_models": False, "output_chunk_length": 7, "transform": "scale"},
    {"params": FEW_TREES | {"early_stopping_rounds": 2}},
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kept", [0, 2])
def test_when_later_data_changes_then_earlier_forecasts_do_not(model, kept):
    job = job_for(
        shops(130), model={"params": FEW_TREES} | model, data=DATA, holdout={"origins": 4}
    )
    window, before = final_of(job)
    origin = np.unique(window.origins.at)[kept]
    for role, start in (("targets", origin), ("past", origin), ("future", origin + 7)):
        job = changed(job, role, slice(start, None), lambda values: np.abs(values) * 1000)
    job = changed(job, "targets", slice(origin + 1, origin + 3), lambda values: values * np.nan)
    _, after = final_of(job)
    early = window.origins.at <= origin
    np.testing.assert_array_equal(after.point[early], before.point[early])
    np.testing.assert_array_equal(after.quantiles[early], before.quantiles[early])
    assert not np.allclose(after.point[~early], before.point[~early])


@pytest.mark.parametrize("model", [{}, {"multi_models": True, "output_chunk_length": 1}])
def test_when_the_values_in_the_gap_change_then_the_forecast_is_the_same(model):
    settings = {"backtest": {"gap": 7}, "holdout": {"origins": 1}}
    job = job_for(shops(130), model={"params": FEW_TREES} | model, data=COVARIATES, **settings)
    window, before = final_of(job)
    assert window.positions[0].tolist() == list(range(123, 130))
    _, after = final_of(changed(job, "targets", slice(116, 123), lambda values: values * 50))
    np.testing.assert_array_equal(after.quantiles, before.quantiles)


def test_when_the_window_slides_then_older_values_are_not_learned():
    model = {"multi_models": True, "lags": 3, "transform": "none"}
    job = job_for(shops(130), "ridge", model, backtest={"window": 40}, holdout={"origins": 1})

    def point(job):
        model, window = fitted(job)
        return model.predict(job.history, window.origins, bands=False).point

    def spoil(start, stop):
        return changed(job, "targets", slice(start, stop), lambda values: values * 9)

    np.testing.assert_array_equal(point(spoil(0, 83)), point(job))
    assert not np.allclose(point(spoil(83, 90)), point(job))


def test_when_series_end_apart_then_none_learns_from_after_the_common_cutoff():
    frame = shops(130).query("shop == 's1' or day < '2023-04-01'")
    job = job_for(frame, "ridge")
    fold = job.splits.folds[0]
    assert job.training(fold).cutoffs.max() == 130 + fold.cutoff
    assert len(set(job.window([fold]).origins.at)) == len(fold.origins)


@pytest.mark.parametrize("name", ["naive", "seasonal_naive"])
def test_when_a_baseline_forecasts_then_it_repeats_what_came_before(name):
    frame = shops(60, 1)
    job = job_for(frame, "ridge", horizon=10, holdout={"origins": 1})
    history = frame.sales.to_numpy()[:50]
    want = np.full(10, history[-1]) if name == "naive" else np.resize(history[-7:], 10)
    np.testing.assert_array_equal(
        baseline(name, job.window(job.splits.holdout)).point.ravel(), want
    )


def test_when_stopping_early_then_the_tail_of_the_training_rows_decides():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1))
    flipped = np.where(np.arange(1000) < 850, 1, -1)

    def trees(labels):
        spec = Spec("squared", 0, {"n_estimators": 40, "early_stopping_rounds": 3})
        saved = LightGBM(spec).fit(TrainingRows(x, labels, np.ones(1000))).state()
        return saved["booster"].content.count(b"\nTree=")

    assert trees(x[:, 0] * flipped) == 1
    assert trees(x[:, 0]) == 40
