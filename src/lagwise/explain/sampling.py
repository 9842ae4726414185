"""Which forecasts get explained."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.forecasts import Contributions, Forecasts, Picks
from lagwise.core.outcome import BASE, EVENTS, LEVEL_DRIVER
from lagwise.core.splits import Splits
from lagwise.evaluation.window import EvaluationWindow
from lagwise.uncertainty.closures import closed
from lagwise.uncertainty.quantiles import Final

SAMPLE, WORST = 300, 8
_LARGEST = 6  # series whose next forecast is explained; they get half of the sample too
_NEXT_STEPS, _NEXT_MOST = 24, 100


@dataclass(frozen=True)
class Sampled:
    picks: Picks
    fits: Ints  # which fit made each: one of the holdout's, or the final one after them
    floor: Contributions  # what keeping the forecast within its bounds added


def sampled(window: EvaluationWindow, raw: Forecasts, cells: Ints, fits: Ints) -> Sampled:
    """`cells` are flat indices into `raw.point`, and `fits` has an entry for each origin."""
    rows, steps, targets = where = np.unravel_index(cells, raw.point.shape)
    lifted = (window.bounded(raw.point) - raw.point)[where]
    picks = Picks(window.origins[rows], steps, targets)
    # A classifier has one target, and a point for each class.
    shut = closed(window.history, window.origins, window.task)
    is_closed = np.broadcast_to(shut, raw.point.shape)[where]
    bounds = "floor at zero" if (lifted[~is_closed] >= 0).all() else "bounds"
    parts = (
        (bounds, BASE, LEVEL_DRIVER, lifted * ~is_closed),
        ("closed", EVENTS, EVENTS, lifted * is_closed),
    )
    return Sampled(
        picks,
        fits[rows],
        Contributions.mixed([1, 1], [Contributions.of_amounts(*one) for one in parts]),
    )


def holdout_sample(
    window: EvaluationWindow, raw: Forecasts, final: Final, splits: Splits
) -> Sampled:
    """A seeded sample, and the worst misses."""
    rng, miss = np.random.default_rng(window.task.seed), window.miss(final)
    large = np.isin(window.origins.series, _largest(window))[:, None, None]
    seen = np.isfinite(miss)
    drawn = [
        rng.choice(cells, min(len(cells), SAMPLE // 2), replace=False)
        for cells in (np.flatnonzero(seen), np.flatnonzero(seen & large))
    ]
    worst = np.argsort(-np.nan_to_num(miss, nan=-1), axis=None)[: min(WORST, seen.sum())]
    cutoffs = [fold.cutoff for fold in splits.holdout]
    fits = np.searchsorted(cutoffs, window.offsets, side="right") - 1
    return sampled(window, raw, window.explained(np.unique(np.concatenate([*drawn, worst]))), fits)


def next_sample(window: EvaluationWindow, raw: Forecasts, fit: int) -> Sampled:
    """The next forecast of the largest series, at steps spread over the horizon."""
    lines = window.has_history & np.isin(window.origins.series, _largest(window))[:, None]
    count = int(np.clip(_NEXT_MOST // max(1, lines.sum()), 2, _NEXT_STEPS))
    steps = np.zeros(window.task.horizon, dtype=bool)
    steps[np.linspace(0, len(steps) - 1, count).round().astype(int)] = True
    cells = window.explained(np.flatnonzero(lines[:, None] & (steps & window.inside)[..., None]))
    return sampled(window, raw, cells, np.full(len(window.origins), fit))


def _largest(window: EvaluationWindow) -> Ints:
    series = np.unique(window.origins.series)
    sizes = np.abs(np.nan_to_num(window.history.mean(series, window.history.panel.end[series])))
    has_ended = (
        window.history.panel.end[series] < window.history.panel.end.max() - window.task.horizon
    )
    return series[np.lexsort((-sizes.sum(axis=1), has_ended))[:_LARGEST]]
