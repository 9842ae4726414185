"""Whole runs whose right answer is known, through the public interface alone."""

import re
from itertools import count

import numpy as np
import pandas as pd
import pytest

import lagwise

QUICK = {"search": "none", "workers": 1, "backtest.folds": 1, "holdout.origins": 2}
QUICK |= {"holdout.refit_every": 0, "horizon": 2}
FEW_TREES = {"model.params.n_estimators": 8}


@pytest.fixture
def tune(tmp_path):
    folders = (tmp_path / str(number) for number in count())

    def tune(table, model="ridge", settings=None, **roles):
        place = {"run_dir": next(folders), "overrides": QUICK | (settings or {}), "verbose": False}
        return lagwise.tune(table, time="time", target="y", model=model, **place, **roles)

    return tune


def own_score(run, metric="mae"):
    """The named model's, on the backtest. In the winner, a baseline might hide its fault."""
    return run.leaderboard[metric].item()


def series(values, freq="D", **columns):
    times = pd.date_range("2023-01-02", periods=len(values), freq=freq)
    return pd.DataFrame({"time": times, "y": values, **columns})


def weekly_cycle(days=120):
    return 60 + 10 * np.sin(np.arange(days) * 2 * np.pi / 7) + noise(days)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def test_when_a_label_is_blank_on_ordinary_days_then_every_step_is_forecast(tune):
    promo = np.append(noise(118, seed=1) > 0.8, [True, False])
    table = series(weekly_cycle() + 30 * promo, promo=np.where(promo, "leaflet", None))
    truth, table.loc[118:, "y"] = table["y"][118:].tolist(), np.nan
    made = tune(table, future_covariates="promo").forecast()
    assert made["point"].tolist() == pytest.approx(truth, rel=0.1)


def test_when_no_future_value_of_a_covariate_is_known_then_the_forecast_is_not_empty(tune):
    run = tune(series(weekly_cycle(), price=3 + noise(120, seed=1)), future_covariates="price")
    assert len(pd.read_csv(run.path / "forecast.csv")) == 2
    assert any("price" in warning for warning in run.summary.warnings)


DIRECT = {"model.multi_models": True, "model.transform": "none"}


@pytest.mark.parametrize(
    ("model", "settings", "level"),
    [
        ("xgboost", DIRECT | {"model.params.objective": "count:poisson"}, 200),
        ("lgbm", {"model.multi_models": "pooled", "model.params.objective": "tweedie"}, 200),
        ("catboost", DIRECT | {"model.likelihood": "poisson"}, 20_000),
    ],
)
def test_when_the_objective_has_a_log_link_then_a_run_forecasts_the_level(
    tune, model, settings, level
):
    run = tune(series(np.random.default_rng(0).poisson(level, 120)), model, settings | FEW_TREES)
    assert own_score(run) < 0.15 * level


@pytest.mark.parametrize(
    ("model", "alias", "ours", "value"),
    [
        ("lgbm", "eta", "learning_rate", 0.5),
        ("lgbm", "max_leaves", "num_leaves", 2),
        ("xgboost", "eta", "learning_rate", 0.5),
        ("catboost", "max_depth", "depth", 2),
    ],
)
def test_when_a_parameter_has_another_name_then_a_run_is_the_same(tune, model, alias, ours, value):
    runs = [
        tune(series(weekly_cycle(240)), model, FEW_TREES | {f"model.params.{name}": value})
        for name in (alias, ours)
    ]
    assert own_score(runs[0]) == own_score(runs[1])


def test_when_a_forest_is_asked_for_an_absolute_loss_then_it_forecasts_the_median(tune):
    skewed = series(np.where(noise(200) > 0.5, 160.0, 100.0) + noise(200, seed=1))
    stump = {"model.params.min_samples_leaf": 1000, "model.params.n_estimators": 3}
    run = tune(skewed, "random_forest", DIRECT | stump | {"model.loss": "absolute"})
    # The median is the lower level, so nearly all of the error is shortfall.
    assert own_score(run, "bias") == pytest.approx(-own_score(run), rel=0.1)


