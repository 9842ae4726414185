import json
from functools import cache

import numpy as np
import pytest
from forecasts import changed, default_of, every_pick, fitted, job_for
from planted import COLUMNS, planted, sales

from lagwise.core.forecasts import Origins
from lagwise.models.blend import forecaster

SCENARIOS = {
    "price": lambda values: 0.9 * values,
    "warmth": lambda values: values + 4,
    "adverts": lambda values: values + 3,
    "offer": np.ones_like,
    "mood": lambda values: values - 0.7,
}
DATA, HORIZON = {"future_covariates": COLUMNS}, 14


@cache
def fit_on(sizes):
    job = job_for(sales(sizes=sizes), data=DATA, horizon=HORIZON)
    model, window = fitted(job)
    return job, model, window[window.offsets == window.offsets.min()]


def changes(sizes, name, change, earlier):
    """The forecast's change and the true one, from so many days before the holdout."""
    job, model, window = fit_on(sizes)
    origins, picked = (
        Origins(window.origins.series, window.origins.at - earlier),
        np.array(COLUMNS) == name,
    )
    ahead = slice(origins.at[0], None)
    other = changed(job, "future", ahead, lambda values: np.where(picked, change(values), values))
    made = [model.predict(one.history, origins, False).point[..., 0] for one in (job, other)]
    true = [
        [planted(dict(zip(COLUMNS, own.T, strict=True))) for own in one.panel.future.values]
        for one in (job, other)
    ]
    return made[1] - made[0], np.diff(true, axis=0)[0][:, ahead][:, :HORIZON] * np.c_[list(sizes)]


@pytest.mark.parametrize("sizes", [(1,), (1, 3, 20)])
@pytest.mark.parametrize("name", SCENARIOS)
def test_when_a_covariate_changes_then_the_default_model_is_within_15_percent(name, sizes):
    seasons = [changes(sizes, name, SCENARIOS[name], earlier) for earlier in (0, 120, 240)]
    found, true = np.swapaxes(seasons, 0, 1)
    assert np.abs(found - true).sum() < 0.15 * np.abs(true).sum()


def test_when_a_column_is_a_decoy_then_it_has_under_a_twentieth_of_the_leading_weight():
    job, model, window = fit_on((1,))
    table = model.explain(job.history, every_pick(window, [0])).table
    weights = table.groupby(["driver", "pick"])["contribution"].sum().abs().groupby("driver").sum()
    assert weights["decoy"] < 0.05 * weights[list(SCENARIOS)].max()


@pytest.mark.parametrize("is_factor", [False, True])
def test_when_effects_are_put_back_then_terms_add_up_and_show_the_files_values(is_factor):
    frame = sales(days=300)
    frame["sales"] = np.exp(frame["sales"] / 60) if is_factor else frame["sales"]
    job = job_for(frame, "ridge", data=DATA)
    model, window = fitted(job)
    assert model.state()["covariates"]["by_target"][0]["form"]["is_factor"] == is_factor
    table = model.explain(job.history, every_pick(window, [0])).table
    point = model.predict(job.history, window.origins[:1], False).point.ravel()
    np.testing.assert_allclose(table.groupby("pick")["contribution"].sum(), point, rtol=1e-5)
    shown = table[table["feature"] == "adverts, 2 days earlier"].groupby("pick")["value"].first()
    np.testing.assert_allclose(shown, frame["adverts"][window.positions[0] - 2], rtol=1e-6)


def test_when_later_values_change_then_the_effects_and_the_forecast_do_not():
    job = job_for(sales(days=300), "ridge", data=DATA)
    model, window = fitted(job)
    other = changed(job, "targets", slice(window.origins.at[0], None), lambda values: 9 * values)
    other = changed(other, "future", slice(window.positions[0, -1] + 1, None), np.negative)
    again = fitted(other)[0]
    assert again.state()["covariates"] == model.state()["covariates"]
    np.testing.assert_array_equal(
        again.predict(other.history, window.origins[:1], True).point,
        model.predict(job.history, window.origins[:1], True).point,
    )


def test_when_the_state_is_restored_then_the_forecast_is_the_same():
    job, model, window = fit_on((1,))
    state = model.state()
    state["covariates"] = json.loads(json.dumps(state["covariates"]))
    again = forecaster(default_of(job), job.task).restore(state, job.panel, None)
    made, remade = (one.predict(job.history, window.origins, True) for one in (model, again))
    np.testing.assert_array_equal(made.point, remade.point)
    np.testing.assert_array_equal(made.offsets, remade.offsets)


@pytest.mark.parametrize("code", [-999, 9999])
def test_when_a_covariate_holds_a_placeholder_then_it_counts_as_a_gap(code):
    job, model, window = fit_on((1,))
    cells = window.origins.at[0] + np.array([-1, 3])
    coded, blank = (changed(job, "future", cells, lambda _, v=v: v) for v in (code, np.nan))
    made = [model.predict(one.history, window.origins, False).point for one in (coded, blank)]
    np.testing.assert_allclose(*made, rtol=0.02)


def test_when_smoothing_shares_the_winner_then_it_answers_to_covariates_too():
    job = job_for(sales(days=300), "smoothing", data=DATA)
    model, window = fitted(job)
    dearer = changed(job, "future", slice(window.origins.at[0], None), lambda x: x + np.eye(6)[0])
    made = [model.predict(one.history, window.origins[:1], False).point for one in (job, dearer)]
    np.testing.assert_allclose(made[1] - made[0], -14, rtol=0.15)


def test_when_the_user_lists_a_covariates_lags_then_the_model_reads_just_those():
    job = job_for(sales(days=300), "ridge", {"lags_future_covariates": [0]}, DATA)
    assert not fitted(job)[0].state()["covariates"]["by_target"]
