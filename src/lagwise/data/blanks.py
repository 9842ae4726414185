"""Future covariates that are filled only when something happens, so that a blank is no event."""

import re

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.panel import Column
from lagwise.data.rows import Rows

NO_EVENT = "(none)"
_EVENT_AMOUNTS = re.compile(r"(?i)discount|promo|markdown|rebate|coupon|spend|campaign|rabatt")
_FEW_VALUES = 5


def is_sparse(column: Column, values: Floats, series: Ints, times: Ints, history: Bools) -> bool:
    """Whether the blanks in the `history` rows plainly stand for ordinary steps.

    Each array has an entry per row; `times` are ranks.
    """
    filled = np.isfinite(values)
    if filled[history].all() or not filled.any():
        return False
    levels = np.unique(values[filled])
    mostly_blank = filled[history].mean() <= 0.5
    between = _blank_between(series, times, filled)
    if column.labels is not None:
        return bool(mostly_blank or between > (0 if len(levels) == 1 else 0.2))
    if levels.tolist() == [0, 1]:  # a flag whose zeros were written only now and then
        return bool(between >= 0.5 and values[filled].mean() > 0.5)
    if len(levels) == 1:
        return bool(levels[0] == 1 or (levels[0] != 0 and mostly_blank))
    if levels[0] <= 0 <= levels[-1]:  # whoever writes zeros means something else by a blank
        return False
    if _EVENT_AMOUNTS.search(column.name):
        return between >= 0.2
    return between >= 0.5 and not _is_measured(times[filled], len(levels))


def lists_only_events(column: Column, array: Floats) -> bool:
    """Whether a joined file, shaped (series, position), has no rows for ordinary steps."""
    series, times = np.indices(array.shape).reshape(2, -1)
    filled = np.isfinite(array.ravel())
    if filled.all() or not filled.any() or _blank_between(series, times, filled) < 0.5:
        return False
    return is_sparse(column, array.ravel(), series, times, np.ones_like(filled))


def with_no_event(column: Column) -> tuple[Column, float]:
    """The column, and its value at an ordinary step: 0, or a label of its own."""
    if column.labels is None:
        return column, 0.0
    labels = tuple(dict.fromkeys((*column.labels, NO_EVENT)))
    return Column(column.name, labels), float(labels.index(NO_EVENT))


def gather_sparse(rows: Rows, column: Column, values: Floats, how: str) -> tuple[Column, Floats]:
    """Blanks count as ordinary, but hide no label in their step. A step with no row is missing."""
    column, ordinary = with_no_event(column)
    gathered = rows.gather(np.nan_to_num(values, nan=ordinary), how)
    if column.labels is None:
        return column, gathered
    events = rows.gather(values, how)
    return column, np.where(np.isnan(events), gathered, events)


def _blank_between(series: Ints, times: Ints, filled: Bools) -> float:
    """The share of blanks from each series' first value to its last, so a late start has none."""
    count, top = series.max() + 1, times.max()
    first, last = np.full(count, top + 1), np.full(count, -1)
    np.minimum.at(first, series, np.where(filled, times, top + 1))
    np.maximum.at(last, series, np.where(filled, times, -1))
    return float(1 - filled[(times >= first[series]) & (times <= last[series])].mean())


def _is_measured(times: Ints, levels: int) -> bool:
    """Readings seldom repeat, or come at a coarser step of their own."""
    if levels <= _FEW_VALUES:
        return False
    gaps = np.diff(np.unique(times))
    regular = len(gaps) > 0 and gaps.min() > 1 and np.ptp(gaps) <= 0.15 * gaps.max()
    return bool(regular or 2 * levels > len(times))
