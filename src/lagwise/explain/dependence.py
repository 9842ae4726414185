"""How far a covariate is needed: whether others move with it, and what dropping it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, known_mean
from lagwise.core.forecasts import Origins, Training
from lagwise.core.history import History, ratio
from lagwise.core.panel import Panel
from lagwise.evaluation.backtest import Backtest
from lagwise.explain.probing import Covariate
from lagwise.models.blend import Members

_CLOSE = 0.9  # the correlation from which two columns' shares cannot be told apart
_MOST_SERIES, _MOST_ROWS = 40, 20_000
_FIDELITY = 0.1
_CLEAR, _LEAST_HARM = 2.0, 0.02  # standard errors, and a share of the error


def twins(
    panel: Panel, traced: Sequence[Covariate], every: Sequence[Covariate]
) -> list[tuple[str, str, float]]:
    """Each traced column with the one that moves most closely with it within series, if any."""
    amounts = [one for one in every if one.column(panel).labels is None]
    most = max(1, _MOST_ROWS // panel.targets.values.shape[1])
    panel = panel.take(np.arange(len(panel.ids))[:: -(-len(panel.ids) // most)])
    moves = np.array([_moves(one.history(panel)) for one in amounts])
    found = {}
    for index in (amounts.index(one) for one in traced if one in amounts):
        correlations = moves @ moves[index] * (np.arange(len(moves)) != index)
        if abs(correlations[other := int(np.abs(correlations).argmax())]) > _CLOSE:
            first, second = (amounts[one].column(panel).name for one in sorted((index, other)))
            found[first, second] = float(correlations[other])
    return [(*pair, correlation) for pair, correlation in found.items()]


def errors_without(job: Backtest, values: Mapping[str, Any], dropped: Covariate | None) -> Floats:
    """Each forecast's error on the last backtest fold, after a cheap fit with a column blanked."""
    window = job.fold_window(len(job.splits.folds) - 1, _FIDELITY)
    series = np.sort(pd.unique(window.origins.series)[:_MOST_SERIES])
    window = window[np.isin(window.origins.series, series)]
    if not len(window.origins):
        return np.empty(0)
    panel, whole = job.history.panel.take(series), job.training(job.splits.folds[-1])
    if dropped:
        dropped.values(panel)[:] = 0
    training = Training(whole.first[series], whole.cutoffs[series], _FIDELITY, bands=False)
    origins = Origins(np.searchsorted(series, window.origins.series), window.origins.at)
    window = replace(window, history=History(panel), origins=origins)
    made = (
        Members(values, job.task)
        .fit(window.history, training)
        .predict(window.history, origins, False)
    )
    errors = ratio(np.abs(window.bounded(made.point) - window.actual), window.scale)
    return np.asarray(np.nansum(errors, axis=(1, 2)))


def harm(errors: Floats, without: Floats) -> float | None:
    """The share by which the error grows; None where that may be chance."""
    extra = without - errors
    if len(extra) < 2 or extra.mean() <= _CLEAR * extra.std(ddof=1) / np.sqrt(len(extra)):
        return None
    share = float(extra.sum() / max(errors.sum(), 1e-12))
    return share if share > _LEAST_HARM else None


def _moves(values: Floats) -> Floats:
    """Departures from each series' mean, as a vector of unit length."""
    means = known_mean(values, 1)
    moves = np.nan_to_num(values - means[:, None]).ravel()
    return np.asarray(moves / (np.linalg.norm(moves) + 1e-30))
