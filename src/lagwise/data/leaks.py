"""Refusing future covariates that are the target in disguise.

Only exact relations count. An honest predictor, however good, misses by more than rounding.
"""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel
from lagwise.data.table import listing

TOLERANCE = 1e-3  # of the target's usual change from one step to the next
MIN_ROWS = 20
MAX_ROWS = 20_000
MIN_LEVELS = 5  # a flag or a short schedule can match a target of few values by design


def check_leaks(panel: Panel, known_ahead: tuple[str, ...]) -> None:
    suspects = [
        i
        for i, column in enumerate(panel.future.columns)
        if column.labels is None and column.name not in known_ahead
    ]
    if not suspects:
        return
    for t, target in enumerate(panel.targets.names):
        if found := _in_panel(panel.targets.values[..., t], panel.future.values, suspects):
            names = listing(panel.future.names[suspects[i]] for i in found)
            raise LagwiseError(
                f"The target {target!r} can be computed exactly from {names} in "
                "data.future_covariates, so scores would be far better than any real forecast. "
                "Use data.past_covariates instead, or data.known_ahead for a column that really "
                "is known in advance."
            )


def _in_panel(target: Floats, future: Floats, suspects: list[int]) -> list[int]:
    """Look across series, then within the fullest few, where a copy may have its own scale."""
    seen = np.isfinite(target)
    series, positions = (index[:MAX_ROWS] for index in np.nonzero(seen))
    found = _culprits(target[series, positions], future[series, positions][:, suspects])
    if found or len(target) == 1:
        return found
    fullest = np.argsort(-(seen & (target != 0)).sum(axis=1), kind="stable")[:3]
    each = [
        _culprits(target[i, seen[i]][:MAX_ROWS], future[i, seen[i]][:MAX_ROWS, suspects])
        for i in fullest
    ]
    return each[0] if all(each) else []


def _culprits(y: Floats, x: Floats) -> list[int]:
    present = np.isfinite(x)
    for i in range(x.shape[1]):
        if _is_copy(y[present[:, i]], x[present[:, i], i]):
            return [i]
    usable = np.flatnonzero(present.mean(axis=0) > 0.8) if len(y) else np.array([], dtype=int)
    rows = present[:, usable].all(axis=1)
    y, x = y[rows], x[rows][:, usable]
    if found := _linear_terms(y, x):
        return list(usable[found])
    # A product or ratio, such as revenue over price, is linear in logarithms.
    y, x = y[y > 0], x[y > 0]
    positive = (x > 0).all(axis=0)
    return list(usable[positive][_linear_terms(np.log(y), np.log(x[:, positive]))])


def _moves_both_ways(y: Floats) -> bool:
    """A target that only grows is in step with any counter, which proves nothing."""
    changes = np.diff(y)
    return bool(min((changes > 0).sum(), (changes < 0).sum()) > 0.1 * (changes != 0).sum())


def _is_copy(y: Floats, x: Floats) -> bool:
    if len(y) < MIN_ROWS or np.ptp(y) == 0:
        return False
    if np.array_equal(x, y):
        return True
    levels = len(np.unique(x))
    if levels < max(MIN_LEVELS, len(np.unique(y)) / 2) or len(np.unique(y)) < MIN_LEVELS:
        return False
    ordered = any((np.diff(y[np.lexsort((y, sign * x))]) >= 0).all() for sign in (1, -1))
    return ordered and _moves_both_ways(y)


def _linear_terms(y: Floats, x: Floats) -> list[int]:
    if len(y) < MIN_ROWS + 2 * x.shape[1] or len(np.unique(y)) < MIN_LEVELS or not x.size:
        return []
    y, x = (array / np.maximum(np.abs(array).max(axis=0), 1e-300) for array in (y, x))
    y, x = y - y.mean(), x - x.mean(axis=0)
    changes = np.abs(np.diff(y))
    allowed = TOLERANCE * np.median(changes[changes > 0])
    weights = np.linalg.lstsq(x, y)[0]
    if np.std(y - x @ weights) > allowed or np.std(np.diff(y)) < allowed:
        return []
    return list(np.flatnonzero(np.abs(weights) * x.std(axis=0) > allowed))
