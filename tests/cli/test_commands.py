import contextlib
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from cli.shop import quick, run, sales

import lagwise
from lagwise.api.terminal import Terminal

ODD = "T [°C] [bold] ${x} :smile:"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """One run in a default folder: that folder, and what was printed."""
    home = tmp_path_factory.mktemp("home")
    sales().rename(columns={"sales": ODD}).to_csv(home / "odd.csv", index=False)
    printed = io.StringIO()
    with contextlib.chdir(home), contextlib.redirect_stdout(printed):
        words = quick(home / "odd.csv", f"data.target={ODD}", "search=lhs", "search.trials=3")
        assert run(*words, "model=ridge") == 0
    (folder,) = (home / "outputs").iterdir()
    return folder, printed.getvalue()


def test_when_a_run_ends_then_the_terminal_told_its_story(tuned):
    folder, printed = tuned
    result = lagwise.load(folder)
    story = [ODD, "3 folds", result.leaderboard["trial"][0], *result.verdict, str(result.report)]
    for part in story:
        assert part in printed
        printed = printed.partition(part)[2]


def test_when_the_plan_is_shown_then_its_holdout_dates_are_the_scored_ones(tuned):
    folder, printed = tuned
    times = pd.read_parquet(folder / "holdout.parquet")["timestamp"]
    assert f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}" in printed.partition("Holdout")[2]


def test_when_a_run_ends_then_nothing_else_was_written(tuned):
    home = tuned[0].parents[1]
    assert {path.name for path in home.iterdir()} == {"odd.csv", "outputs"}
    assert not [*home.rglob("*.log"), *home.rglob(".hydra")]


def test_when_best_yaml_is_run_then_the_forecast_is_the_same(tuned):
    assert run(tuned[0] / "best.yaml", "run_dir=again", "workers=1") == 0
    assert Path("again/forecast.csv").read_text() == (tuned[0] / "forecast.csv").read_text()


def test_when_newer_data_has_ten_more_rows_then_the_dates_move_ten_steps(tuned):
    sales(210).rename(columns={"sales": ODD}).to_csv("newer.csv", index=False)
    assert run("command=forecast", f"run_dir={tuned[0]}", "data.path=newer.csv", "out=a/b.csv") == 0
    old, new = (
        pd.read_csv(path, parse_dates=["timestamp"])["timestamp"]
        for path in (tuned[0] / "forecast.csv", "a/b.csv")
    )
    assert set(new - old) == {pd.Timedelta(days=10)}


def test_when_another_horizon_is_asked_of_a_saved_run_then_it_is_refused(tuned, refusal):
    assert "horizon=7" in refusal("command=forecast", f"run_dir={tuned[0]}", "horizon=14")


def test_when_a_forecast_is_explained_then_its_contributions_sum_to_it(tuned):
    row = pd.read_parquet(tuned[0] / "holdout.parquet").iloc[-1]
    words = ["command=explain", f"run_dir={tuned[0]}", f"explain.id={row['id']}"]
    words.append(f'explain.at="{row["timestamp"]}"')
    assert run(*words, "out=why.csv") == run(*words, "out=why.html") == 0
    assert pd.read_csv("why.csv")["contribution"].sum() == pytest.approx(row["point"], rel=1e-4)
    assert "<html" in Path("why.html").read_text(encoding="utf-8")


def test_when_the_report_is_lost_then_it_is_redrawn(tuned):
    page = tuned[0] / "report.html"
    page.write_text("lost")
    assert run("command=report", f"run_dir={tuned[0]}") == 0
    winner = json.loads((tuned[0] / "summary.json").read_text(encoding="utf-8"))["winner"]
    assert next(iter(winner["weights"])) in page.read_text(encoding="utf-8")


def test_when_the_target_is_misspelt_then_no_folder_is_left(sales_file, refusal):
    assert "Did you mean 'sales'?" in refusal(*quick(sales_file, "data.target=sale"))
    assert not list(Path().iterdir())


def test_when_interrupted_then_the_printed_words_resume_the_run(sales_file, monkeypatch, capsys):
    def interrupt(self, stage, done, total):
        if done:
            raise KeyboardInterrupt

    words = quick(sales_file, "model=ridge")
    with monkeypatch.context() as patch:
        patch.setattr(Terminal, "progress", interrupt)
        assert run(*words) == 130
    assert run(*words, capsys.readouterr().err.split()[-1]) == 0
    (folder,) = Path("outputs").iterdir()
    assert (folder / "report.html").exists()
