"""Whole runs, checked from the files that they leave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forecasts import COVARIATES, ROLES, settings_for, shops, tuned
from threadpoolctl import threadpool_limits

import lagwise
from lagwise.core.errors import LagwiseError
from lagwise.workflows.report import open_run

FRAME = shops(200, 3, ahead=20)
KEYS = ["id", "target", "timestamp"]
MODEL = {"params": {"n_estimators": 25}}


def tune(folder, frame=FRAME, family="lgbm", model=MODEL, data=COVARIATES, **settings):
    settings = {"search": {"trials": 5}, "workers": 1, "holdout": {"refit_every": 3}} | settings
    return tuned(settings_for(family, model, data, run_dir=str(folder), **settings), frame)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, tune(folder)


def test_when_a_run_ends_then_its_folder_has_every_file_and_it_beats_the_baselines(run):
    folder, _ = run
    files = (
        "report.html summary.json trials.csv best.yaml holdout.parquet forecast.csv shap.parquet"
    )
    assert set(files.split()) <= {path.name for path in folder.iterdir()}
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["beats_baseline"]
    assert summary["holdout"]["mase"] < 0.5 * summary["baselines"]["seasonal_naive"]["mase"]


def test_when_the_score_is_recomputed_from_the_saved_forecasts_then_it_is_the_one_shown(run):
    folder, outcome = run
    sales = FRAME.set_index(["shop", "day"]).sales
    scaled = []
    for (shop, origin), rows in pd.read_parquet(folder / "holdout.parquet").groupby(
        ["id", "origin"]
    ):
        assert (rows.timestamp - origin).dt.days.tolist() == rows.step.tolist() == [*range(1, 8)]
        errors = (sales[shop][rows.timestamp].to_numpy() - rows.point).abs()
        scaled += list(errors / sales[shop][:origin].diff(7).abs().mean())
    assert outcome.summary.holdout["mase"] == pytest.approx(np.mean(scaled))


def test_when_explained_then_contributions_sum_to_each_point(run):
    _, outcome = run
    for terms, forecasts in (
        (outcome.shap, outcome.holdout),
        (outcome.forecast_shap, outcome.forecast),
    ):
        sums = terms.groupby(KEYS).contribution.sum()
        assert len(sums) >= 21
        np.testing.assert_allclose(sums, forecasts.set_index(KEYS).point[sums.index], rtol=1e-6)


@pytest.mark.parametrize("at", ["2023-07-12", "2023-07-23"])
@pytest.mark.parametrize("quantile", [None, 0.9])
def test_when_one_forecast_is_explained_later_then_it_sums_to_the_saved_one(run, at, quantile):
    folder, outcome = run
    table = lagwise.load(folder).explanation(at=at, id="s1", quantile=quantile).table
    saved = pd.concat([outcome.holdout, outcome.forecast]).set_index(KEYS).loc["s1", "sales", at]
    assert table.contribution.sum() == pytest.approx(saved["q0.9" if quantile else "point"])
    assert table[table.source != "interval"].contribution.sum() == pytest.approx(saved.point)


def test_when_only_the_holdout_changes_then_the_search_and_winner_do_not(run, tmp_path):
    _, outcome = run
    frame = FRAME.copy()
    frame.loc[frame.day > outcome.holdout.origin.min(), ["sales", "visits"]] *= -1000
    other = tune(tmp_path, frame, workers=2)
    assert other.summary.winner == outcome.summary.winner
    pd.testing.assert_frame_equal(*(o.trials.drop(columns="seconds") for o in (other, outcome)))
    first = outcome.holdout.origin == outcome.holdout.origin.min()
    columns = ["point", "q0.1", "q0.9"]
    pd.testing.assert_frame_equal(other.holdout[first][columns], outcome.holdout[first][columns])


@pytest.fixture(scope="module")
def from_best(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("best")
    lagwise.tune(FRAME, config=run[0] / "best.yaml", run_dir=folder, verbose=False)
    return open_run(folder)


def test_when_best_yaml_is_run_then_it_gives_the_same_points(run, from_best):
    assert len(from_best.trials) == 1
    made, again = (one.forecast.drop(columns=["q0.1", "q0.9"]) for one in (run[1], from_best))
    pd.testing.assert_frame_equal(again, made)


def test_when_best_yaml_is_run_then_it_gives_the_same_band(run, from_best):
    pd.testing.assert_frame_equal(from_best.forecast, run[1].forecast)


@pytest.mark.parametrize("refit", [False, True])
def test_when_the_folder_is_moved_then_it_forecasts_exactly_the_same(run, tmp_path, refit):
    folder, outcome = run
    moved = shutil.copytree(folder, tmp_path / "moved")
    with threadpool_limits(2):  # a user's process has more threads than a worker
        again = lagwise.load(moved).forecast(refit=refit)
    pd.testing.assert_frame_equal(again, outcome.forecast, check_exact=True)


def test_when_newer_data_has_ten_more_rows_and_a_new_series_then_all_move_on(run):
    folder, outcome = run
    newer = shops(210, 4, ahead=7).replace({"rain": "snow"}).iloc[:, ::-1]
    again = lagwise.load(folder).forecast(newer)
    assert set(again.id) == {"s0", "s1", "s2", "s3"}
    assert again.timestamp.min() - outcome.forecast.timestamp.min() == pd.Timedelta(days=10)
    assert again.groupby("id").point.mean()["s3"] == pytest.approx(4 * 47, rel=0.15)


def test_when_newer_covariates_end_too_soon_then_the_dates_are_named(run):
    with pytest.raises(LagwiseError, match="'price' from 2023-08-03 to 2023-08-06"):
        lagwise.load(run[0]).forecast(shops(210, 3, ahead=3))


def test_when_future_rows_are_missing_then_the_run_finishes_and_says_what_it_needs(tmp_path):
    model = {"output_chunk_shift": 4}
    outcome = tune(tmp_path, shops(120), "ridge", model, search="none")
    assert len(outcome.forecast) == 14 and outcome.forecast.point.between(20, 140).all()
    assert "'price' and 'weather' from 2023-05-02 to 2023-05-12" in outcome.summary.warnings[0]
    assert outcome.shap.step.min() == outcome.holdout.step.min() == 5
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "mape"}, "never zero.*metric=mase"),
        ({"model": {"lags_future_covariates": [12]}}, "'price' from 2023-05-02 to 2023-05-13"),
        ({"model": {"lags": {"sails": 3}}}, "Did you mean 'sales'"),
        ({"model": {"holidays": "Narnia"}}, "not a known country"),
        ({"model": {"encoders": ["weekday"]}}, "not a calendar field"),
        ({"horizon": 70, "backtest": {"folds": 1}}, "Too little history"),
    ],
)
def test_when_settings_cannot_work_then_nothing_is_fitted_or_left(tmp_path, settings, message):
    frame = shops(120).assign(sales=lambda f: f.sales.where(f.index % 9 > 0, 0))
    with pytest.raises(LagwiseError, match=message):
        tune(tmp_path, frame, **settings)
    assert [path.name for path in tmp_path.iterdir() if path.name != ".lock"] == []


def test_when_the_estimator_is_the_users_own_then_it_loads_only_if_trusted(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    name = "own_estimator.LeastSquares"
    model = {
        "estimator": name,
        "params": {"penalty": {"choices": [1.0, "bad"]}},
        "multi_models": "pooled",
    }
    outcome = tune(tmp_path, FRAME, "sklearn", model, search={"trials": 3})
    assert set(outcome.trials.status) == {"finished", "failed"}
    for refit in (False, True):
        with pytest.raises(LagwiseError, match=rf"trusted=\[{name}\]"):
            lagwise.load(tmp_path).forecast(refit=refit)
    pd.testing.assert_frame_equal(
        lagwise.load(tmp_path, trusted=[name]).forecast(), outcome.forecast
    )


def test_when_time_is_whole_numbers_and_series_are_ragged_then_all_are_forecast(tmp_path):
    frame = shops(90, 3).assign(day=lambda f: f.day.dt.dayofyear - 1)
    frame = frame.query(
        "shop == 's0' or (shop == 's1' and day > 88) or (shop == 's2' and day < 60)"
    )
    outcome = tune(tmp_path, frame[list(ROLES.values())], "ridge", {}, {}, search="none")
    assert outcome.forecast.groupby("id").timestamp.min().to_dict() == {
        "s0": 91,
        "s1": 91,
        "s2": 60,
    }
    assert [text for text in outcome.summary.warnings if "(s1)" in text]
    assert [text for text in outcome.summary.warnings if "(s2)" in text]
