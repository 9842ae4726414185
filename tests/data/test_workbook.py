import gzip
import tracemalloc

import numpy as np
import openpyxl
import pytest

from lagwise.core.errors import LagwiseError
from lagwise.data import limits


@pytest.fixture
def book():
    """Two stores over 30 hours, with times that drift as a filled-down sum does."""
    book = openpyxl.Workbook()
    book.active.append(["store", "time", "sales"])
    for row in range(60):
        hour = row % 30
        book.active.append(["AB"[row // 30], 45292 + hour * (1 / 24 - 2e-9), 1.125 + row])
        book.active.cell(row + 2, 2).number_format = "yyyy-mm-dd hh:mm"
    return book


@pytest.fixture
def check(read, tmp_path):
    def check(book, **keys):
        book.save(tmp_path / "a.xlsx")
        panel = read(None, path=str(tmp_path / "a.xlsx"), **keys)
        assert (panel.ids, panel.clock.freq) == (("A", "B"), "h")
        assert panel.targets.values.ravel().tolist() == list(1.125 + np.arange(60))

    return check


def test_when_the_first_sheet_is_hidden_then_the_visible_one_is_read(book, check):
    old = book.create_sheet("Old", 0)
    for row in (["t", "y"], [1, 5], [2, 6], [3, 7]):
        old.append(row)
    old.sheet_state, book.active = "hidden", 1
    check(book)


def test_when_cells_are_merged_then_the_value_holds_for_all_their_rows(book, check):
    book.active.merge_cells("A2:A31")
    book.active.merge_cells("A32:A61")
    check(book)


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_when_cells_are_stored_as_numbers_then_no_decimal_mark_applies(book, check, decimal):
    book.active["C3"] = "2,1250"
    check(book, decimal=decimal)


def test_when_an_archive_unpacks_past_the_limit_then_it_is_refused_in_little_memory(
    read, tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 30_000_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 250_000) * 40)
    tracemalloc.start()
    with pytest.raises(LagwiseError, match="bytes of text"):
        read(None, path=str(tmp_path / "a.csv.gz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
