"""Cells as numbers or labels."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_complex_dtype, is_numeric_dtype

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.panel import folded
from lagwise.data.table import Table

TEXT = pd.StringDtype("pyarrow")
NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n", "nat"}
NO_NUMBER = NO_LABEL | {"none", "nil", "missing", "n.a.", "-", "--", "–", "—", ".", "..", "?"}
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "wahr", "ja", "vrai", "oui"), "1"),
    **dict.fromkeys(("false", "f", "no", "n", "off", "falsch", "nein", "faux", "non"), "0"),
}
MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal mark, thousands mark
SPACES = " '’\u00a0\u202f\u2009"
SAMPLE = 1_000
UNSEEN = r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]"  # colour codes and characters of no width
BELOW = r"^<\s*"  # as in <1, for an amount too small to be given
GROUPED = r"-?[1-9]\d{0,2}\.\d{3}"  # a point that may separate thousands


class StoredNumber(str):
    """The text of a cell that a workbook stores as a number, to which no decimal mark applies."""


def as_text(cells: pd.Series) -> pd.Series:
    """Trimmed text, empty where missing. A stored number 7.0 reads '7'."""
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(spell, na_action="ignore")
    return cells.astype(TEXT).fillna("").str.strip()


def spell(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def distinct(cells: pd.Series) -> tuple[Ints, pd.Series]:
    """Each row's index into the column's different values, so that each is parsed once."""
    try:
        codes, values = pd.factorize(cells, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # lists and other nested cells
        codes, values = pd.factorize(cells.map(str))
    return codes, pd.Series(values)


def _is_stored_number(cells: pd.Series) -> bool:
    return is_numeric_dtype(cells) and not is_complex_dtype(cells)


def _bare(text: pd.Series) -> pd.Series:
    """Numbers without currency, percent and accounting signs; empty where missing."""
    text = text.str.lower()
    text = text.mask(text.isin(NO_NUMBER), "")
    truths = text.isin(BOOLEANS)
    if (truths | text.isin(["", "0", "1"])).all():
        return text.replace(BOOLEANS)
    text = text.str.replace(f"[{SPACES}]*[$€£¥₹%][{SPACES}]*", "", regex=True)
    text = text.str.replace("−", "-").str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    return text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def _fits(bare: pd.Series, decimal: str) -> Bools:
    mark, group = MARKS[decimal]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}{SPACES}]\d{{2,3}})*[{group}{SPACES}]\d{{3}})"
    pattern = rf"[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)"
    return bare.str.fullmatch(pattern).to_numpy(dtype=bool)


def _is_number(bare: pd.Series) -> Bools:
    return _fits(bare, "point") | _fits(bare, "comma")


def holds_numbers(cells: pd.Series) -> bool:
    """Whether most filled cells are numbers or booleans, so that the others are faults."""
    if _is_stored_number(cells):
        return True
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    codes, values = distinct(cells)
    counts = np.bincount(codes)[:SAMPLE]
    bare = _bare(as_text(values[:SAMPLE]))
    if _is_number(bare).any():  # else the likes of <18 are labels
        bare = bare.str.replace(BELOW, "", regex=True)
    numbers = counts[_is_number(bare)].sum()
    return bool(2 * numbers >= counts[(bare != "").to_numpy(dtype=bool)].sum())


def _proven_marks(bare: pd.Series) -> list[str]:
    """Decimal marks that some cell needs, the most needed first."""
    point, comma = _fits(bare, "point"), _fits(bare, "comma")
    votes = {"point": (point & ~comma).sum(), "comma": (comma & ~point).sum()}
    return sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark])


def _decimal_mark(table: Table, name: str, bare: pd.Series, codes: Ints) -> str:
    """Settle 1,234 by the column, else by the other columns, else by the delimiter."""
    if proven := _proven_marks(bare):
        return proven[0]
    doubtful = bare.str.contains("[.,]").to_numpy(dtype=bool) & _fits(bare, "point")
    if not doubtful.any():
        return "point"
    sample = table.frame.iloc[:SAMPLE, :100]
    others = [as_text(cells[~_stored(cells)]) for _, cells in sample.items()]
    if len(proven := _proven_marks(_bare(pd.concat(others)))) == 1:
        return proven[0]
    if table.delimiter != ";" and not bare.str.contains(",").any():
        if not _dwarfed(bare[doubtful], bare[~doubtful]):
            return "point"
    # Only thousands separators leave the numbers below 1,000 without a mark.
    elif table.delimiter == "," and bare.str.fullmatch(r"-?\d{2,3}").any():
        return "point"
    remedy = "Name the decimal mark: data.decimal=point or data.decimal=comma."
    raise table.fault(name, doubtful[codes], "has numbers that read two ways", remedy)


def _dwarfed(dotted: pd.Series, others: pd.Series) -> bool:
    """Whether the likes of 1.250 are small beside whole numbers such as 980, as thousands are."""
    whole = others[others.str.fullmatch(r"-?[1-9]\d{1,2}")]
    return len(whole) > 0 and bool(
        np.median(np.abs(_cast(whole))) > 5 * np.median(np.abs(_cast(dotted)))
    )


def _stored(cells: pd.Series) -> Bools:
    """The cells that are numbers already, and not text."""
    if cells.dtype != object:
        return np.full(len(cells), _is_stored_number(cells))
    return np.array([isinstance(cell, StoredNumber | float) for cell in cells], dtype=bool)


def _may_group_by_points(text: pd.Series) -> bool:
    dotted = text[text.str.contains(".", regex=False)].head(SAMPLE)
    return len(dotted) > 0 and bool(dotted.str.fullmatch(GROUPED).all())


def read_numbers(table: Table, name: str, decimal: str | None, remedy: str = "") -> Floats:
    """A column as float64, with NaN where it is missing."""
    cells = table.column(name)
    numbers = None
    if _is_stored_number(cells):
        numbers = cells.to_numpy(dtype=np.float64, na_value=np.nan)
    elif (stored := _stored(cells)).any():
        numbers = np.where(stored, cells, np.nan).astype(np.float64)
        if not stored.all():
            numbers[~stored] = _spelled_numbers(table.keep(~stored), name, decimal, remedy)
    elif cells.dtype == TEXT and decimal != "comma" and table.delimiter != ";":
        with suppress(pa.ArrowInvalid):  # plain numbers, the usual case, need no patterns
            numbers = None if _may_group_by_points(cells) else _cast(cells)
    if numbers is None:
        numbers = _spelled_numbers(table, name, decimal, remedy)
    if (infinite := np.isinf(numbers)).any():
        raise table.fault(name, infinite, "has infinite values", "Correct or empty those cells.")
    return numbers


def _cast(text: pd.Series) -> Floats:
    filled = pa.array(text.mask(text.isin(["", "NA"])))
    return np.asarray(filled.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _spelled_numbers(table: Table, name: str, decimal: str | None, remedy: str) -> Floats:
    codes, values = distinct(table.column(name))
    bare = _bare(as_text(values))
    below = bare.str.contains(BELOW + r"[\d.,]").to_numpy(dtype=bool)
    bare = bare.mask(below, bare.str.replace(BELOW, "", regex=True))
    decimal = decimal or _decimal_mark(table, name, bare, codes)
    faulty = ~_fits(bare, decimal) & (bare != "").to_numpy(dtype=bool)
    if faulty.any():
        what = f"has cells that are not numbers with a decimal {decimal}"
        raise table.fault(name, faulty[codes], what, f"Correct or empty those cells{remedy}.")
    mark, group = MARKS[decimal]
    plain = bare.str.replace(f"[{group}{SPACES}]", "", regex=True).str.replace(mark, ".")
    if below.any():
        table.note(
            f"Cells of {name!r} such as {values[below].iloc[0]!r} are read as half their limit: "
            f"{below[codes].sum():,}."
        )
    return np.asarray((_cast(plain) * np.where(below, 0.5, 1))[codes])


def _label_key(label: str) -> str:
    """A label without letter case, invisible characters or a closing full stop."""
    return folded(re.sub(UNSEEN, "", label).strip()).removesuffix(".") or folded(label)


def read_labels(cells: pd.Series, verbatim: bool) -> tuple[Floats, tuple[str, ...]]:
    """Indices into the sorted labels, each in its commonest spelling.

    `verbatim` keeps letter case apart, and takes the likes of 'NA' as labels too.
    """
    codes, values = distinct(cells)
    text = as_text(values)
    keys = text if verbatim else text.map(_label_key)
    ranks, _ = pd.factorize(keys.mask(keys.isin({""} if verbatim else NO_LABEL)), sort=True)
    spellings = pd.DataFrame({"rank": ranks, "rows": -np.bincount(codes), "text": text})[ranks >= 0]
    labels = spellings.sort_values(["rank", "rows", "text"]).drop_duplicates("rank")["text"]
    return np.where(ranks < 0, np.nan, ranks)[codes], tuple(labels)
