import pandas as pd
import pytest
from cli.shop import quick, run, sales

import lagwise

RECURSIVE = ["model.multi_models=false", "model.output_chunk_length=1", "model.transform=diff"]


@pytest.fixture(scope="module")
def folder(sales_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("newer") / "run"
    words = quick(sales_file, "model=ridge", "model.lags=14", *RECURSIVE, f"run_dir={folder}")
    assert run(*words, "search.baselines=false") == 0
    return folder


@pytest.mark.parametrize("refit", [False, True])
def test_when_only_new_rows_are_given_then_the_forecast_is_the_whole_files(folder, refit):
    saved, whole = lagwise.load(folder), sales(202)
    found = saved.forecast(whole.groupby("store").tail(2), refit=refit)
    pd.testing.assert_frame_equal(found, saved.forecast(whole, refit=refit), check_exact=True)


def test_when_a_forecast_from_newer_data_is_explained_then_the_printed_rows_sum_to_it(
    folder, capsys, monkeypatch
):
    monkeypatch.setattr("lagwise.cli.results._ROWS", 1)  # so that some drivers are shown as one
    sales(202).groupby("store").tail(2).to_csv("new.csv", index=False)
    point = lagwise.load(folder).forecast("new.csv")["point"].iloc[0]
    assert run("command=explain", f"run_dir={folder}", "data.path=new.csv", "out=why.csv") == 0
    assert pd.read_csv("why.csv")["contribution"].sum() == pytest.approx(point, rel=1e-5)
    rows = capsys.readouterr().out.rpartition("─")[2].partition("Explanation:")[0]
    assert "all others" in rows
    printed = sum(float(row.split()[-1]) for row in rows.strip().splitlines())
    assert printed == pytest.approx(point, rel=1e-3)


def test_when_a_later_step_starts_from_a_forecast_then_it_is_not_called_the_last_value(folder):
    saved = lagwise.load(folder)
    ahead = saved.outcome.forecast
    first, second = (
        saved.explanation(at=at).table.set_index("feature")["value"] for at in ahead.timestamp[:2]
    )
    assert first["sales, starting level (last value)"] == pytest.approx(sales()["sales"][199])
    own = second["sales, starting level (the model's own previous forecast)"]
    assert own == pytest.approx(ahead["point"][0], rel=1e-5)
