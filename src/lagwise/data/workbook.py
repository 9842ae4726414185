"""A workbook's sheet as a grid of cells."""

import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from lagwise.core.errors import LagwiseError
from lagwise.data.cells import StoredNumber, spell
from lagwise.data.limits import MAX_VALUES, check_limit, check_text_size
from lagwise.data.table import listing

Cells = NDArray[np.object_]


def open_sheet(path: Path, name: str | None) -> tuple[CalamineSheet, str]:
    """The sheet, and its name for messages."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_text_size(sum(member.file_size for member in archive.infolist()))
    with CalamineWorkbook.from_path(path) as book:
        name = name or _first_table(book)
        if name not in book.sheet_names:
            raise LagwiseError(
                f"data.sheet: {path.name} has no sheet {name!r}, only {listing(book.sheet_names)}."
            )
        sheet = book.get_sheet_by_name(name, load_merged_cells=_lists_merges(path))
        return sheet, f"{path.name} (sheet {name})" if len(book.sheet_names) > 1 else path.name


def sheet_cells(sheet: CalamineSheet) -> Cells:
    """Every cell as text, from the sheet's corner on."""
    size = sheet.total_height * sheet.total_width
    check_limit(size, MAX_VALUES, "cells", "Save only the rows and columns that you need.")
    rows = sheet.to_python(skip_empty_area=False)
    return np.array([[_text(cell) for cell in row] for row in rows], dtype=object)


def fill_merged(cells: Cells, sheet: CalamineSheet, path: Path, header: int) -> None:
    """Below the header, a merged cell's value holds for all its rows."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if _lists_merges(path) else ():
        if header < top < cells.shape[0] and left < cells.shape[1]:
            cells[top : bottom + 1, left] = cells[top : top + 1, left]


def _lists_merges(path: Path) -> bool:
    return path.suffix.lower() != ".ods"


def _text(cell: object) -> str:
    number = isinstance(cell, int | float) and not isinstance(cell, bool)
    return StoredNumber(spell(cell)) if number else str(cell).strip()


def _first_table(book: CalamineWorkbook) -> str:
    """Skip hidden sheets, and cover sheets, which are empty or hold one column of notes."""
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    names = visible or book.sheet_names
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return next((sheet.name for sheet in sheets if min(sheet.width, sheet.height) > 1), names[0])
