"""Panels that are fitted in parts. The limits are lowered, so that nine series make three."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecasts import changed, default_of, every_pick, job_for, settings_for, shops

from lagwise.api.run import load
from lagwise.api.tuning import execute
from lagwise.core.forecasts import Annotations, Origins
from lagwise.core.history import History
from lagwise.core.observer import Observer
from lagwise.models.parted import fit_members, joined_annotations, restore_members
from lagwise.models.parts import Share, deal

DATA = {"future_covariates": ["price"], "static_covariates": ["region"]}
MODEL = {"params": {"n_estimators": 10}, "max_rows": 1000}
FRAME = shops(days=120, count=9, ahead=14)
FRAME.loc[(FRAME["shop"] == "s7") & (FRAME["day"] == "2023-03-21"), "sales"] *= 9
KEYS = ["id", "origin", "timestamp"]


def lower_limits(patch):
    patch.setattr("lagwise.models.parts.MOST_VALUES", 1)
    patch.setattr("lagwise.models.parts.FEWEST_CUT", 3)


@pytest.fixture
def in_parts(monkeypatch):
    lower_limits(monkeypatch)


def run_in(folder, workers=1):
    search, holdout = {"trials": 2}, {"origins": 2}
    settings = settings_for("lgbm", MODEL, DATA, search=search, holdout=holdout, workers=workers)
    return execute(settings, folder, Observer(), FRAME)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It is opened again under the usual limits, as a saved model must not depend on them."""
    with pytest.MonkeyPatch.context() as patch:
        lower_limits(patch)
        return run_in(tmp_path_factory.mktemp("parts"))


def test_when_a_panel_is_dealt_then_each_part_has_old_series_and_the_first_has_the_last_end(
    in_parts,
):
    day = FRAME.groupby("shop").cumcount()
    is_young = FRAME["shop"].isin(["s0", "s1", "s2", "s3", "s5", "s6"]) & (day < 60)
    job = job_for(FRAME[~is_young & ((day < 118) | (FRAME["shop"] == "s8"))])
    assert sorted(np.concatenate(job.parts)) == list(range(9))
    assert [job.panel.start[series].min() for series in job.parts] == [0, 0, 0]
    assert job.sample.panel.end.max() == job.panel.end.max()
    assert job.sample.sample is job.sample


def test_when_a_panel_is_small_then_it_is_searched_whole():
    job = job_for(FRAME)
    assert len(deal(job.panel)) == 1
    assert job.sample is job


@pytest.mark.parametrize("family", ["lgbm", "smoothing"])
def test_when_fitted_in_parts_then_each_is_forecast_as_if_it_were_the_whole_data(in_parts, family):
    job = job_for(FRAME, family, MODEL if family == "lgbm" else {}, DATA)
    values, fold = default_of(job.sample), job.splits.holdout[0]
    origins = job.window([fold]).origins
    made = job.fit(values, fold, origins).forecasts
    alone = replace(job, panel=job.panel.take(job.parts[1]))
    own = alone.fit(values, fold, alone.window([fold]).origins).forecasts
    np.testing.assert_equal(made[np.isin(origins.series, job.parts[1])].arrays, own.arrays)
    again = fit_members(values, job.task, job.history, job.training(fold))
    np.testing.assert_allclose(again.predict(job.history, origins, False).point, made.point)


def test_when_values_from_the_origin_on_change_then_forecasts_in_parts_do_not(in_parts):
    job = job_for(FRAME, "lgbm", MODEL, DATA)
    values, fold = default_of(job.sample), job.splits.holdout[0]
    origins = job.window([fold]).origins[:9]
    other = changed(job, "targets", slice(origins.at[0], None), lambda later: 3 * later + 50)
    first, second = (one.fit(values, fold, origins).forecasts for one in (job, other))
    np.testing.assert_equal(first.arrays, second.arrays)


def test_when_series_are_reordered_or_new_then_each_finds_its_fit_by_id(in_parts):
    job = job_for(FRAME, "lgbm", MODEL | {"likelihood": "quantile"}, DATA)
    values, window = default_of(job.sample), job.window(job.splits.holdout)
    fit = job.fit(values, job.splits.holdout[0], window.origins[:9])
    models = restore_members(values, job.task, fit.states, job.panel)
    order = np.array([8, 3, 5, 0, job.parts[0][0]])
    panel = job.panel.take(order)
    history = History(replace(panel, ids=(*panel.ids[:-1], "new")))
    made = models.predict(history, Origins(np.arange(5), window.origins.at[:5]), False)
    np.testing.assert_allclose(made.point[:4], fit.forecasts.point[order[:4]])
    np.testing.assert_allclose(made.point[4], fit.forecasts.point[order[4]], rtol=0.05)

    ((weight, terms),) = models.explain_offsets(job.history, every_pick(window, range(9)), 0)
    assert weight == 1
    assert terms.table["pick"].nunique() == 9 * 7


def test_when_a_run_in_parts_is_opened_then_it_forecasts_what_it_did(run):
    assert (run.path / "model" / "model.json").read_text().count('"panel parts"')
    issued = load(run.path).forecast(FRAME[FRAME["shop"] != "s4"])
    stored = run.outcome.forecast.query("id != 's4'")
    np.testing.assert_allclose(issued["point"], stored["point"], rtol=1e-6)
    assert not any("refitted" in note for note in issued.attrs["notes"])


def test_when_a_run_is_in_parts_then_its_tables_name_the_right_series(run):
    outcome = run.outcome
    for terms, table in (
        (outcome.shap, outcome.holdout),
        (outcome.forecast_shap, outcome.forecast),
    ):
        sums = terms.groupby(KEYS)["contribution"].sum()
        np.testing.assert_allclose(sums, table.set_index(KEYS)["point"][sums.index], rtol=1e-5)
        assert terms["id"].nunique() == 9
    sales = FRAME.set_index(["shop", "day"])["sales"]
    cells = pd.MultiIndex.from_frame(outcome.errors[["id", "timestamp"]])
    np.testing.assert_equal(outcome.errors["actual"].to_numpy(), sales[cells].to_numpy())
    assert outcome.errors["id"].nunique() == 3
    repairs = outcome.annotations[outcome.annotations["start"] == "2023-03-21"]
    assert repairs[["name", "id"]].to_numpy().tolist() == [["outlier", "s7"]]


def test_when_a_run_is_in_parts_then_it_is_about_as_accurate_as_whole(run, tmp_path):
    whole = run_in(tmp_path).outcome.summary.holdout["mase"]
    assert run.outcome.summary.holdout["mase"] < 1.15 * whole


def test_when_there_are_more_workers_then_a_run_in_parts_is_the_same(run, in_parts, tmp_path):
    other = run_in(tmp_path, workers=2).outcome
    for name in ("holdout", "forecast", "shap"):
        pd.testing.assert_frame_equal(getattr(other, name), getattr(run.outcome, name))


def test_when_many_parts_warn_alike_then_each_kind_is_said_once_with_a_count():
    shares = [Share.of(np.array([one]), Origins(np.arange(3), np.ones(3))) for one in range(3)]
    warnings = [("Same. Look.",), ("Same. Look.", "In b. Check."), ("In c. Check.", "Rare. Mend.")]
    found = joined_annotations(shares, [Annotations(warnings=one) for one in warnings]).warnings
    assert (found[0], found[2]) == ("Same. Look.", "Rare. Mend.")
    assert found[1].startswith("In b. Check. The series were fitted in 3 parts.")
    assert found[1].endswith("in 1 more.")
