"""Files and frames as tables. Cells of text files and workbooks stay text."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path
from statistics import median_low, multimode
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from pandas.io.common import get_handle

from lagwise.core.arrays import Bools
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.cells import TEXT, as_text, distinct
from lagwise.data.limits import MAX_PARQUET_CELLS, check_limit, check_text_size
from lagwise.data.margins import FOOT_ROWS, is_footnote, note_margins
from lagwise.data.table import Table
from lagwise.data.workbook import fill_merged, open_sheet, sheet_cells

DELIMITERS = "\t;|,"  # the comma is last because it also occurs inside numbers
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark says otherwise
HEAD_ROWS = 200
BLOCK = 1 << 20

Rows = Sequence[Sequence[str]]


def read_file(location: str, settings: DataSettings) -> Table:
    path = Path(location).expanduser().absolute()
    readers = dict.fromkeys((".parquet", ".pq"), _read_parquet)
    readers |= dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _read_workbook)
    reader = readers.get(path.suffix.lower(), _read_text)
    try:
        if not path.exists():
            raise LagwiseError(f"There is no file {path}. Check the path.")
        return reader(path, settings)
    except LagwiseError:
        raise
    except Exception as error:  # each format and compression has its own kinds of error
        raise LagwiseError(
            f"Cannot read {path}: {error}. Give a CSV, TSV, Parquet or Excel file whose name "
            "ends as its format does."
        ) from error


def from_frame(frame: Any, name: str) -> Table:
    """Wrap a pandas, polars or Arrow table. An index that says something becomes a column."""
    if hasattr(frame, "to_pandas"):
        frame = frame.to_pandas()
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise LagwiseError(f"Expected a pandas or polars table, not {type(frame).__name__}.")
    index = frame.index
    if index.name is None and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.rename_axis("time")
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    if levels:
        frame = frame.reset_index(levels)
    return _tidy(frame, list(frame.columns), 1, name)


def _tidy(
    frame: pd.DataFrame, header: Sequence[Any], first: int, name: str, delimiter: str | None = None
) -> Table:
    """Name the columns, number the rows from `first`, and drop empty rows and margins."""
    titles = [str(title).strip() for title in header]
    names = [title or f"column {number}" for number, title in enumerate(titles, 1)]
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(first, first + len(frame)))
    wanted = [
        bool(title) or (as_text(frame.iloc[:, i]) != "").any() for i, title in enumerate(titles)
    ]
    frame = frame.loc[:, wanted]
    empty = np.ones(len(frame), dtype=bool)
    for _, cells in frame.items():
        if not empty.any():
            break
        cells = cells if empty.all() else cells[empty]
        empty[empty] = _is_blank(cells)
    if empty.all():
        raise LagwiseError(f"There are no rows of data in {name}.")
    return Table(frame, name, delimiter).keep(~empty)


def _is_blank(cells: pd.Series) -> Bools:
    if not pd.api.types.is_string_dtype(cells):
        return cells.isna().to_numpy(dtype=bool)
    codes, values = distinct(cells)
    return np.asarray((as_text(values) == "").to_numpy(dtype=bool)[codes])


def _read_parquet(path: Path, settings: DataSettings) -> Table:
    dataset = pyarrow.parquet.ParquetDataset(path)
    values = sum(part.count_rows() for part in dataset.fragments) * len(dataset.schema)
    check_limit(values, MAX_PARQUET_CELLS, "cells", "Save only the rows and columns that you need.")
    frame = dataset.read().to_pandas(date_as_object=False)
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow keeps
    return from_frame(frame, path.name)


def _read_workbook(path: Path, settings: DataSettings) -> Table:
    sheet, name = open_sheet(path, settings.sheet)
    cells = sheet_cells(sheet)
    if not cells.size:
        raise LagwiseError(f"There is nothing in {name}. Choose a sheet with data.sheet.")
    top = _header_row(cells[:HEAD_ROWS].tolist(), settings)
    fill_merged(cells, sheet, path, top)
    return _tidy(pd.DataFrame(cells[top + 1 :], dtype=object), list(cells[top]), top + 2, name)


def _read_text(path: Path, settings: DataSettings) -> Table:
    content = _utf8(path, settings.encoding)
    if re.match(rb'\s*(\[\s*)?\{\s*"', content):
        raise LagwiseError(
            f"{path.name} holds JSON, a format that is not taken. Save it as CSV or Parquet."
        )
    heads = {delimiter: _head(content, delimiter) for delimiter in DELIMITERS}
    delimiter = max(heads, key=lambda mark: _evenness(heads[mark][0]))
    rows, line_ends = heads[delimiter]
    if _usual_width(rows) < 2:
        raise LagwiseError(
            f"Found no table in {path.name}. It needs a header, a time column and a target, "
            "separated by commas, semicolons, tabs or bars."
        )
    top = _header_row(rows, settings)
    header, skip = rows[top], line_ends[top]
    width = _usual_width(rows[top + 1 :]) or len(header)
    if any(header[width:]) or any(any(row[len(header) :]) for row in rows[top + 1 :]):
        width = len(header)
    footnotes = _footnotes(content, delimiter, width, settings)
    frame = _parse(content, delimiter, skip, width, path.name, footnotes)
    table = _tidy(frame, [*header, *[""] * width][:width], skip + 1, path.name, delimiter)
    if footnotes:
        note_margins(table, footnotes, len(footnotes))
    return table


def _footnotes(content: bytes, delimiter: str, width: int, settings: DataSettings) -> list[str]:
    """The lines at the end that are prose, and do not have the table's number of cells."""
    lines = content[-BLOCK // 16 :].decode(errors="ignore").splitlines()[1:][-FOOT_ROWS:]
    found = []
    for line in reversed(lines):
        cells = next(csv.reader([line], delimiter=delimiter), [])
        if "".join(cells).strip() and not is_footnote(cells, settings):
            break
        if "".join(cells).strip() and len(cells) != width:
            found.append(line)
    return found[::-1]


def _utf8(path: Path, encoding: str | None) -> bytes:
    from bs4 import UnicodeDammit  # slow to import, and only text files need it

    # Measured first, a block at a time, so that a small archive cannot fill the memory.
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        for size in accumulate(map(len, iter(lambda: opened.handle.read(BLOCK), b""))):
            check_text_size(size)
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        raw = opened.handle.read()
    decoded = UnicodeDammit(raw, user_encodings=[encoding] if encoding else ENCODINGS)
    if encoding and len(decoded.tried_encodings) > 1:
        raise LagwiseError(f"{path.name} is not text in {encoding}. Correct data.encoding.")
    return (decoded.unicode_markup or "").encode()


def _head(content: bytes, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        found = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    except csv.Error:  # under the wrong delimiter, a long line is one oversized field
        return [], []
    return [[cell.strip() for cell in row] for row, _ in found], [line for _, line in found]


def _usual_width(rows: Rows) -> int:
    return max(multimode(len(row) for row in rows if any(row)), default=0)


def _evenness(rows: Rows) -> int:
    width = _usual_width(rows)
    return sum(len(row) == width for row in rows) if width > 1 else 0


def _header_row(rows: Rows, settings: DataSettings) -> int:
    """Skip titles: the header is the first row to name a known column, or else to be full."""
    known = {folded(name) for name in (*settings.time, *settings.target, *settings.id)}
    filled = [sum(map(bool, row)) for row in rows]
    named = [
        len(known & set(map(folded, row))) * (n > 1) for row, n in zip(rows, filled, strict=True)
    ]
    if any(named):
        return named.index(max(named))
    usual = median_low([count for count in filled if count] or [0])
    # A saved index leaves the first header cell empty.
    top = next((i for i, n in enumerate(filled) if n and n + (not rows[i][0]) >= usual), 0)
    # A header with too few names is still the header.
    short = top > 0 and filled[top - 1] > 1 and "".join(rows[top])[:1].isdigit()
    return top - short


def _parse(
    content: bytes, delimiter: str, skip: int, width: int, name: str, footnotes: list[str]
) -> pd.DataFrame:
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if not row.text.strip(f' \t"\x1a{delimiter}') or row.text.startswith("#"):
            return "skip"
        if row.text in footnotes:
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(number) for number in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skip, use_threads=False, block_size=1 << 24
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise LagwiseError(f"There are no rows of data in {name} ({error}).") from error
        row = ragged[0]
        raise LagwiseError(
            f"Line {row.number} of {name} has {row.actual_columns} cells where {width} are "
            f"expected: {row.text[:80]!r}. Complete or remove it, and put quotes around cells "
            f"that hold {delimiter!r}."
        ) from error
    return table.to_pandas(types_mapper=lambda _: TEXT)