def test_when_the_half_life_barely_moves_then_neither_does_the_seed(tune):
    runs = [
        tune(series(weekly_cycle()), "lgbm", FEW_TREES | {"model.half_life": life})
        for life in (1000.0, 1000.001)
    ]
    assert own_score(runs[0]) == pytest.approx(own_score(runs[1]), rel=1e-4)


def test_when_weeks_are_labelled_by_their_end_then_a_holiday_is_in_the_week_that_holds_it(tune):
    sundays = pd.date_range(end="2024-06-23", periods=150, freq="W")
    run = tune(series(100 + noise(150)).assign(time=sundays), settings={"model.holidays": "US"})
    # Independence Day fell on a Thursday, 4 July.
    assert [holidays_in(run, week) for week in ("2024-06-30", "2024-07-07")] == [0, 1]


def test_when_a_region_has_a_name_for_a_code_then_it_has_its_own_holiday(tune):
    table = series(weekly_cycle(584))  # up to 7 August 2024, the eve of the Peace Festival
    run = tune(table, settings={"model.holidays": "DE-Augsburg"})
    assert [holidays_in(run, day) for day in ("2024-08-08", "2024-08-09")] == [1, 0]


def holidays_in(run, step):
    table = run.explanation(at=step).table
    return table.loc[table["feature"].str.startswith("public holiday"), "value"].item()


def test_when_a_countrys_holidays_depend_on_the_region_then_the_run_says_so(tune):
    run = tune(series(weekly_cycle()), settings={"model.holidays": "GB"})
    assert "Easter Monday" in run.report.read_text(encoding="utf-8")


def test_when_a_day_ahead_bid_has_a_gap_then_the_holdout_rehearses_its_time_of_day(tune):
    table = series(100 + noise(48 * 16 + 18), "30min")  # it ends at 08:30
    run = tune(table, settings={"horizon": 48, "backtest.gap": 30})
    assert set(run.holdout["origin"].dt.strftime("%H:%M")) == {"08:30"}
    assert set(run.holdout.groupby("origin")["timestamp"].min().dt.strftime("%H:%M")) == {"00:00"}


def test_when_newer_data_spells_an_id_in_another_case_then_it_continues_that_series(tune):
    table = series(weekly_cycle(121), store="north")
    run = tune(table[:120], id="store")
    made = run.forecast(table[120:].assign(store="North"))
    pd.testing.assert_frame_equal(made, run.forecast(table))


def test_when_a_covariate_leaves_its_range_then_a_linear_models_band_follows_it(tune):
    x = np.append(np.random.default_rng(1).uniform(5, 15, 400), [22] * 7)
    table = series(np.append(10 * x[:400] * (1 + 0.03 * noise(400)), [np.nan] * 7), x=x)
    sizes = {"horizon": 7, "backtest.folds": None, "holdout.origins": None}
    made = tune(table, "linear", sizes, future_covariates="x").forecast()
    assert made["q0.1"].between(0.85 * 220, 220).all()
    assert made["q0.9"].between(220, 1.15 * 220).all()


def test_when_a_series_is_a_random_walk_then_a_runs_band_never_narrows(tune):
    made = tune(series(500 + noise(400).cumsum()), "lgbm", FEW_TREES | {"horizon": 14}).forecast()
    assert (np.diff(made["q0.9"] - made["q0.1"]) > -1e-9).all()


def test_when_a_model_is_far_behind_its_baseline_then_no_share_runs_into_the_thousands(tune):
    nearly_exact = series(np.resize([10.0, 50, 20, 90, 30, 70, 40], 120) + 1e-3 * noise(120))
    blind = DIRECT | {"model.lags": 1, "model.encoders": [], "holdout.origins": 12}
    said = " ".join(tune(nearly_exact, settings=blind).verdict)
    assert "95% interval" in said and not re.search(r"\d,\d{3}%", said)
