"""The forecast from an intervention, and the same forecast from earlier dates, where none was."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, known_mean
from lagwise.core.forecasts import Origins
from lagwise.core.history import read
from lagwise.core.panel import Panel
from lagwise.core.splits import Fold
from lagwise.evaluation.backtest import Backtest, Fitted
from lagwise.evaluation.window import EvaluationWindow

_FITS = 5  # each a new model, so that the errors include those of fitting
_FEWEST_DATES, _MOST_DATES, _MOST_VALUES = 12, 60, 2_000_000

# Fits a model on each fold, and forecasts from the origins beside it.
FitAll = Callable[[Mapping[str, Any], list[tuple[Fold, Origins]]], list[Fitted]]


@dataclass(frozen=True, eq=False)
class Paths:
    """Forecasts from evenly spaced placebo dates, oldest first, and last from the intervention.

    `point` and `actual` are (date, series, step, target); NaN where a series had not begun.
    """

    starts: Ints  # the first position forecast from each date
    point: Floats
    actual: Floats  # all NaN for the intervention: its values are withheld
    sizes: Floats  # (date, series, target): how much each series varied before that date
    floors: Floats  # (target,): zero for one that has never been negative


def intervention_at(panel: Panel) -> int:
    return int(panel.targets.values.shape[1] - panel.withheld.values.shape[1])


def observed_after(panel: Panel) -> Bools:
    """By series and step from the intervention on: whether any target has a value."""
    return np.asarray(np.isfinite(panel.withheld.values[..., : len(panel.targets)]).any(axis=2))


def usual_history(panel: Panel) -> int:
    """Steps before the intervention, in the median series."""
    return int(np.median(intervention_at(panel) - panel.start))


def forecast_paths(job: Backtest, values: Mapping[str, Any], fit_all: FitAll) -> Paths:
    """Every forecast is by a model fitted on data before it, with the settings `values`."""
    starts = _starts(job)
    anchor = int(job.panel.end.max()) + job.task.gap
    offsets = starts - anchor
    blocks = [block for block in np.array_split(offsets[:-1], _FITS) if len(block)]
    folds = [
        Fold(tuple(block.tolist()), job.splits.final.window) for block in (*blocks, offsets[-1:])
    ]
    fits = fit_all(values, [(fold, job.window([fold]).origins) for fold in folds])
    window, point = job.window(folds), np.concatenate([fit.forecasts.point for fit in fits])
    point = np.where(window.has_history[:, None], window.bounded(point), np.nan)

    def by_date(rows: Floats) -> Floats:
        grid = np.full((len(starts), len(job.panel.ids), *rows.shape[1:]), np.nan)
        grid[np.searchsorted(offsets, window.offsets), window.origins.series] = rows
        return grid

    point, actual, sizes = map(by_date, (point, window.actual, _sizes(window)))
    return Paths(starts, point, actual, sizes, window.limits[0][-1].min(axis=0))


def _starts(job: Backtest) -> Ints:
    """Placebos cover the last two thirds of the history, and all end before the intervention."""
    panel, horizon = job.panel, job.task.horizon
    furthest = max(horizon, 2 * (usual_history(panel) - job.task.gap) // 3)
    room = furthest - horizon
    affordable = _MOST_VALUES // (len(panel.ids) * len(panel.targets) * horizon)
    count = int(np.clip(affordable, _FEWEST_DATES, _MOST_DATES))
    # Where they can, they fall on the intervention's point of the season, so that steps match.
    unit = panel.season if room >= _FEWEST_DATES * panel.season else 1
    nearest, stride = (unit * ceil(max(1, n) / unit) for n in (horizon, room / (count - 1)))
    return intervention_at(panel) - np.append(np.arange(nearest, furthest + 1, stride)[::-1], 0)


def _sizes(window: EvaluationWindow) -> Floats:
    """The mean absolute seasonal change: half over all history, half over its latest part."""
    origins, panel = window.origins, window.history.panel
    length = panel.season + max(2 * window.task.horizon, 4 * panel.season, 24)
    latest = read(panel.targets.values, origins.series, origins.at[:, None] + np.arange(-length, 0))
    changes = np.abs(latest[:, panel.season :] - latest[:, : -panel.season])
    recent = known_mean(changes, 1)
    overall = window.scale[:, 0]
    return np.where(np.isnan(recent), overall, (recent + overall) / 2)
