"""The real program, on the data that it ships with and in the ways that runs get broken."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.shop import run
from search.toys import wait_until

import lagwise

SMALL = ["search=none", "model.params.n_estimators=20", "model.max_rows=3000"]
SMALL += ["backtest.folds=1", "holdout.origins=5", "holdout.refit_every=0"]


@pytest.mark.parametrize("words", [[], ["data=co2"]])
def test_when_bundled_data_is_run_then_seasonal_naive_is_beaten(words):
    assert run(*words, *SMALL, "run_dir=run") == 0
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["holdout"]["mase"] < summary["baselines"]["seasonal_naive"]["mase"]
    assert len(pd.read_csv("run/forecast.csv")) == (13 if words else 24)


def test_when_zurich_is_run_on_a_local_file_then_the_search_ends_at_its_cut():
    times = pd.date_range("2016-12-01", "2019-03-01", freq="h", name="Timestamp")
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.random((len(times), 3)), times, ["T [°C]", "StrGlo [W/m2]", "RainDur [min]"]
    )
    table["Value_NE5"] = 100 + times.hour + 20 * table["T [°C]"] + rng.normal(0, 3, len(times))
    table.to_csv("zurich.csv")
    assert run("experiments=zurich", "data.path=zurich.csv", *SMALL, "run_dir=run") == 0
    outcome = lagwise.load("run").outcome
    last = outcome.panel.end.max() + outcome.splits.folds[-1].origins[-1] + 23
    assert str(outcome.panel.clock.times(np.array([last]))[0]) == "2018-10-31 23:00:00"
    assert str(outcome.holdout.timestamp.max()) == "2019-01-31 23:00:00"
    assert "T [°C]" in set(outcome.shap.source)


def test_when_a_run_is_killed_twice_then_it_ends_as_an_unbroken_run(sales_file):
    words = [f"data.path={sales_file}", "data.id=store", "horizon=7", "search.trials=8"]
    words += ["model.params.n_estimators=20", "holdout.refit_every=0"]
    for scores in (5, 20):
        command = [sys.executable, "-m", "run", *words, "workers=1", "run_dir=broken"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            wait_until(lambda n=scores: len(list(Path("broken/journal").glob("*"))) >= n, 120)
            process.kill()
        assert not Path("broken/summary.json").exists()
    assert run(*words, "run_dir=broken") == run(*words, "run_dir=whole") == 0
    broken, whole = (lagwise.load(name).outcome for name in ("broken", "whole"))
    assert broken.summary.winner == whole.summary.winner
    pd.testing.assert_frame_equal(broken.holdout, whole.holdout, check_exact=True)
    pd.testing.assert_frame_equal(broken.forecast, whole.forecast, check_exact=True)


def test_when_a_format_1_folder_is_opened_then_it_is_whole_and_forecasts_as_it_did():
    zipfile.ZipFile(Path(__file__).with_name("format1.zip")).extractall("old")
    old = lagwise.load("old")
    stored = pd.read_csv("old/forecast.csv")
    columns = ["point", "q0.1", "q0.9"]
    np.testing.assert_allclose(old.forecast()[columns], stored[columns], rtol=1e-5)
    assert old.explanation().table.contribution.sum() == pytest.approx(stored.point[0], rel=1e-5)
    assert len(old.holdout) and len(old.leaderboard) and len(old.outcome.shap)
    assert old.redraw().exists()
