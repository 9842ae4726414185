import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cli.shop import quick, run, sales

import lagwise
from lagwise.api.sources import for_newer_data
from lagwise.core.settings import DataSettings

QUICK = {
    "horizon": 7,
    "model": "ridge",
    "workers": 1,
    "backtest": {"folds": 3},
    "overrides": {"holdout.origins": 2, "search.trials": 3, "search.blend": False},
    "verbose": False,
}
ROLES = {"target": "sales", "id": "store"}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return lagwise.tune(sales(), run_dir=tmp_path_factory.mktemp("run"), **ROLES, **QUICK)


def test_when_the_command_gets_the_same_data_then_the_results_are_identical(result, tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    words = ["model=ridge", "search=lhs", "search.trials=3", "search.blend=false"]
    assert run(*quick(tmp_path / "sales.csv", *words, f"run_dir={tmp_path / 'run'}")) == 0
    other = lagwise.load(tmp_path / "run")
    assert other.summary.winner == result.summary.winner
    assert other.summary.holdout == result.summary.holdout
    pd.testing.assert_frame_equal(other.forecast(), result.forecast(), check_exact=True)


def test_when_the_frame_is_polars_then_the_forecast_is_the_same(result):
    polars = pytest.importorskip("polars")
    newer = sales(210)
    found = result.forecast(polars.from_pandas(newer))
    pd.testing.assert_frame_equal(found, result.forecast(newer))
    assert found["timestamp"].min() == newer["date"].max() + pd.Timedelta(days=1)


def test_when_newer_data_is_read_then_it_has_the_runs_roles_but_not_its_end():
    saved = DataSettings(path="old.csv", target="y", past_covariates="x", end="2020-01-01")
    newer = for_newer_data(saved, {"path": "new.csv"}, None)
    assert newer == DataSettings(path="new.csv", target="y", past_covariates="x")
    with pytest.raises(lagwise.LagwiseError, match="table in memory"):
        for_newer_data(DataSettings(target="y"), {"end": "2020-01-01"}, None)


def test_when_the_data_is_a_darts_series_then_it_equals_its_frame(tmp_path):
    from darts import TimeSeries

    frame = sales().query("store == 'north'").drop(columns="store")
    series = TimeSeries.from_dataframe(frame, "date")
    one = lagwise.tune(series, search="none", run_dir=tmp_path / "a", **QUICK)
    two = lagwise.tune(frame, search="none", run_dir=tmp_path / "b", **QUICK)
    assert list(one.forecast(series)["point"]) == list(two.forecast()["point"])


def test_when_a_run_is_explained_then_shap_gets_rows_that_sum_to_the_forecasts(result):
    import shap

    explanation = result.explain()
    assert isinstance(explanation, shap.Explanation)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    nearest = np.abs(totals[:, None] - result.holdout["point"].to_numpy()).min(axis=1)
    assert nearest.max() < 1e-3


def test_when_the_model_is_asked_for_then_it_is_a_darts_model(result):
    from darts.models.forecasting.forecasting_model import GlobalForecastingModel

    assert isinstance(result.model, GlobalForecastingModel)


def test_when_a_run_is_displayed_then_it_shows_the_winner(result):
    assert result.verdict[0] in repr(result)
    assert result.leaderboard["trial"][0] in result._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"horizn": 3}, "Did you mean 'horizon'"),
        ({"model": "lgb"}, "Did you mean 'lgbm'"),
        ({"data": [1, 2, 3]}, "Cannot read a list"),
        ({"command": "report"}, "command line"),
    ],
)
def test_when_an_argument_is_at_fault_then_the_error_is_ours(arguments, expected):
    with pytest.raises(lagwise.LagwiseError, match=expected):
        lagwise.tune(**arguments)


SCRIPT = """
import logging, warnings
import lagwise

def state():
    root = logging.getLogger()
    logs = root.level, root.handlers[:], root.manager.disable
    return warnings.filters[:], warnings.showwarning, logs

before = state()
options = dict(target="sales", id="store", model="ridge", search="none", verbose=False)
options |= dict(horizon=7, backtest={"folds": 2}, holdout={"origins": 2})
runs = [lagwise.tune("sales.csv", workers=count, **options) for count in (2, 1)]
runs[0].forecast(), runs[0].explain(), repr(lagwise.load(runs[0].path))
assert runs[0].path != runs[1].path
assert state() == before, (before, state())
from hydra.core.global_hydra import GlobalHydra
assert not GlobalHydra.instance().is_initialized()
"""


def test_when_a_plain_script_tunes_twice_then_it_is_silent_and_changes_no_state(tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), done.stderr
