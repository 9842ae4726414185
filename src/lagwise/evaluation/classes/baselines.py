"""The probabilities that a classifier has to beat. Both are fitted before the first origin."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.panel import Panel
from lagwise.evaluation.window import EvaluationWindow
from lagwise.features.windows import indicators


def class_shares(window: EvaluationWindow) -> Floats:
    """Each series' own shares, with one more row that is shared out as in all series."""
    codes, classes = _training_codes(window), range(len(window.history.panel.classes))
    counts = np.stack([(codes == code).sum(axis=1) for code in classes], axis=1)
    overall = counts.sum(axis=0) + (not counts.any())
    own = counts[window.origins.series] + overall / overall.sum()
    return np.asarray(own / own.sum(axis=1, keepdims=True))[:, None]


def last_label(window: EvaluationWindow) -> Floats:
    """As sure as labels have been to last that long: certainty would be too easy to beat."""
    panel, count = window.history.panel, len(window.history.panel.classes)
    codes = window.history.last(window.origins.series, _known_before(panel, window.origins.at))
    last = indicators(codes, np.arange(count))
    sure = np.maximum(_lasting(window), 1 / count + 1e-9)[:, None]
    probabilities = last * sure + (1 - last) * (1 - sure) / (count - 1)
    return np.where(np.isnan(last), class_shares(window), probabilities)


BASELINES = {"last_label": last_label, "class_shares": class_shares}


def _lasting(window: EvaluationWindow) -> Floats:
    """For each step, how often the label was still the one last seen."""
    codes, shares = _training_codes(window), []
    latest = _known_before(window.history.panel, np.arange(codes.shape[1])) - 1
    for earlier in (latest - window.task.gap - step for step in range(window.task.horizon)):
        changes = codes[:, earlier >= 0] - codes[:, earlier[earlier >= 0]]
        shares.append(((changes == 0).sum() + 1) / (np.isfinite(changes).sum() + 2))
    return np.array(shares)


def _known_before(panel: Panel, at: Ints) -> Ints:
    """An event does not know the labels of others at its own time."""
    if panel.clock.events is None:
        return at
    ticks = np.array(panel.clock.events)
    return np.searchsorted(ticks, ticks[at])


def _training_codes(window: EvaluationWindow) -> Floats:
    codes = window.history.panel.targets.values[..., 0]
    cutoffs = np.zeros(len(codes), dtype=int)
    cutoffs[window.origins.series] = (
        window.origins.at - window.offsets + window.offsets.min(initial=0)
    )
    return np.where(np.arange(codes.shape[1]) < cutoffs[:, None], codes, np.nan)
