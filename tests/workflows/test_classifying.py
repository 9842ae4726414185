"""Whole runs of classifiers, checked from the files that they leave."""

import numpy as np
import pandas as pd
import pytest
from browser import chromium, visit
from forecasts import job_for, settings_for, shops, tuned
from labels import EVENTS, KNOWN, payments, states
from sklearn import metrics as oracle

import lagwise
from lagwise.core.errors import LagwiseError
from lagwise.core.outcome import forecast_keys
from lagwise.report import render_explanation, verdict
from lagwise.report.class_view import class_views
from lagwise.report.sections import quality

HOSTILE = "<b>high</b>"


def tune(folder, frame, data, horizon):
    model = {"params": {"n_estimators": 30, "learning_rate": 0.15}}
    quick = {"search": {"trials": 3}, "workers": 1, "holdout": {"refit_every": 100}}
    settings = settings_for(
        "lgbm_classifier", model, data, horizon=horizon, run_dir=str(folder), **quick
    )
    return folder, tuned(settings, frame)


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return tune(tmp_path_factory.mktemp("series"), states(("low", "mid", HOSTILE)), KNOWN, 3)


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return tune(tmp_path_factory.mktemp("events"), payments(), EVENTS, None)


@pytest.fixture(params=["series", "events"])
def run(request):
    return request.getfixturevalue(request.param)


def test_when_scores_are_recomputed_from_the_saved_holdout_then_they_are_those_shown(run):
    folder, outcome = run
    rows, summary = pd.read_parquet(folder / "holdout.parquet"), outcome.summary
    labels = sorted(outcome.panel.classes)
    probabilities = rows[[f"p_{label}" for label in labels]]
    assert summary.metric == "log_loss"
    assert summary.holdout["log_loss"] == pytest.approx(oracle.log_loss(rows.actual, probabilities))
    assert summary.holdout["accuracy"] == pytest.approx((rows.actual == rows.point).mean())
    for name in ("last_label", "class_shares"):
        right = (rows.actual == rows[name]).mean()
        assert summary.baselines[name]["accuracy"] == pytest.approx(right)
    assert summary.beats_baseline
    assert "its log loss is" in " ".join(verdict(outcome))


def test_when_explained_then_contributions_sum_to_each_probability(run):
    _, outcome = run
    for shap, table in ((outcome.shap, outcome.holdout), (outcome.forecast_shap, outcome.forecast)):
        sums = shap.groupby(forecast_keys(shap), as_index=False).contribution.sum()
        rows = sums.merge(table).to_dict("records")
        assert len(rows) == len(sums) > 0
        given = [row[f"p_{row['class']}"] for row in rows]
        assert [row["contribution"] for row in rows] == pytest.approx(given, abs=1e-6)


def test_when_the_saved_winner_forecasts_again_then_it_is_the_same(run):
    folder, outcome = run
    pd.testing.assert_frame_equal(
        lagwise.load(folder).forecast(), outcome.forecast, check_exact=True
    )
    assert list(pd.read_csv(folder / "forecast.csv")) == list(outcome.forecast)


def test_when_only_new_events_are_given_then_each_is_classified(events):
    folder, outcome = events
    made = lagwise.load(folder).forecast(payments().tail(5))
    assert np.array_equal(made.p_fraud, outcome.forecast.p_fraud)
    assert list(made.event) == [1, 2, 3, 4, 5]


def test_when_one_forecast_is_explained_then_it_is_the_one_asked_for(series, events):
    event, day = events[1].holdout.iloc[-3], series[1].holdout.iloc[-2]
    for (folder, outcome), which, chance in (
        (events, {"event": int(event.event)}, event.p_fraud),
        (series, {"id": day.id, "at": str(day.timestamp), "label": "mid"}, day.p_mid),
    ):
        found = lagwise.load(folder).explanation(**which)
        assert found.table.contribution.sum() == pytest.approx(chance, abs=1e-6)
        assert "Why the probability of" in render_explanation(outcome, found)


def test_when_the_roc_curve_is_drawn_then_its_area_is_scikit_learns(events):
    _, outcome = events
    curve = quality.build(class_views(outcome)[0]).charts["roc"].rows
    area = oracle.roc_auc_score(outcome.holdout.actual == "fraud", outcome.holdout.p_fraud)
    assert np.trapezoid(curve.caught, curve.alarms) == pytest.approx(area)
    assert outcome.summary.holdout["roc_auc"] == pytest.approx(area)


def test_when_the_report_is_opened_then_it_draws_roc_calibration_and_shap(series):
    with chromium() as browser, visit(browser, series[0] / "report.html") as seen:
        for name in ("roc", "calibration", "beeswarm"):
            drawn = f"figure[data-name={name}] .chart :is(svg, canvas) >> visible=true"
            assert seen.page.locator(drawn).count() == 1
        assert HOSTILE in seen.page.locator("#quality").inner_text()
        assert (seen.errors, seen.requests) == ([], [])


def test_when_a_regressor_gets_a_metric_for_classes_then_it_is_refused():
    with pytest.raises(LagwiseError, match=r"metric=f1 scores classes.*model=lgbm_classifier"):
        job_for(shops(), metric="f1")
