"""Future covariates that are filled only when something happens, so that a blank is no event."""

import re

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats
from lagwise.core.panel import Column
from lagwise.data.rows import Rows

NO_EVENT = "(none)"
_EVENT_AMOUNTS = re.compile(r"(?i)discount|promo|markdown|rebate|coupon|spend|campaign|rabatt")
_FEW_VALUES = 5


def is_sparse(rows: Rows, column: Column, values: Floats, history: Bools) -> bool:
    """Whether the blanks in the `history` rows plainly stand for ordinary steps."""
    filled = np.isfinite(values)
    if filled[history].all() or not filled.any():
        return False
    levels = np.unique(values[filled])
    mostly_blank = filled[history].mean() <= 0.5
    between = _blank_between(rows, filled)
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
    return between >= 0.5 and not _is_measured(rows, filled, len(levels))


def gather_sparse(rows: Rows, column: Column, values: Floats, how: str) -> tuple[Column, Floats]:
    """Blanks as 0 or as a label of their own. A step with no row stays missing."""
    if column.labels is None:
        return column, rows.gather(np.nan_to_num(values), how)
    labels = tuple(dict.fromkeys((*column.labels, NO_EVENT)))
    events = rows.gather(values, "last")
    ordinary = rows.gather(np.full(len(values), float(labels.index(NO_EVENT))), "last")
    return Column(column.name, labels), np.where(np.isnan(events), ordinary, events)


def _blank_between(rows: Rows, filled: Bools) -> float:
    """The share of blanks from each series' first value to its last, so a late start has none."""
    times = pd.Series(np.where(filled, rows.time_ranks, np.nan)).groupby(rows.ids.codes)
    first, last = (times.transform(edge).to_numpy() for edge in ("min", "max"))
    return float(1 - filled[(rows.time_ranks >= first) & (rows.time_ranks <= last)].mean())


def _is_measured(rows: Rows, filled: Bools, levels: int) -> bool:
    """Readings seldom repeat, or come at a coarser step of their own."""
    if levels <= _FEW_VALUES:
        return False
    gaps = np.diff(np.unique(rows.time_ranks[filled]))
    regular = len(gaps) > 0 and gaps.min() > 1 and np.ptp(gaps) <= 0.15 * gaps.max()
    return bool(regular or 2 * levels > filled.sum())
