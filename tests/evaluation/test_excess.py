"""The interval's arithmetic, on invented forecasts."""

import numpy as np
import pytest
from scipy import stats

from lagwise.evaluation.excess import Comparison
from lagwise.evaluation.placebos import Paths


def paths_of(errors, stride):
    """Placebos that forecast 100 and missed by `errors`, shaped (date, series, step)."""
    dates, series, horizon = errors.shape
    starts = np.append(stride * np.arange(dates), stride * (dates - 1) + horizon)
    point = np.full((dates + 1, series, horizon, 1), 100.0)
    actual = 100 + np.concatenate([errors, np.full_like(errors[:1], np.nan)])[..., None]
    return Paths(starts, point, actual, np.ones((dates + 1, series, 1)), np.array([-np.inf]))


def whole(paths, observed, date=-1):
    found = Comparison.at(paths, date, 0, observed)
    totals = found.over(np.array([0]), np.array([observed.shape[1]]), pooled=True)
    return {name: values.item() for name, values in totals.items()}


def test_when_placebos_do_not_overlap_then_the_interval_is_students_prediction_interval():
    errors = np.random.default_rng(0).normal(2, 1, (9, 1, 5))
    sums = errors.sum(axis=(1, 2))
    spread = sums.std(ddof=1) * np.sqrt(1 + 1 / 9)
    wanted = stats.t.interval(0.95, 8, 50 - sums.mean(), spread)
    found = whole(paths_of(errors, 5), np.full((1, 5), 110.0))
    assert (found["low"], found["high"]) == pytest.approx(wanted)


@pytest.mark.parametrize("length", [60, 200])
def test_when_noise_is_autocorrelated_and_placebos_overlap_then_zero_is_covered(length):
    rng, covered = np.random.default_rng(1), []
    for _ in range(400):
        noise = np.convolve(rng.normal(size=length + 29), np.ones(10), "valid")
        windows = np.lib.stride_tricks.sliding_window_view(noise[:length], 20)[::2]
        found = whole(paths_of(windows[:, None], 2), 100 + noise[None, length:])
        covered.append(found["low"] <= 0 <= found["high"])
    assert 0.91 <= np.mean(covered) <= 0.99


def test_when_series_share_their_errors_then_the_sums_interval_does_not_shrink():
    errors = np.random.default_rng(2).normal(size=(12, 1, 4))
    one = whole(paths_of(errors, 4), np.full((1, 4), 100.0))
    errors = errors.repeat(3, axis=1)
    errors[:, 2] = np.nan  # a series too new to have placebos
    three = whole(paths_of(errors, 4), np.full((3, 4), 100.0))
    assert three["high"] - three["low"] == pytest.approx(3 * (one["high"] - one["low"]))


def test_when_a_placebo_is_an_outlier_then_it_does_not_widen_its_own_interval():
    errors = np.random.default_rng(3).normal(size=(8, 1, 4))
    errors[3] += 20
    paths = paths_of(errors, 4)
    assert 70 < whole(paths, paths.actual[3, ..., 0], date=3)["low"] < 80


def test_when_there_is_one_placebo_then_there_is_no_interval():
    found = whole(paths_of(np.ones((1, 1, 4)), 4), np.full((1, 4), 103.0))
    assert found["excess"] == 12
    assert np.isnan([found["low"], found["high"]]).all()
