from dataclasses import replace

import numpy as np
import pytest
from panels import noisy, panel_of, usual
from scipy import sparse
from scipy.signal import lfilter

from lagwise.core.forecasts import Task
from lagwise.core.hierarchy import Hierarchy, membership
from lagwise.core.history import History
from lagwise.evaluation.aggregates import direct_means
from lagwise.evaluation.levels import Levels
from lagwise.evaluation.reconciliation import least_squares, reconciled_means
from lagwise.features.smoothing import DAMPED, DRIFT, smoothed
from lagwise.uncertainty.lines import Lines

TASK = Task(12, 0, (0.1, 0.9), "mase", 0)
TRUTH = np.tile(usual("MS", 120, growth=1.5), (10, 1))
PANEL = panel_of(noisy(TRUTH), "MS")
TOTAL = Hierarchy.of(PANEL, [("total",)])


def lines_of(factor, origins=(84, 96, 108)):
    series, at = np.tile(np.arange(10), len(origins)), np.repeat(origins, 10)
    cells = series[:, None], at[:, None] + np.arange(12)
    mean, actual = factor * TRUTH[cells], PANEL.targets.values[..., 0][cells]
    return Lines(series, 0 * series, at, mean, mean[..., None] * [0.8, 1.2], actual, series)


def test_when_groups_are_crossed_then_the_sparse_solution_is_mints_dense_one():
    rng, codes = np.random.default_rng(0), np.arange(12)
    matrix = sparse.vstack([membership(one) for one in (0 * codes, codes % 3, codes // 3)], "csr")
    base, variances = rng.normal(size=(20, 2)), rng.uniform(1, 5, 20)
    summing, precision = np.vstack([matrix.toarray(), np.eye(12)]), np.diag(1 / variances)
    expected = np.linalg.solve(summing.T @ precision @ summing, summing.T @ precision @ base)
    change = least_squares(matrix, base[:8] - matrix @ base[8:], variances[8:], variances[:8])
    np.testing.assert_allclose(base[8:] + change, expected)


@pytest.mark.parametrize(("factor", "chosen"), [(0.94, True), (1.0, False)])
def test_when_backtests_are_judged_then_only_biased_sums_are_reconciled(factor, chosen):
    hierarchy = Hierarchy.with_series(PANEL, [("total",)])
    levels = Levels(History(PANEL), TASK, hierarchy, PANEL.end)
    assert bool(levels.weight(lines_of(factor), TOTAL)) == chosen


def test_when_later_values_change_then_the_reconciled_means_do_not():
    values = PANEL.targets.values.copy()
    values[:, 96:] *= 3
    before, after = (
        reconciled_means(lines_of(0.94, [96]), TOTAL.matrix, History(panel), TASK, [1])
        for panel in (PANEL, PANEL.with_targets(values))
    )
    np.testing.assert_array_equal(before, after)


def test_when_the_model_foresees_a_closure_or_a_promotion_then_they_stay():
    lines = lines_of(1.0, [108])
    known = np.r_[0, 2, np.ones(10)]
    lines = replace(lines, mean=lines.mean * known, quantiles=lines.quantiles * known[:, None])
    [mean] = reconciled_means(lines, TOTAL.matrix, History(PANEL), TASK, [1])
    np.testing.assert_allclose(mean[:, :2], lines.mean[:, :2], rtol=0.001)


def test_when_trends_are_steady_or_keep_turning_then_each_is_forecast_by_its_own_method():
    rng = np.random.default_rng(0)
    steady = np.arange(72) + rng.normal(0, 2, (40, 72)).cumsum(axis=1)
    turning = lfilter([1], [1, -0.85], rng.normal(0, 1, (40, 72))).cumsum(axis=1)
    for values in (500 + steady, 500 + turning):
        past, actual = values[:, :64], values[:, 64:]
        both = smoothed(past, 4, 8, (DRIFT, DAMPED)).mean
        assert np.abs(direct_means(past, 4, 8) - actual).mean() < np.abs(both - actual).mean()


@pytest.mark.parametrize("length", [1, 5, 30])
def test_when_a_history_is_short_or_constant_then_its_direct_forecast_is_its_level(length):
    np.testing.assert_allclose(
        direct_means(np.outer([0, 7.0], np.ones(length)), 4, 3)[:, 2], [0, 7]
    )
