"""Which forecasts get explained."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.folds import Plan
from lagwise.core.outcome import BASE
from lagwise.forecasting.forecaster import Forecasts, Picks, Terms
from lagwise.forecasting.scoring import Exam, Final
from lagwise.forecasting.tables import term

SAMPLE, WORST = 300, 8
_LARGEST = 6  # series whose next forecast is explained; they get half of the sample too
_NEXT_STEPS, _NEXT_MOST = 24, 100


@dataclass(frozen=True)
class Sampled:
    picks: Picks
    fits: Ints  # which fit made each: one of the holdout's, or the final one after them
    floor: Terms  # what keeping the forecast from going negative added


def sampled(exam: Exam, raw: Forecasts, cells: Ints, fits: Ints) -> Sampled:
    """`cells` are flat indices into `raw.point`, and `fits` has an entry for each origin."""
    rows, steps, targets = where = np.unravel_index(cells, raw.point.shape)
    lifted = (np.maximum(raw.point, exam.floor) - raw.point)[where]
    picks = Picks(exam.origins[rows], steps, targets)
    return Sampled(picks, fits[rows], term("floor at zero", BASE, lifted))


def holdout_sample(exam: Exam, raw: Forecasts, final: Final, plan: Plan) -> Sampled:
    """A seeded sample, and the worst misses."""
    rng, miss = np.random.default_rng(exam.task.seed), exam.miss(final)
    large = np.isin(exam.origins.series, _largest(exam))[:, None, None]
    seen = np.isfinite(miss)
    drawn = [
        rng.choice(cells, min(len(cells), SAMPLE // 2), replace=False)
        for cells in (np.flatnonzero(seen), np.flatnonzero(seen & large))
    ]
    worst = np.argsort(-np.nan_to_num(miss, nan=-1), axis=None)[: min(WORST, seen.sum())]
    cutoffs = [fold.cutoff for fold in plan.holdout]
    fits = np.searchsorted(cutoffs, exam.offsets, side="right") - 1
    return sampled(exam, raw, exam.explained(np.unique(np.concatenate([*drawn, worst]))), fits)


def next_sample(exam: Exam, raw: Forecasts, fit: int) -> Sampled:
    """The next forecast of the largest series, at steps spread over the horizon."""
    lines = exam.has_history & np.isin(exam.origins.series, _largest(exam))[:, None]
    count = int(np.clip(_NEXT_MOST // max(1, lines.sum()), 2, _NEXT_STEPS))
    steps = np.zeros(exam.task.horizon, dtype=bool)
    steps[np.linspace(0, len(steps) - 1, count).round().astype(int)] = True
    cells = exam.explained(np.flatnonzero(lines[:, None] & steps[:, None]))
    return sampled(exam, raw, cells, np.full(len(exam.origins), fit))


def _largest(exam: Exam) -> Ints:
    series = np.unique(exam.origins.series)
    sizes = np.abs(np.nan_to_num(exam.history.mean(series, exam.history.panel.end[series])))
    has_ended = exam.history.panel.end[series] < exam.history.panel.end.max() - exam.task.horizon
    return series[np.lexsort((-sizes.sum(axis=1), has_ended))[:_LARGEST]]
