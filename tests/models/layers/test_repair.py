from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecasts import changed, default_of, job_for, single
from panels import column, noisy, usual

from lagwise.core.forecasts import Origins, Picks
from lagwise.models.blend import forecaster

DAYS = 300
TRUTH = usual("D", DAYS + 7)


def from_the_end(job, **settings):
    values = default_of(job) | {"events": False, **settings}
    model = forecaster(values, job.task).fit(job.history, job.training(job.splits.final))
    origins = Origins(np.arange(len(job.panel.ids)), job.panel.end)
    return model, origins, model.predict(job.history, origins, bands=True)


def spoiled(where, change):
    values = noisy(TRUTH[:DAYS])
    values[where] = change(values[where])
    return job_for(single(values), "ridge")


def with_visitors(relation, ahead, family="ridge"):
    x = np.r_[np.random.default_rng(1).uniform(10, 20, DAYS), ahead]
    sales = np.r_[noisy(relation(x[:DAYS]), noise=0.02), [np.nan] * 7]
    return job_for(single(sales, visitors=x), family, data={"future_covariates": ["visitors"]})


def test_when_the_last_day_is_unfinished_then_it_is_named_and_only_the_band_follows_it():
    job = spoiled(-1, lambda y: 0.3 * y)
    actuals = job.panel.targets.values.copy()
    model, origins, made = from_the_end(job)
    np.testing.assert_allclose(made.point.ravel(), TRUTH[DAYS:], rtol=0.06)
    low, high = (made.point + made.offsets[..., end] for end in (0, -1))
    assert (low < 0.4 * made.point).all() and (high < 1.15 * made.point).all()
    notes = model.annotate(job.history, origins)
    (warning,) = notes.warnings
    assert all(part in warning for part in ("'s0'", "2023-10-28", "model.repair=false"))
    assert notes.table[["kind", "start", "stop"]].values.tolist() == [["repair", DAYS - 1, DAYS]]
    np.testing.assert_array_equal(job.panel.targets.values, actuals)
    assert not from_the_end(job, repair=False)[0].annotate(job.history, origins).warnings


def test_when_the_last_value_is_a_placeholder_then_neither_point_nor_band_moves():
    _, _, made = from_the_end(spoiled(-1, lambda y: 999999))
    np.testing.assert_allclose(made.point.ravel(), TRUTH[DAYS:], rtol=0.06)
    assert np.abs(made.offsets).max() < 0.15 * TRUTH.max()


def test_when_the_level_has_shifted_then_the_forecast_stays_there():
    _, _, made = from_the_end(spoiled(slice(-9, None), lambda y: y / 2))
    np.testing.assert_allclose(made.point.ravel(), TRUTH[DAYS:] / 2, rtol=0.08)


def test_when_many_series_are_repaired_then_one_warning_names_the_date():
    values = [noisy(TRUTH[:100], k) * np.r_[np.ones(99), 0.3] for k in range(8)]
    job = job_for(pd.concat(single(v).assign(shop=f"s{k}") for k, v in enumerate(values)), "ridge")
    model, origins, _ = from_the_end(job)
    (warning,) = model.annotate(job.history, origins).warnings
    assert "8 recent values" in warning and "2023-04-11" in warning


@pytest.mark.parametrize("role", ["closed", "ignored"])
def test_when_rows_are_flagged_then_their_values_change_nothing_even_without_repair(role):
    flags, job = np.arange(DAYS) % 11 == 2, spoiled(0, lambda y: y)
    job = replace(job, panel=replace(job.panel, **{role: column(role, flags)}))
    other = changed(job, "targets", flags, lambda y: y / 3)
    made, again = (from_the_end(one, repair=False)[2] for one in (job, other))
    np.testing.assert_array_equal(made.point, again.point)


@pytest.mark.parametrize("family", ["ridge", "arima"])
def test_when_values_change_from_an_origin_on_then_its_forecast_does_not(family):
    values = noisy(TRUTH[:DAYS])
    values[100:108], values[279], values[284:] = 0, 5000, values[284:] * 2
    job = job_for(single(values), family)
    origins = Origins(np.zeros(3, dtype=int), np.array([280, 285, 292]))

    def forecasts(one):
        training = replace(one.training(one.splits.final), cutoffs=np.array([270]))
        model = forecaster(default_of(job) | {"events": False}, job.task).fit(one.history, training)
        return model.predict(one.history, origins, bands=True)

    made = forecasts(job)
    for row, at in enumerate(origins.at[:2]):
        other = forecasts(changed(job, "targets", slice(at, None), lambda y: 0 * y))
        np.testing.assert_allclose(other.point[: row + 1], made.point[: row + 1])
        np.testing.assert_allclose(other.offsets[: row + 1], made.offsets[: row + 1])
        assert not np.allclose(other.point[-1], made.point[-1])


@pytest.mark.parametrize(
    ("relation", "ahead"),
    [
        (lambda x: 10 * x, np.linspace(22, 40, 7)),
        (lambda x: 500 - 15 * x, np.linspace(9, 0, 7)),
        (lambda x: 100 + 20 * np.abs(x - 15), np.linspace(21, 27, 7)),
    ],
)
def test_when_a_covariate_leaves_its_range_then_trees_follow_it_and_it_is_named(relation, ahead):
    job = with_visitors(relation, ahead, "lgbm")
    model, origins, made = from_the_end(job)
    np.testing.assert_allclose(made.point.ravel(), relation(ahead), rtol=0.12)
    assert made.offsets[0, -1, 0, -1] > 2 * made.offsets[0, 0, 0, -1]
    (warning,) = model.annotate(job.history, origins).warnings
    assert "'visitors'" in warning


def test_when_the_history_shows_no_relation_then_none_is_followed():
    job = with_visitors(lambda x: 100 + 0 * x, np.linspace(22, 30, 7))
    model, origins, made = from_the_end(job)
    np.testing.assert_allclose(made.point, 100, rtol=0.05)
    assert "can only guess" in model.annotate(job.history, origins).warnings[0]


def test_when_values_are_repaired_and_a_covariate_is_followed_then_contributions_add_up():
    job = with_visitors(lambda x: 10 * x, np.linspace(15, 40, 7))
    job = changed(job, "targets", [DAYS - 5, DAYS - 1], lambda y: 0 * y - 999)
    model, _, _ = from_the_end(job)
    origins = Origins(np.zeros(3, dtype=int), DAYS - np.array([0, 6, 3]))
    rows, steps = np.indices((3, 7)).reshape(2, -1)
    table = model.explain(job.history, Picks(origins[rows], steps, 0 * steps)).table
    point = model.predict(job.history, origins, bands=False).point.ravel()
    np.testing.assert_allclose(table.groupby("pick")["contribution"].sum(), point, rtol=1e-5)
    assert set(table["driver"][table["feature"].str.contains("beyond")]) == {"visitors"}


@pytest.mark.parametrize(("growth", "factor", "warned"), [(1, 1, 0), (4, 1, 0), (1, 2, 1)])
def test_when_a_forecast_leaves_the_history_without_a_reason_then_it_is_warned_of(
    growth, factor, warned
):
    job = job_for(single(noisy(usual("D", DAYS, growth))), "ridge")
    model, origins, made = from_the_end(job)
    model.core.predict = lambda *_, **__: replace(made, point=factor * made.point)
    assert len(model.annotate(job.history, origins[[0]]).warnings) == warned
