"""Folds for a classifier: many origins, and cutoffs that never part the events of one time."""

from dataclasses import replace

import numpy as np

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.splits import Fold, Splits
from lagwise.evaluation.splits import lay_splits

# A label tells much less than an amount does, so more of them are scored.
_HOLDOUT_SHARE, _BACKTEST_SHARE, _FOLDS = 0.2, 0.45, 3
MOST_LABELS = 20_000  # in one fold


def lay_class_splits(panel: Panel, settings: Settings, gap: int) -> Splits:
    horizon, backtest = settings.steps or 1, settings.backtest
    if panel.clock.has_events and (horizon > 1 or gap):
        raise LagwiseError(
            "Each event is classified from its own row, so horizon, backtest.gap and "
            "model.output_chunk_shift do not apply. Leave them unset."
        )
    length = int((panel.end - panel.start).max())

    def origins(share: float) -> int:
        return max(1, int(min(share * length, MOST_LABELS / len(panel.ids)) // horizon))

    held = settings.holdout.origins or max(origins(_HOLDOUT_SHARE), min(5, length // horizon // 4))
    each = origins(_BACKTEST_SHARE / (backtest.folds or _FOLDS))
    spaced = backtest.origins or backtest.stride
    filled = {
        "horizon": horizon,
        "holdout": settings.holdout.model_copy(update={"origins": held or 1}),
        "backtest": backtest if spaced else backtest.model_copy(update={"origins": each}),
    }
    return between_times(lay_splits(panel, settings.model_copy(update=filled), gap), panel)


def between_times(splits: Splits, panel: Panel) -> Splits:
    """Move each fold's two edges back to the first event of their time."""
    if panel.clock.events is None:
        return splits
    ticks, end = np.array(panel.clock.events), int(panel.end.max())

    def edge(offset: int) -> int:
        return offset and int(np.searchsorted(ticks, ticks[end + offset])) - end

    def moved(folds: tuple[Fold, ...]) -> tuple[Fold, ...]:
        spans = [(range(edge(f.cutoff), edge(f.origins[-1] + 1)), f.window) for f in folds]
        first = int(panel.start.min()) - end
        return tuple(Fold(tuple(s), window) for s, window in spans if s and s[0] > first)

    splits = replace(splits, folds=moved(splits.folds), holdout=moved(splits.holdout))
    if not (splits.folds and splits.holdout):
        raise LagwiseError(
            f"The events have too few different times ({len(np.unique(ticks))}) to be split into "
            "training data, folds and a holdout. Use a finer data.time, or a longer period."
        )
    return splits
