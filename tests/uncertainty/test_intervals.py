import numpy as np
import pytest
from forecasts import FEW_TREES, final_of, fitted, job_for, shops, single

from lagwise.core.forecasts import Forecasts
from lagwise.core.metrics import Scored
from lagwise.evaluation.skill import skill
from lagwise.uncertainty.calibration import Block, Calibration
from lagwise.uncertainty.quantiles import shape

LEVELS = (0.1, 0.5, 0.9)
NINE = [round(0.1 * i, 1) for i in range(1, 10)]


@pytest.mark.parametrize("model", [{}, {"likelihood": "quantile"}, {"multi_models": False}])
def test_when_counts_are_small_then_quantiles_are_ordered_and_not_negative(model):
    counts = np.random.default_rng(0).poisson(0.7, 200).astype(float)
    _, final = final_of(
        job_for(single(counts), model=model | {"params": FEW_TREES}, quantiles=NINE)
    )
    assert (np.diff(final.quantiles) >= 0).all()
    assert final.quantiles.min() == 0
    assert final.quantiles[..., -1].mean() > 1


@pytest.mark.parametrize("model", [{}, {"multi_models": True}])
def test_when_noise_is_known_then_the_band_holds_its_share(model):
    window, final = final_of(job_for(shops(300, 6), "ridge", model, holdout={"origins": 15}))
    inside = (final.quantiles[..., 0] <= window.actual) & (
        window.actual <= final.quantiles[..., -1]
    )
    assert 0.75 < inside.mean() < 0.85


def test_when_volatility_changes_then_the_band_follows_it():
    noise = np.random.default_rng(0).normal(size=1200) * np.resize(np.repeat([1, 6], 100), 1200)
    window, final = final_of(job_for(single(100 + noise), horizon=2, holdout={"origins": 100}))
    width = np.ptp(final.quantiles, axis=-1).mean(axis=(1, 2))
    phase = window.origins.at % 200
    assert width[phase > 150].mean() > 2.5 * width[(phase > 50) & (phase < 98)].mean()


def factors_for(errors):
    offsets = np.broadcast_to(shape(LEVELS), (*errors.shape, 3))
    at = np.arange(-len(errors), 0) * errors.shape[1]
    block = Block(at, Forecasts(np.zeros(errors.shape), offsets), errors, np.ones(errors.shape))
    return Calibration([block], 0, LEVELS).factors(0)


def test_when_errors_are_skewed_then_so_is_the_band():
    errors = np.random.default_rng(0).exponential(size=(2000, 4, 1)) - np.log(2)
    below, _, above = factors_for(errors).mean(axis=0)
    assert below == pytest.approx(np.log(2) + np.log(0.9), rel=0.1)
    assert above == pytest.approx(np.log(10) - np.log(2), rel=0.1)


def test_when_errors_grow_with_the_step_then_so_does_the_band():
    errors = np.random.default_rng(0).normal(size=(500, 12, 1)).cumsum(axis=1)
    above = factors_for(errors)[:, 2]
    assert above[0] == pytest.approx(1.28, rel=0.15)
    assert above[-1] > 2.5 * above[0]


def skill_of(ours, theirs, naive=3):
    def rows(errors):
        ones = np.ones(errors.size)
        return Scored(0 * ones, errors.ravel(), ones, np.empty((errors.size, 0)), ())

    origins = np.arange(len(ours)).repeat(ours.shape[1])
    baselines = {"naive": rows(naive * theirs), "seasonal_naive": rows(theirs)}
    return skill("mase", rows(ours), baselines, origins)


def test_when_the_baselines_tie_then_the_rival_is_called_naive():
    theirs, ours = np.random.default_rng(0).normal(size=(2, 30, 24))
    assert skill_of(ours, theirs, naive=1).baseline == "naive"


def test_when_errors_are_halved_then_skill_is_a_half_against_the_better_baseline():
    theirs, ours = np.random.default_rng(0).normal(size=(2, 30, 24))
    found = skill_of(ours / 2, theirs)
    assert found.baseline == "seasonal_naive"
    assert 0 < found.low < 0.5 < found.high
    assert found.value == pytest.approx(1 - np.abs(ours).mean() / 2 / np.abs(theirs).mean())


def test_when_origins_err_alike_and_nothing_is_gained_then_a_win_is_rarely_claimed():
    rng, claims = np.random.default_rng(0), 0
    for _ in range(200):
        slow = np.stack(
            [np.convolve(w, 0.5 ** np.arange(8), "valid") for w in rng.normal(size=(2, 35))]
        )
        ours, theirs = np.exp(0.3 * slow)[..., None] * rng.normal(size=(2, 28, 20))
        claims += skill_of(ours, theirs).low > 0
    assert claims <= 12


def test_when_there_is_one_origin_then_there_is_no_interval():
    found = skill_of(np.ones((1, 9)), np.full((1, 9), 2.0))
    assert (found.value, found.low) == (pytest.approx(0.5), None)


def test_when_one_band_is_wildly_wide_then_the_others_keep_their_size():
    actual = np.random.default_rng(0).normal(size=(2000, 1, 1))
    offsets = np.tile([-1.2816, 0, 1.2816], (2000, 1, 1, 1))  # the true 10% and 90% quantiles
    offsets[0] *= 1e5
    block = Block(np.arange(-2001, -1), Forecasts(0 * actual, offsets), actual, 1 + 0 * actual)
    factors = Calibration([block], 0, (0.1, 0.5, 0.9)).factors(0)
    np.testing.assert_allclose(factors, 1, atol=0.1)


def test_when_a_series_leaps_across_zero_under_a_logarithm_then_its_band_stays_in_sight():
    values = 40 * np.exp(np.random.default_rng(0).normal(0, 0.02, 300).cumsum())
    values[-11:-3] = [-100, -200, -300, -100, 200, 300, 400, 450]
    model = {"transform": "log1p", "multi_models": "pooled", "lags": 14, "params": FEW_TREES}
    job = job_for(single(values), model=model, horizon=3, holdout={"origins": 1})
    model, window = fitted(job)
    made = model.predict(job.history, window.origins, bands=True)
    assert np.abs(made.point[..., None] + made.offsets).max() < 4 * max(450, made.point.max())
