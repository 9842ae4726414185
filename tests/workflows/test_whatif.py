import numpy as np
import pandas as pd
import pytest
from forecasts import COVARIATES, FEW_TREES, default_of, job_for, settings_for, shops, tuned

import lagwise
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.whatif import WhatIfSettings
from lagwise.store import RunFolder
from lagwise.workflows.forecast import forecast
from lagwise.workflows.whatif import NO_CAUSE, whatif
from lagwise.workflows.winner import SavedWinner

FRAME = shops(ahead=7)
AHEAD = FRAME["sales"].isna()


@pytest.fixture(scope="module")
def winner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    model = default_of(job_for(FRAME, "ridge", data=COVARIATES))
    settings = settings_for("ridge", model, COVARIATES, run_dir=str(folder), workers=1)
    return SavedWinner(RunFolder(folder), tuned(settings, FRAME))


def ask(winner, table=None, data=None, **asked):
    return whatif(winner, WhatIfSettings(**asked), data, table)


def test_when_columns_are_changed_then_it_equals_a_forecast_from_the_edited_file(winner):
    found = ask(winner, set={"Weather": "RAIN"}, scale={"price": 0.9})
    edited = FRAME.copy()
    edited.loc[AHEAD, "weather"] = "rain"
    edited.loc[AHEAD, "price"] *= 0.9
    expected = forecast(winner, table=edited).table
    assert list(found)[:6] == ["id", "target", "timestamp", "base", "point", "change"]
    for name in ("point", "q0.1", "q0.9"):
        np.testing.assert_allclose(found[name], expected[name])
    np.testing.assert_allclose(found["base"], winner.outcome.forecast["point"])
    np.testing.assert_allclose(found["change"], found["point"] - found["base"])
    assert NO_CAUSE in found.attrs["notes"]


def test_when_a_file_has_some_rows_of_one_column_then_the_rest_stays(winner, tmp_path):
    rows = FRAME.loc[AHEAD & (FRAME["shop"] == "s1"), ["day", "shop"]].assign(price="2,5")
    rows.to_csv(path := tmp_path / "plan.csv", sep=";", index=False)
    data = winner.outcome.settings.data.model_copy(update={"path": str(path)})
    found, everywhere = ask(winner, data=data), ask(winner, set={"price": 2.5})
    expected = everywhere["change"].where(everywhere["id"] == "s1", 0)
    np.testing.assert_allclose(found["change"], expected, atol=1e-9)


def test_when_rows_have_no_ids_then_they_hold_for_every_series(winner):
    rows = pd.DataFrame({"day": FRAME.loc[AHEAD, "day"].unique(), "weather": "sun"})
    pd.testing.assert_frame_equal(ask(winner, rows), ask(winner, set={"weather": "sun"}))


def test_when_the_runs_own_file_is_given_then_nothing_changes(winner):
    assert not ask(winner, FRAME)["change"].any()


@pytest.mark.parametrize(("price", "is_beyond"), [(2, False), (30, True)])
def test_when_a_scenario_leaves_the_range_of_the_data_then_it_says_so(winner, price, is_beyond):
    notes = ask(winner, set={"price": price}).attrs["notes"]
    assert any("'price' reaches" in note for note in notes) == is_beyond


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({}, "Say what changes"),
        ({"set": {"visits": 1}}, "not a future covariate. It is a past covariate"),
        ({"scale": {"prise": 1}}, "Did you mean 'price'"),
        ({"set": {"weather": "snow"}}, "never seen the label 'snow'"),
        ({"set": {"price": "low"}}, "Give a number"),
        ({"scale": {"weather": 2}}, "cannot be scaled"),
        ({"table": FRAME[~AHEAD]}, "no value from 2023-06-11"),
        ({"table": FRAME[["day", "shop"]]}, "no future covariate in"),
        ({"table": FRAME[AHEAD].assign(weather="snow")}, "never seen the label 'snow'"),
        ({"table": FRAME[AHEAD].replace({"s1": "s9"})}, "no series 's9'"),
    ],
)
def test_when_a_scenario_makes_no_sense_then_the_error_says_why(winner, asked, words):
    with pytest.raises(LagwiseError, match=words):
        ask(winner, **asked)


def test_when_the_run_classifies_then_each_class_has_its_change_in_probability(tmp_path):
    labels = pd.Series(np.where(FRAME["price"] < 2, "busy", "quiet")).mask(AHEAD)
    frame, data = FRAME.assign(sales=labels), {"future_covariates": ["price"]}
    model = default_of(job_for(frame, "lgbm_classifier", {"params": FEW_TREES}, data))
    settings = settings_for("lgbm_classifier", model, data, run_dir=str(tmp_path), workers=1)
    winner = SavedWinner(RunFolder(tmp_path), tuned(settings, frame))
    busy = ask(winner, set={"price": 1.2}).query("`class` == 'busy'")
    edited = frame.assign(price=frame["price"].mask(AHEAD, 1.2))
    np.testing.assert_allclose(busy["point"], forecast(winner, table=edited).table["p_busy"])
    np.testing.assert_allclose(busy["base"], winner.outcome.forecast["p_busy"])
    assert busy["change"].mean() > 0


def test_when_a_run_is_asked_then_how_its_data_was_read_is_no_warning(winner):
    notes = lagwise.load(winner.folder.path).whatif(scale={"price": 0.9}).attrs["notes"]
    assert winner.outcome.panel.notes and not set(notes) & set(winner.outcome.panel.notes)
    assert NO_CAUSE in notes
