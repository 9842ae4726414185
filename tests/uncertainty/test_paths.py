from dataclasses import replace

import numpy as np
import pytest
from panels import panel_of
from scipy import signal, stats

from lagwise.core.forecasts import Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.history import History
from lagwise.core.panel import Column, Columns
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.marginals import Marginals
from lagwise.uncertainty.paths import Sampler

SERIES, ORIGINS = 16, 8
TASK = Task(8, 0, (0.1, 0.5, 0.9), "mase", 0)
GROUP = np.arange(SERIES) % 4
STATIC = Columns((Column("group", tuple("abcd")),), GROUP[:, None].astype(float))
HISTORY = History(replace(panel_of(-np.ones((SERIES, 20))), static=STATIC))


def lines_of(actual):
    """Standard normal forecasts of `actual`, which is (origin, series, step)."""
    series, actual = np.tile(np.arange(SERIES), len(actual)), actual.reshape(-1, TASK.horizon)
    quantiles = np.broadcast_to(stats.norm.ppf(TASK.levels), (*actual.shape, 3))
    rows = np.arange(actual.size).reshape(actual.shape)
    return Lines(series, 0 * series, 0 * series + 20, 0 * actual, quantiles, actual, rows)


def errors(rng, origins, common, grouped, memory):
    def noise(count):
        shocks = rng.normal(size=(origins, count, 20 + TASK.horizon))
        return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[..., 20:]

    own = np.sqrt(1 - common - grouped) * noise(SERIES)
    return own + np.sqrt(common) * noise(1) + np.sqrt(grouped) * noise(4)[:, GROUP]


@pytest.mark.parametrize(
    "dependence", [(0, 0, 0), (0.4, 0, 0), (0, 0.5, 0), (0, 0, 0.7), (0.3, 0.2, 0.7), (0, 0, -0.5)]
)
def test_when_errors_move_together_then_80_percent_bands_of_sums_hold_80_percent(dependence):
    rng, held = np.random.default_rng(0), []
    matrix = Hierarchy.with_series(HISTORY.panel, [("total",), ("group",)]).matrix.toarray()
    truth = errors(rng, 1000, *dependence).transpose(1, 2, 0)
    for _ in range(12):
        past = lines_of(errors(rng, ORIGINS, *dependence))
        sampler = Sampler.fitted(past, np.arange(ORIGINS).repeat(SERIES), HISTORY, TASK)
        paths = np.concatenate([part for _, part in sampler.paths(past[:SERIES], HISTORY, 600)])
        for steps in (slice(0, 1), slice(None)):
            low, high = np.quantile(matrix @ paths[:, steps].sum(axis=1), [0.1, 0.9], axis=1)
            sums = (matrix @ truth[:, steps].sum(axis=1)).T
            inside = ((low <= sums) & (sums <= high)).mean(axis=0)
            held.append([inside[0], inside[1:5].mean(), inside[5:].mean()])
    by_level = np.mean(held, axis=0)
    assert ((by_level > 0.76) & (by_level < 0.84)).all(), by_level


@pytest.mark.parametrize(
    ("truth", "counts"),
    [
        (stats.norm(50, 3), False),
        (stats.lognorm(0.8), False),
        (stats.beta(8, 1), False),
        (stats.poisson(0.04), True),
        (stats.poisson(3), True),
        (stats.nbinom(0.15, 0.1), True),
    ],
)
def test_when_values_are_drawn_then_they_keep_the_quantiles_mean_and_bounds(truth, counts):
    low, high = truth.support()
    given = (truth.ppf(TASK.levels), [truth.mean()], [low], [high])
    marginals = Marginals(*(np.array([one]) for one in given), replace(TASK, counts=counts), 0.3)
    [values] = marginals.values(2000, np.random.default_rng(0))
    assert values.mean() == pytest.approx(truth.mean(), abs=1e-3 if counts else 1e-9)
    np.testing.assert_allclose(np.quantile(values, TASK.levels), given[0], atol=0.01 * truth.std())
    assert low <= values.min() and values.max() <= high
    assert not counts or (values % 1 == 0).all()


def test_when_there_are_no_errors_yet_then_paths_are_independent():
    coming = lines_of(np.zeros((1, SERIES, TASK.horizon)))
    sampler = Sampler.fitted(coming[:0], np.arange(0), HISTORY, TASK)
    paths = np.concatenate([part for _, part in sampler.paths(coming, HISTORY, 2000)])
    assert paths.sum(axis=(0, 1)).var() == pytest.approx(paths.var(axis=2).sum(), rel=0.15)
