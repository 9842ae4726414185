import numpy as np
import pytest
import statsmodels.api as sm
from forecasts import job_for, single
from planted import COLUMNS, drifting, sales

from lagwise.features.additive.effects import Effects, Form
from lagwise.features.additive.fitting import find_effects
from lagwise.features.additive.selection import stepwise
from lagwise.features.additive.terms import Basis, Covariate, running_size


def effects_of(frame, columns, reach=14):
    job = job_for(frame, data={"future_covariates": columns})
    return find_effects(job.panel, job.training(job.splits.final), range(len(columns)), reach)


def test_when_terms_are_swept_then_their_statistics_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 200)) + rng.normal(size=200)
    y = x[1] - 0.5 * x[4] + rng.normal(size=200)
    picked, evidence = stepwise(x, y, np.full(6, 9.0))
    assert picked == [1, 4]
    np.testing.assert_allclose(9 * evidence[picked], sm.OLS(y, x[picked].T).fit().tvalues ** 2)


@pytest.mark.parametrize("seed", range(5))
def test_when_unrelated_series_wander_then_no_effect_is_found(seed):
    rng = np.random.default_rng(seed)
    y, a, b = 200 + rng.normal(size=(3, 500)).cumsum(axis=1)
    assert effects_of(single(y, a=a, b=b), ["a", "b"]) == Effects()


def test_when_slow_changes_contradict_quick_ones_then_the_effect_is_not_kept():
    rng = np.random.default_rng(0)
    slow, quick = 12 * np.sin(np.arange(600) / 25), rng.normal(size=600)
    frame = single(100 - slow + 3 * quick + rng.normal(size=600), warmth=slow + quick)
    assert effects_of(frame, ["warmth"], reach=1).by_target
    assert effects_of(frame, ["warmth"], reach=28) == Effects()


def test_when_an_effect_is_a_factor_then_its_elasticity_is_found():
    rng = np.random.default_rng(0)
    price = np.exp(0.3 * drifting(rng, 500, 0.8))
    frame = single(100 * price**-2 * np.exp(0.03 * rng.normal(size=500)), price=price)
    (effect,) = effects_of(frame, ["price"]).by_target
    assert effect.form.is_factor
    assert {t.product[0].shape: t.slope for t in effect.terms} == {"log": pytest.approx(-2, 0.02)}


def test_when_series_answer_differently_then_the_column_stays_with_the_model():
    frame = sales(days=300, sizes=(1, 1, 1))
    frame["sales"] += 10 * frame["adverts"] * (frame["shop"] == "s0")
    settled = [COLUMNS[index] for index in effects_of(frame, COLUMNS).settled]
    assert "adverts" not in settled
    assert "decoy" in settled


def test_when_many_columns_are_noise_then_the_one_that_counts_is_found():
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.normal(size=400) for index in range(40)}
    frame = single(50 + 3 * columns["x31"] ** 2 + rng.normal(size=400), **columns)
    (effect,) = effects_of(frame, list(columns)).by_target
    assert {term.product[0].covariate.index for term in effect.terms} == {31}


def test_when_a_series_is_intermittent_then_no_amount_is_added_to_it():
    sizes = running_size(np.array([[0, 0, 0, 0, 2, 8], [2, 0, 0, 0, 0, 8.0]]))[:, -1]
    np.testing.assert_allclose(Form().multiplier(sizes), [4, 0])


def test_when_a_knot_lies_near_the_end_of_the_data_then_little_of_its_slope_goes_on():
    basis = Basis(covariate=Covariate(index=0, usual=5, low=0, high=30), shape="above", knot=29)
    np.testing.assert_allclose(basis.of(np.array([28.0, 30, 40])), [0, 1, 2])


@pytest.mark.parametrize(("shape", "slope"), [("square", 4.0), ("log", 0.25)])
def test_when_a_value_is_beyond_the_data_then_a_curve_goes_on_along_its_tangent(shape, slope):
    basis = Basis(covariate=Covariate(index=0, usual=2, low=1, high=4), shape=shape, knot=2)
    np.testing.assert_allclose(np.diff(basis.of(np.array([4.0, 5, 6]))), slope)
