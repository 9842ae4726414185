"""Tables as the sheets of an Excel workbook."""

import re
from collections.abc import Mapping
from datetime import datetime, time
from math import isinf
from pathlib import Path
from typing import Any

import pandas as pd

from lagwise.store.files import replacing

MOST_ROWS = 1_048_575  # of a sheet, below its header
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and counts a leap day in that year
_WIDTH = 19  # characters: room for a date and a time
# What XML cannot hold, and text that would itself be read as one of ECMA-376's escapes for that.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(sheets: Mapping[str, pd.DataFrame], path: str | Path) -> None:
    """A sheet for each table. One too long for Excel goes on in "name 2", "name 3" and so on."""
    from openpyxl import Workbook

    with replacing(Path(path)) as stream:
        book = Workbook(write_only=True)
        for name, table in sheets.items():
            for part, first in enumerate(range(0, max(len(table), 1), MOST_ROWS), start=1):
                sheet = book.create_sheet(name if part == 1 else f"{name} {part}")
                _fill(sheet, table.iloc[first : first + MOST_ROWS])
        book.save(stream)


def _fill(sheet: Any, table: pd.DataFrame) -> None:
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = _WIDTH
    sheet.append([_text(sheet, str(name)) for name in table.columns])
    for row in table.itertuples(index=False, name=None):
        sheet.append([_cell(sheet, value) for value in row])


def _cell(sheet: Any, value: Any) -> Any:
    if pd.isna(value):
        return None
    if isinstance(value, datetime):
        return _time(sheet, value) if value.year >= _FIRST_YEAR else _text(sheet, str(value))
    if isinstance(value, str) or (isinstance(value, float) and isinf(value)):
        return _text(sheet, str(value))
    return value


def _text(sheet: Any, text: str) -> Any:
    """Never a formula or an error code, even after the cell is edited."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    cell.data_type, cell.quotePrefix = "s", True
    return cell


def _time(sheet: Any, when: datetime) -> Any:
    """Excel has no time zones, so a cell holds the local time and its format shows the offset."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, when.replace(tzinfo=None))
    if when.tzinfo is not None:
        cell.number_format = f'yyyy-mm-dd hh:mm:ss"{when:%z}"'
    elif when.time() == time():
        cell.number_format = "yyyy-mm-dd"
    return cell
