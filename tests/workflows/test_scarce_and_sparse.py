"""Whole runs on data where trees alone go wrong: too little of it, a random walk, many zeros."""

import numpy as np
import pandas as pd
import pytest
from forecasts import FEW_TREES, final_of, job_for, settings_for, shops, single, tuned

from lagwise.core.metrics import measure

RNG = np.random.default_rng(0)


def run(folder, frame, model=None, **settings):
    settings = {"search": "none", "run_dir": str(folder), "workers": 1} | settings
    return tuned(settings_for("lgbm", model, **settings), frame)


def lumpy(count=12, weeks=150):
    rng = np.random.default_rng(1)
    draws = rng.binomial(1, 0.3, (count, weeks)) * (1.0 + rng.poisson(4, (count, weeks)))
    return pd.concat(single(y, "W-MON").assign(shop=f"p{k}") for k, y in enumerate(draws))


def test_when_a_file_is_too_short_for_folds_then_it_gets_a_forecast_a_band_and_a_statement(
    tmp_path,
):
    outcome = run(tmp_path, single(100 + 5 * np.arange(9.0) + RNG.normal(size=9), "MS"), horizon=12)
    made = outcome.forecast
    assert len(made) == 12 and made.point.between(130, 215).all()
    assert (made["q0.9"] - made["q0.1"]).is_monotonic_increasing and (
        made["q0.9"] > made["q0.1"]
    ).all()
    assert any("first 2 of the 12 steps" in warning for warning in outcome.summary.warnings)


def test_when_a_fold_is_cut_short_then_it_scores_nothing_of_the_holdout():
    job = job_for(single(np.arange(9.0), "MS"), horizon=12)
    window = job.fold_window(0)
    assert (
        window.positions[np.isfinite(window.actual[..., 0])].max()
        < job.splits.holdout_start(job.panel)[0]
    )


def test_when_a_rate_moves_in_rare_steps_then_the_last_value_wins(tmp_path):
    steps = RNG.normal(0, 0.25, 900) * (RNG.random(900) < 0.03)
    outcome = run(tmp_path, single(5 + steps.cumsum()), {"params": FEW_TREES}, horizon=14)
    assert outcome.summary.holdout["mase"] < 1.03 * outcome.summary.baselines["naive"]["mase"]
    assert {"theta", "recent_mean"} < outcome.summary.baselines.keys()


@pytest.mark.parametrize("seed", range(4))
def test_when_a_series_is_a_random_walk_then_its_band_never_narrows(seed):
    walk = 500 + np.random.default_rng(seed).normal(size=400).cumsum()
    _, final = final_of(
        job_for(single(walk), model={"params": FEW_TREES}, horizon=14, holdout={"origins": 3})
    )
    assert (np.diff(np.ptp(final.quantiles, axis=-1), axis=1) > -1e-9).all()


def test_when_demand_is_lumpy_then_the_point_is_the_mean_and_quantiles_are_whole(tmp_path):
    outcome = run(tmp_path, lumpy(), {"params": {"n_estimators": 30}}, horizon=13)
    made = outcome.forecast
    assert outcome.summary.metric == "rmsse" and any(
        "metric=mase" in n for n in outcome.panel.notes
    )
    assert made.point.mean() == pytest.approx(1.5, rel=0.15) and made["q0.5"].mean() < 0.3
    np.testing.assert_allclose(made.point, made["mean"])
    assert (made[["q0.1", "q0.5", "q0.9"]] % 1 == 0).all(axis=None)


@pytest.mark.parametrize("metric", ["mase", "rmse"])
@pytest.mark.parametrize(
    "model",
    [
        {"transform": "log1p", "loss": "absolute"},
        {"transform": "sqrt", "loss": "squared"},
        {"transform": "none", "loss": "squared"},
        {"likelihood": "tweedie"},
        {"multi_models": True, "transform": "scale"},
    ],
)
def test_when_values_are_skewed_then_the_mean_and_the_median_are_both_right(model, metric):
    draws = np.random.default_rng(2).lognormal(3, 0.9, (12, 250))
    frame = pd.concat(single(y).assign(shop=f"s{k}") for k, y in enumerate(draws))
    _, final = final_of(job_for(frame, "ridge", model, metric=metric, horizon=3))
    assert final.mean.mean() == pytest.approx(np.exp(3 + 0.9**2 / 2), rel=0.08)
    assert final.quantiles[..., 1].mean() == pytest.approx(np.exp(3), rel=0.12)


def test_when_the_user_sets_a_metric_or_the_data_is_even_then_it_is_kept():
    assert job_for(lumpy(), metric="mase").task.metric == job_for(shops()).task.metric == "mase"


def test_when_series_have_weights_and_a_benchmark_then_scores_equal_pandas(tmp_path):
    frame = shops(80).assign(
        worth=lambda f: np.where(f.shop == "s0", 9.0, 1.0), plan=lambda f: f.sales + 2
    )
    outcome = run(
        tmp_path, frame, {"params": FEW_TREES}, data={"weight": "worth", "benchmark": "plan"}
    )
    rows = outcome.holdout
    want = np.average((rows.point - rows.actual).abs(), weights=np.where(rows.id == "s0", 9, 1))
    assert outcome.summary.holdout["mae"] == pytest.approx(want)
    assert outcome.summary.baselines["benchmark"]["mae"] == pytest.approx(2)


def test_when_rmsse_is_measured_then_it_equals_pandas():
    frame = shops(80)
    window, final = final_of(job_for(frame, "ridge", holdout={"origins": 1}))
    each = [
        np.sqrt(
            ((rows.sales[-7:] - point[:, 0]) ** 2).mean() / (rows.sales[:-7].diff(7) ** 2).mean()
        )
        for (_, rows), point in zip(frame.groupby("shop"), final.point, strict=True)
    ]
    assert measure(window.scored(final))["rmsse"] == pytest.approx(
        np.sqrt(np.mean(np.square(each)))
    )


def test_when_one_series_is_late_or_lacks_a_covariate_then_the_rest_share_their_dates(tmp_path):
    frame = shops(80, 3, ahead=7)
    frame.loc[(frame.shop == "s1") & (frame.day >= "2023-03-20"), "sales"] = np.nan
    frame.loc[(frame.shop == "s2") & (frame.day >= "2023-03-27"), "price"] = np.nan
    outcome = run(tmp_path, frame, {"params": FEW_TREES}, data={"future_covariates": "price"})
    first = outcome.forecast.groupby("id").timestamp.min()
    assert first.to_dict() == dict.fromkeys(["s0", "s1"], pd.Timestamp("2023-03-23"))
    assert any("'price'" in warning and "s2" in warning for warning in outcome.summary.warnings)


def test_when_a_series_has_smooth_peaks_or_grows_fast_then_that_is_not_taken_for_skew():
    weeks = np.arange(200)
    for shape in (1 + 300 * np.exp(-(((weeks % 52 - 20) / 4) ** 2)), 1.03**weeks):
        assert job_for(single(shape * RNG.normal(1, 0.05, 200), "W-MON")).task.metric == "mase"


def test_when_sales_are_sparse_then_tweedie_is_a_candidate_and_no_curve_lowers_the_mean():
    space = job_for(lumpy(), "lgbm", metric="rmsse", horizon=4).searched()
    assert space["likelihood"] == {"choices": [None, "tweedie"]}
    assert space["transform"] == "none"
    pinned = job_for(lumpy(), "lgbm", {"loss": "squared"}, metric="rmsse", horizon=4).searched()
    assert pinned["likelihood"] is None
