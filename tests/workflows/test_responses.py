import re

import numpy as np
import pandas as pd
import pytest
from forecasts import COVARIATES, default_of, job_for, settings_for, shops, tuned
from planted import COLUMNS, sales

from lagwise.explain import dependence
from lagwise.explain.probing import Covariate
from lagwise.explain.shap_values import as_shap


def run_of(frame, data, folder, horizon):
    model = default_of(job_for(frame, "ridge", data=data, horizon=horizon))
    settings = settings_for("ridge", model, data, run_dir=str(folder), workers=1, horizon=horizon)
    return tuned(settings, frame)


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return run_of(sales(), {"future_covariates": COLUMNS}, tmp_path_factory.mktemp("run"), 14)


@pytest.fixture(scope="module")
def panel_outcome(tmp_path_factory):
    return run_of(shops(count=9, ahead=7), COVARIATES, tmp_path_factory.mktemp("run"), 7)


@pytest.mark.parametrize(
    ("column", "delay", "true"),
    [
        ("price", 0, lambda x: -14 * x),
        ("warmth", 0, lambda x: (x - 15) ** 2 / 4 + 0.3 * x),
        ("mood", 0, lambda x: 12 * x),
        # An offer adds the day's warmth, and no forecast starts in the first 12% of the days.
        ("offer", 0, lambda x: x * sales()["warmth"][88:].mean()),
        ("adverts", 0, lambda x: 3 * x),
        ("adverts", 2, lambda x: 2 * x),
        ("adverts", 3, lambda x: x),
    ],
)
def test_when_an_effect_is_planted_then_its_response_is_within_15_percent(
    outcome, column, delay, true
):
    rows = outcome.responses.query("column == @column and delay == @delay")
    expected = true(rows["value"]) - true(rows.loc[rows["effect"] == 0, "value"].item())
    assert (rows["effect"] - expected).abs().sum() < 0.15 * expected.abs().sum()


@pytest.mark.parametrize(
    "words",
    [
        "1[345] for each 1 of price",
        "sales is at its lowest",
        "delayed effect of adverts",
        "interaction is of warmth with offer",
        "hardly answers to decoy",
    ],
)
def test_when_an_effect_is_planted_then_a_sentence_tells_of_it(outcome, words):
    assert any(re.search(words, sentence) for sentence in outcome.summary.explained.responses)


def test_when_a_column_holds_labels_then_each_is_set_against_the_commonest(panel_outcome):
    rows = panel_outcome.responses.query("column == 'weather' and delay == 0").set_index("label")
    assert rows["effect"].iloc[0] == 0
    assert rows["share"].sum() == pytest.approx(1)
    # The shops are one to nine times the size of the first.
    assert rows["effect"]["sun"] - rows["effect"]["rain"] == pytest.approx(6 * 5, rel=0.15)


def test_when_handed_to_shap_then_values_are_shown_as_in_the_file(panel_outcome):
    found, first = as_shap(panel_outcome.shap), panel_outcome.shap.iloc[0]
    row = shops(count=9, ahead=7).set_index(["shop", "day"]).loc[first["id"], first["timestamp"]]
    shown = dict(zip(found.feature_names, found.display_data[0], strict=True))
    assert shown["weather, at that time"] == row["weather"]
    assert shown["price, at that time"] == pytest.approx(row["price"])


def test_when_there_are_many_series_then_each_has_drivers_that_add_up(panel_outcome):
    sums = panel_outcome.forecast_shap.groupby(["id", "timestamp"])["contribution"].sum()
    points = panel_outcome.forecast.set_index(["id", "timestamp"])["point"]
    assert sums.index.unique("id").tolist() == list(panel_outcome.panel.ids)
    pd.testing.assert_series_equal(sums, points[sums.index], check_names=False, rtol=1e-5)


def test_when_a_column_is_dropped_then_only_one_that_counts_does_harm():
    job = job_for(sales(), "ridge", data={"future_covariates": COLUMNS})
    dropped = (None, Covariate("future", 1), Covariate("future", 5))
    errors, warmth, decoy = (dependence.errors_without(job, default_of(job), d) for d in dropped)
    assert dependence.harm(errors, warmth) > 0.5
    assert dependence.harm(errors, decoy) is None


def test_when_two_columns_move_together_then_they_are_named_once():
    frame = sales(days=200).eval("tax = decoy / 50 - price")
    panel = job_for(frame, data={"future_covariates": ["price", "warmth", "tax"]}).panel
    every = [Covariate("future", index) for index in range(3)]
    expected = pytest.approx(np.corrcoef(frame["price"], frame["tax"])[0, 1])
    assert dependence.twins(panel, every, every) == [("price", "tax", expected)]
