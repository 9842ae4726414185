from datetime import datetime

import numpy as np
import pandas as pd
from openpyxl import load_workbook

from lagwise.store import workbook
from lagwise.store.workbook import write_workbook

TEXTS = ["=1+1", "+cmd", "@SUM(A1)", "#N/A", "007", "a\x07b\rc", "_x0041_", "Zürich <&>"]


def test_when_text_looks_like_a_formula_or_a_number_then_it_stays_text(tmp_path):
    write_workbook({"plan": pd.DataFrame({"=id": TEXTS})}, path := tmp_path / "plan.xlsx")
    assert {row[0].data_type for row in load_workbook(path)["plan"]} == {"s"}
    read = pd.read_excel(path, engine="calamine", dtype=str, keep_default_na=False)
    assert read["=id"].tolist() == TEXTS


def test_when_times_have_a_zone_then_cells_hold_local_time_and_show_the_offset(tmp_path):
    times = pd.date_range("2024-10-27", periods=2, freq="h", tz="UTC").tz_convert("Europe/Zurich")
    table = pd.DataFrame({"time": times, "mean": [1.5, np.nan], "complete": [True, False]})
    write_workbook({"plan": table}, path := tmp_path / "plan.xlsx")
    _, *rows = load_workbook(path)["plan"]
    repeated = datetime(2024, 10, 27, 2)
    assert [[c.value for c in row] for row in rows] == [
        [repeated, 1.5, True],
        [repeated, None, False],
    ]
    assert [row[0].number_format[-6:-1] for row in rows] == ["+0200", "+0100"]


def test_when_a_table_is_too_long_for_a_sheet_then_it_goes_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    table = pd.DataFrame({"step": range(5)})
    write_workbook({"plan": table, "totals": table[:0]}, path := tmp_path / "plan.xlsx")
    sheets = pd.read_excel(path, sheet_name=None)
    assert list(sheets) == ["plan", "plan 2", "plan 3", "totals"]
    assert pd.concat(sheets.values())["step"].tolist() == list(range(5))
