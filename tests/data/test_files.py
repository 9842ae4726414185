import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lagwise.core.errors import LagwiseError
from lagwise.data import months


def assert_is_sales(panel, sales):
    assert panel.ids == ("Genève", "Zürich")
    assert (panel.clock.first, panel.clock.freq) == ("2024-01-01T00:00:00", "D")
    np.testing.assert_array_equal(panel.targets.values.ravel(), sales["sales"])


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    delimiter=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", "'")]),
    dates=st.sampled_from(
        ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y%m%d", "%d-%b-%y", "%B %d, %Y"]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Sales report\n\n", "Sales{0}{0}\n{0}{0}\n"]),
    order=st.integers(0, 5),
    named=st.booleans(),
)
def test_when_one_table_is_saved_in_any_usual_form_then_the_panel_is_the_same(
    read, sales, delimiter, marks, dates, encoding, newline, title, order, named
):
    spell = str.maketrans({".": marks[0], ",": marks[1]})
    saved = sales.assign(
        date=sales["date"].dt.strftime(dates),
        sales=[f"{value:,.2f}".translate(spell) for value in sales["sales"]],
    ).sample(frac=1, random_state=order)
    text = saved.to_csv(sep=delimiter, index=False, header=[" Date", "STORE ", "Sales"])
    text = title.format(delimiter) + text + "\n" + delimiter * 2 + "\n"
    roles = {"time": "date", "id": "store", "target": "sales"} if named else {}
    assert_is_sales(read(text.replace("\n", newline).encode(encoding), **roles), sales)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.csv.xz", "a[1].parquet", "a.xlsx"])
def test_when_the_format_differs_then_the_panel_is_the_same(read, sales, tmp_path, name):
    path = tmp_path / name
    write = {".parquet": sales.to_parquet, ".xlsx": sales.to_excel}.get(path.suffix, sales.to_csv)
    write(path, index=False)
    assert_is_sales(read(None, path=str(path)), sales)


def test_when_a_frame_is_polars_or_indexed_then_the_panel_is_the_same(read, sales):
    assert_is_sales(read(pl.from_pandas(sales)), sales)
    assert_is_sales(read(sales.set_index(["store", "date"])), sales)


def test_when_the_table_is_wide_either_way_then_the_panel_is_the_same(read, sales):
    wide = sales.pivot(index="date", columns="store", values="sales")
    assert_is_sales(read(wide.to_csv(), layout="wide"), sales)
    assert_is_sales(read(wide.T.rename(columns=str).to_csv(), layout="wide"), sales)


@pytest.mark.parametrize(
    ("cell", "value"),
    [("$1,200.50", 1200.5), ("(3.5)", -3.5), ("−2", -2), ("1e3", 1000), ("12%", 12)]
    + [(missing, np.nan) for missing in ("", "NA", "#N/A", "null", "-", "NaN")],
)
def test_when_a_number_is_spelled_otherwise_then_it_has_its_value(read, cell, value):
    panel = read(f't,y\n1,1.5\n2,"{cell}"\n3,2\n')
    np.testing.assert_array_equal(panel.targets.values.ravel(), [1.5, value, 2])


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), ("yes", "no"), ("Y", "n"), ("1", "0")])
def test_when_a_covariate_is_boolean_then_it_is_one_and_zero(read, words):
    panel = read("t,y,x\n1,5,{}\n2,6,{}\n".format(*words), future_covariates="x")
    assert panel.future.values.ravel().tolist() == [1, 0]


def test_when_a_number_reads_two_ways_then_the_setting_decides(read):
    text = "t;y\n1;1.234\n2;2.500\n"
    with pytest.raises(LagwiseError, match=r"'1\.234' on line 2.*data\.decimal"):
        read(text)
    assert read(text, decimal="comma").targets.values.ravel().tolist() == [1234, 2500]
    assert read(text, decimal="point").targets.values.ravel().tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Found no table"),
        ("date,y\n", "no rows"),
        (bytes(range(256)) * 4, "not text|no table|cells where"),
        ("2024-01-01,5\n2024-01-02,6\n2024-01-03,7\n", "Add a header"),
        ("t,y\n1,5\n\n2,oops\n3,7\n", "'oops' on line 4"),
        ("t,y\n1,5\n2,inf\n", "infinite values: 'inf' on line 3"),
        ("t,y\n1,5\n2,6,5\n3,7\n", "Line 3 .* 3 cells where 2"),
        ("t,y\n1,5,1\n2,6,5\n3,7,2\n", "Line 2 .* 3 cells where 2"),
        ("t,y,y\n1,5,5\n2,6,6\n", "2 columns named 'y'"),
        ("date,y\n2024-01-01,5\n2024-01-02,6\nsoon,11\n", "'soon' on line 4"),
        ("t,a,b\n1,5,5\n2,6,6\n", "could be 'a', 'b'"),
    ],
)
def test_when_a_file_is_faulty_then_the_message_says_where(read, content, message):
    with pytest.raises(LagwiseError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz", "a.zip"])
def test_when_a_file_is_not_what_its_name_says_then_it_is_refused(read, tmp_path, name):
    (tmp_path / name).write_text("t,y\n1,2\n")
    with pytest.raises(LagwiseError, match="Cannot read"):
        read(None, path=str(tmp_path / name))


def test_when_a_workbook_has_a_title_and_a_cover_then_the_table_is_read(read, sales, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["see next"]}).to_excel(book, sheet_name="About", index=False)
        sales.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Sales report"
    assert_is_sales(read(None, path=str(tmp_path / "a.xlsx"), sheet="Data"), sales)
    assert_is_sales(read(None, path=str(tmp_path / "a.xlsx")), sales)


def test_when_the_last_rows_have_no_target_then_no_other_language_is_loaded(read, sales):
    table = sales.assign(sales=sales["sales"].where(sales["date"] < "2024-02-05"), price=2.5)
    months._vocabulary.cache_clear()
    for order in (["date", "store", "sales", "price"], ["store", "date", "sales", "price"]):
        read(table[order].to_csv(index=False), time="date", id="store", target="sales")
    assert months._vocabulary.cache_info().currsize <= 1


@pytest.mark.parametrize(
    ("saved", "named"), [("cp1250", "cp1250"), ("utf-8-sig", "UTF8"), ("utf-16-be", "utf-16-be")]
)
def test_when_an_encoding_is_named_then_it_is_used(read, sales, saved, named):
    content = sales.replace({"Genève": "Łódź"}).to_csv(index=False).encode(saved)
    assert read(content, encoding=named, time="date").ids == ("Zürich", "Łódź")


@pytest.mark.parametrize("named", ["utf-8", "no-such"])
def test_when_the_named_encoding_does_not_fit_then_no_other_is_guessed(read, sales, named):
    with pytest.raises(LagwiseError, match=r"data\.encoding"):
        read(sales.to_csv(index=False).encode("cp1252"), encoding=named)
