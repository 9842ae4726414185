"""Runs with an intervention."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import chromium, visit
from forecasts import COVARIATES, ROLES, default_of, job_for, shops, single

import lagwise
from lagwise.cli import main
from lagwise.core.errors import LagwiseError
from lagwise.evaluation.effects import effect_table, effects
from lagwise.evaluation.placebos import forecast_paths, intervention_at

DATE = "2023-07-03"  # day 182
BENCHMARK = Path(__file__).parents[2] / "experiments/benchmark_counterfactual.py"


def planted():
    """Two shops that sell 20 more from the date on, with one gap, and one that opens later."""
    frame = shops(203, 3)
    frame = frame[(frame["shop"] != "s2") | (frame["day"] > DATE)].copy()
    frame.loc[frame["day"] >= DATE, "sales"] += 20
    frame.loc[(frame["day"] == "2023-07-05") & (frame["shop"] == "s0"), "sales"] = np.nan
    return frame


def analyse(frame, folder):
    quick = {"model": "ridge", "search": "none", "workers": 1, "holdout": {"refit_every": 0}}
    return lagwise.counterfactual(
        frame, intervention=pd.Timestamp(DATE), run_dir=folder, **quick, **ROLES, **COVARIATES
    )


def table_of(frame, family="ridge", model=None, data=None, **settings):
    job = job_for(frame, family, model, data, **{"horizon": None, "intervention": DATE} | settings)
    paths = forecast_paths(
        job, default_of(job), lambda values, tasks: [job.fit(values, *one) for one in tasks]
    )
    return effect_table(job.panel, paths)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return analyse(planted(), tmp_path_factory.mktemp("run"))


def test_when_an_effect_is_planted_then_the_files_hold_it_and_agree(run):
    effect = json.loads((run.path / "summary.json").read_text())["effect"]
    steps, periods = (pd.read_csv(run.path / f"effect_{name}.csv") for name in ("steps", "periods"))
    after = planted().query("day >= @DATE and shop != 's2'")
    np.testing.assert_allclose(steps["observed"], after["sales"])
    assert steps["expected"].notna().all()
    assert 15 < effect["low"] < 20 < effect["high"] < 25
    assert effect["mean"] == pytest.approx((steps["observed"] - steps["expected"]).mean())
    assert effect["total"] == pytest.approx(periods["excess"].sum())
    assert effect["relative"] == pytest.approx(effect["total"] / steps.dropna()["expected"].sum())
    assert periods["values"].tolist() == [6, 7, 7, 7, 7, 7]
    assert run.holdout["timestamp"].max() < pd.Timestamp(DATE)
    assert run.effects["placebos"]["end"].max() < pd.Timestamp(DATE)
    assert "1 of 42 values" in " ".join(run.verdict)


def test_when_later_targets_and_past_covariates_change_then_no_expected_value_does(run, tmp_path):
    frame = planted()
    later = frame["day"] >= DATE
    frame.loc[later, ["sales", "visits"]] *= np.random.default_rng(0).normal(size=(later.sum(), 2))
    other = analyse(frame, tmp_path)
    assert other.effects["steps"]["expected"].equals(run.effects["steps"]["expected"])
    assert other.holdout.equals(run.holdout)
    assert other.summary.effect.mean < 0


@pytest.mark.parametrize("column", ["sales", "visits"])
def test_when_a_later_value_changes_then_the_folder_is_refused(run, column):
    frame = planted()
    frame.loc[200, column] += 1
    with pytest.raises(LagwiseError, match=f"values changed in the data's column '{column}'"):
        analyse(frame, run.path)


def test_when_the_report_is_opened_then_it_draws_the_effect(run):
    with chromium() as browser, visit(browser, run.redraw()) as seen:
        section = seen.page.locator("#counterfactual")
        assert section.locator("figure .chart :is(svg, canvas)").count() == 3
        assert "higher than expected" in section.inner_text()
        assert "future covariate (price and weather)" in section.inner_text()
        assert not seen.errors


def test_when_only_later_data_shows_a_season_or_a_label_then_the_model_lacks_it():
    frame = single(np.arange(720.0), state=["old"] * 650 + ["new"] * 70)
    job = job_for(frame, data={"past_covariates": ["state"]}, intervention="2024-10-01")
    assert job.panel.seasons == (7,)
    assert job.panel.past.columns[0].labels == ("old",)


def test_when_the_model_forecasts_a_median_of_skewed_data_then_the_total_is_not_biased():
    values = np.random.default_rng(0).lognormal(0, 1, 1000)  # median 1, mean 1.65
    model = {"transform": "log1p", "pooled": {"level": "history"}, "lags": 7}
    (effect,) = effects(table_of(single(values), model=model, intervention="2025-06-01"))
    assert effect.expected / effect.values == pytest.approx(np.exp(0.5), rel=0.12)


def test_when_there_is_a_gap_and_two_targets_then_each_is_compared_from_the_date_on():
    frame = planted().query("shop == 's0' and not ('2023-06-30' < day < @DATE)")
    found = effects(table_of(frame, data={"target": ["sales", "returns"]}, backtest={"gap": 2}))
    assert [(e.target, e.start[:10]) for e in found] == [("sales", DATE), ("returns", DATE)]
    assert found[0].low > 0
    assert found[1].low < 0 < found[1].high


@pytest.mark.parametrize(
    ("frame", "date", "values"),
    [
        (single([5.0] * 24 + [8.0] * 6, "MS"), "2025-02", 6),
        (single([5.0] * 12 + [8.0]).assign(day=range(2000, 2013)), "2012", 1),
    ],
)
def test_when_a_short_flat_series_steps_up_then_the_excess_is_the_step(frame, date, values):
    (effect,) = effects(table_of(frame, intervention=date))
    assert effect.values == values
    assert (effect.low, effect.mean, effect.high) == pytest.approx((3, 3, 3), abs=0.01)


def test_when_the_period_is_long_against_the_history_then_its_start_is_assessed():
    assert job_for(shops(400), horizon=None, intervention=DATE).splits.horizon == 182 // 4


@pytest.mark.parametrize(
    ("asked", "position"),
    [("2023-01-09", 168), ("2023-01-09 05:00", 173), ("2023-01-09T05:00Z", 174)],
)
def test_when_data_has_a_time_zone_then_the_intervention_is_local_unless_it_says(asked, position):
    frame, zone = single(np.arange(300.0), "h"), {"timezone": "Europe/Zurich"}
    assert intervention_at(job_for(frame, data=zone, intervention=asked).panel) == position


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"intervention": "03/07/2023"}, "Write it like 2024-02-05"),
        ({"intervention": "2030-01-01"}, "runs from 2023-01-02 to 2024-02-05"),
        ({"intervention": "2023-01-02"}, "both before it and from it on"),
        ({"intervention": "2023-01-08"}, "6 steps of history"),
        ({"intervention": "2023-07-03 12:00"}, "between the steps 2023-07-03 and 2023-07-04"),
        ({"intervention": DATE, "horizon": 100}, "Use horizon=60 or less"),
        ({"intervention": DATE, "backtest": {"align": "end"}}, "backtest.align=calendar"),
    ],
)
def test_when_the_intervention_cannot_be_assessed_then_the_error_says_why(settings, message):
    with pytest.raises(LagwiseError, match=message):
        job_for(shops(400), **settings)


def test_when_the_command_has_no_date_then_it_asks_for_one(capsys):
    assert main(["command=counterfactual"]) != 0
    assert "intervention=" in "".join(capsys.readouterr())


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_when_noise_is_autocorrelated_then_effects_are_covered_and_a_step_is_found(seed):
    rows = list(runpy.run_path(str(BENCHMARK))["trial"](seed, "lgbm", 40))
    assert [row["covered"] for row in rows] == [True] * 3
    assert rows[-1]["detected"]
