import csv

import numpy as np
import pandas as pd
import pytest

from lagwise.core.errors import LagwiseError
from lagwise.core.trial import Score
from lagwise.store import RunFolder, write_table, write_text
from lagwise.store.files import replacing


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_when_text_could_be_a_formula_then_csv_escapes_it_but_not_numbers(tmp_path, dtype):
    texts = ["=a", "+a", "-a", "@a", "\ta", "a,=b", None]
    frame = pd.DataFrame({"=id": pd.Series(texts, dtype=dtype), "n": -1.5})
    before = frame.copy()
    write_table(frame, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as stream:
        cells, numbers = zip(*csv.reader(stream), strict=True)
    assert cells == ("'=id", "'=a", "'+a", "'-a", "'@a", "'\ta", "a,=b", "")
    assert set(numbers[1:]) == {"-1.5"}
    pd.testing.assert_frame_equal(frame, before)


def test_when_text_holds_a_line_break_then_it_stays_in_its_cell(tmp_path):
    write_table(pd.DataFrame({"id": ["a\r=b", "c\n=d"], "n": 1}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as stream:
        assert [row[0] for row in csv.reader(stream)] == ["id", "a\r=b", "c\n=d"]


def test_when_the_suffix_is_unknown_then_no_table_is_written(tmp_path):
    with pytest.raises(LagwiseError, match=r"\.csv or \.parquet"):
        write_table(pd.DataFrame(), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


def test_when_writing_is_interrupted_then_the_old_file_stays(tmp_path):
    write_text("old", tmp_path / "f")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "f") as stream:
        stream.write(b"ne")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_when_a_score_is_journaled_then_it_comes_back_exactly(tmp_path):
    arrays = {"score": np.array([[0.1, np.nan]], np.float32), "file": np.arange(3)}
    score = Score(0.1 + 0.2, {"mae": np.float32(2)}, None, 1.5, 1.0, arrays)
    RunFolder(tmp_path).journal.put("holdout/../0", score)
    journal = RunFolder(tmp_path).journal
    np.testing.assert_equal(vars(journal.get("holdout/../0")), vars(score))
    assert journal.get("holdout/../0").arrays["score"].dtype == np.float32
    assert journal.get("other") is None


def test_when_a_journal_entry_is_torn_then_it_counts_as_missing(tmp_path):
    journal = RunFolder(tmp_path).journal
    journal.put("key", Score(1.0))
    (file,) = journal.folder.iterdir()
    file.write_bytes(file.read_bytes()[:-30])
    assert journal.get("key") is None
