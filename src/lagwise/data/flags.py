"""The flag columns `data.closed` and `data.ignore`."""

from dataclasses import replace

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.panel import Panel, folded
from lagwise.data.cells import BOOLEANS, NO_NUMBER, as_text, distinct
from lagwise.data.rows import Rows
from lagwise.data.table import Table

_SPELLINGS = {
    **dict.fromkeys((*NO_NUMBER, "0", "open"), 0.0),
    **dict.fromkeys(("1", "x", "✓", "✔", "closed"), 1.0),
    **{word: float(truth) for word, truth in BOOLEANS.items()},
}


def read_flags(table: Table, name: str) -> Floats:
    """1 in each row where the flag is raised, else 0. A column's own name raises it too."""
    codes, values = distinct(table.column(name))
    text = as_text(values).map(folded).str.replace(r"^([01])[.,]0+$", r"\1", regex=True)
    flags = text.map({folded(name): 1.0} | _SPELLINGS).to_numpy(dtype=float, na_value=np.nan)[codes]
    if np.isnan(flags).any():
        remedy = "Write 1, true, yes or x where it holds, and 0, false, no or nothing elsewhere."
        raise table.fault(name, np.isnan(flags), "has cells that are not flags", remedy)
    return np.asarray(flags)


def gather_closed(rows: Rows, flags: Floats) -> Floats:
    """A step is closed only if all of it is."""
    closed = rows.gather(flags, "min")
    rows.drop_partial(closed, flags, "sum")
    return closed


def with_closed_ends(panel: Panel) -> Panel:
    """Empty closed rows at a series' end are zeros, where other series show that they are past."""
    if not len(panel.closed):
        return panel
    seen = np.isfinite(panel.targets.values).any(axis=(1, 2))
    positions = np.arange(panel.targets.values.shape[1])
    after = positions >= panel.end[:, None]
    unbroken = np.logical_and.accumulate(~after | (panel.closed.values[..., 0] == 1), axis=1)
    past = after & unbroken & (positions < panel.end[seen].max(initial=0))
    values = np.where(past[..., None], 0.0, panel.targets.values)
    return replace(panel, targets=replace(panel.targets, values=values))
