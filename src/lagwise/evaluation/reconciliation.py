"""Moves the series' means toward direct forecasts of their aggregates, by exponential smoothing.

The method is minimum trace (MinT) reconciliation with a diagonal covariance, also called weighted
least squares, of Wickramasuriya, Athanasopoulos and Hyndman.
"""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.evaluation.aggregates import direct_means
from lagwise.features.smoothing import window_length
from lagwise.uncertainty.lines import Lines

_SURPRISING = 3.0  # times an aggregate's usual change


def reconciled_means(
    lines: Lines, matrix: sparse.csr_array, history: History, task: Task, weights: Sequence[float]
) -> Floats:
    """By weight, line and step. `matrix` is (aggregate, series).

    A weight multiplies the precision of the aggregates' forecasts. No mean leaves its band, so
    all keep to bounds and closures.
    """
    changes, columns = np.zeros((len(weights), *lines.mean.shape)), matrix.tocsc()
    together = pd.DataFrame({"at": lines.at, "target": lines.targets}).groupby(["at", "target"])
    for rows in together.indices.values():
        members = columns[:, lines.series[rows]].tocsr()
        members = members[np.diff(members.indptr) > 1]
        if members.shape[0]:
            changes[:, rows] = _changes(lines[rows], members, history, task, weights)
    low = np.minimum(lines.quantiles[..., 0], lines.mean)
    high = np.maximum(lines.quantiles[..., -1], lines.mean)
    return np.asarray((lines.mean + changes).clip(low, high))


def least_squares(
    matrix: sparse.csr_array, gaps: Floats, variances: Floats, aggregate_variances: Floats
) -> Floats:
    """The change to the series, given how far each aggregate's forecast lies above their sum.

    In this form the system has a row for each aggregate, and stays sparse.
    """
    spread = sparse.diags_array(variances) @ matrix.T
    system = sparse.csc_array(matrix @ spread + sparse.diags_array(aggregate_variances))
    solver = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return np.asarray(spread @ solver.solve(gaps))


def _changes(
    lines: Lines, matrix: sparse.csr_array, history: History, task: Task, weights: Sequence[float]
) -> list[Floats]:
    season, past = history.panel.season, _past(lines, history)
    sums = matrix @ past
    # A backtest's origins come twice: to choose the weight, and to apply it.
    key = ("direct", sha256(sums.tobytes()).digest(), sums.shape, reach := task.gap + task.horizon)
    direct = history.cached(key, lambda: direct_means(sums, season, reach))[:, task.gap :]
    gaps, variances = direct - matrix @ lines.mean, _variances(sums, season)
    # Smoothing knows of no holiday or promotion, so a wide gap is the model's knowledge.
    usual = variances[:, None] * (1 + (task.gap + np.arange(task.horizon)) // season)
    gaps = np.nan_to_num(gaps * np.exp(-(gaps**2) / (_SURPRISING**2 * usual)))
    own = _variances(past, season)
    return [least_squares(matrix, gaps, own, variances / weight) for weight in weights]


def _past(lines: Lines, history: History) -> Floats:
    """Each line's recent values. Gaps take a neighbour's, so that a sum keeps its members."""
    panel, at = history.panel, int(lines.at[0])
    first = max(at - window_length(panel.season), panel.start[lines.series].min())
    values = panel.targets.values[lines.series, first:at, lines.targets[0]]
    values = np.where(panel.excluded[lines.series, first:at], np.nan, values)
    return np.asarray(pd.DataFrame(values.T).ffill().bfill().fillna(0).to_numpy().T)


def _variances(values: Floats, season: int) -> Floats:
    """The mean squared change over a season stands in for the variance of a forecast's error."""
    lag = season if values.shape[1] >= 2 * season else 1
    squares = ((values[:, lag:] - values[:, :-lag]) ** 2).sum(axis=1) / values.shape[1]
    return np.asarray(squares + 1e-9 * (squares.mean() or 1.0))
