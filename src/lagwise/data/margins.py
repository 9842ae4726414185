"""Totals and footnotes around a table, which are left out with a note."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools
from lagwise.core.settings.data import DataSettings
from lagwise.data.cells import as_text, distinct
from lagwise.data.dates import holds_dates
from lagwise.data.table import Table, listing

FOOT_ROWS = 30
_TOTALS = (
    r"(?:grand |sub-?)?totals?|totale?(?: g[eé]n[eé]rale?| complessivo| geral)?|totaal|eindtotaal|"
    r"sum|summe|gesamt(?:ergebnis|summe)?|insgesamt|suma|summa|razem|итого|合计|合計"
)
_TOTAL = re.compile(rf"(?i)(?:{_TOTALS}):?")
_SUBTOTAL = re.compile(rf"(?i)(?:.* )?(?:{_TOTALS}|average|mean|ergebnis)(?:[ :].*)?")


def is_total(label: str) -> bool:
    return _TOTAL.fullmatch(label.strip()) is not None


def is_footnote(cells: Sequence[str], settings: DataSettings) -> bool:
    """Whether a row at the foot of a table is prose or a total, and not a damaged row of data."""
    first, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    if not re.search(r"[^\W\d_]{3}", first):
        return False
    numbers = any(cell[0].isdigit() for cell in rest)
    looks_so = not numbers or is_total(first) or bool(re.search(r":( |$)|^[*©]", first))
    # Last, since looking for a month's name in every language is slow.
    return looks_so and not holds_dates(pd.Series([first]), settings)


def without_margins(table: Table, settings: DataSettings) -> Table:
    """Leave out totals in the time column, and the notes below the last row with a time."""
    cells = table.column(settings.time[0])
    left_out = total_rows(cells, _SUBTOTAL)
    foot = table.frame.tail(FOOT_ROWS).iloc[1:, :100].apply(as_text).to_numpy()
    times = as_text(cells.tail(len(foot)))
    for back in range(1, len(foot) + 1):
        time = times.iloc[-back]
        timeless = time == "" or is_footnote([time], settings)
        if not left_out[-back] and not (timeless and is_footnote(foot[-back], settings)):
            break
        left_out[-back] = True
    return leaving_out(table, left_out)


def total_rows(cells: pd.Series, pattern: re.Pattern[str] = _TOTAL) -> Bools:
    if not pd.api.types.is_string_dtype(cells.dtype):
        return np.zeros(len(cells), dtype=bool)
    codes, values = distinct(cells)
    return np.array(as_text(values).str.fullmatch(pattern.pattern), dtype=bool)[codes]


def leaving_out(table: Table, rows: Bools) -> Table:
    if rows.all() or not rows.any():
        return table
    first = table.frame[rows].iloc[:4, :20].apply(as_text)
    note_margins(table, [next(filter(None, row), "") for row in first.to_numpy()], int(rows.sum()))
    return table.keep(~rows)


def note_margins(table: Table, texts: Sequence[str], count: int) -> None:
    shown = listing(text[:60] for text in texts[:4])
    table.note(f"Lines of {table.name} with totals or notes are left out ({count:,}): {shown}.")
