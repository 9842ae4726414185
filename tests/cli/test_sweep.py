import contextlib
import io
import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from cli.shop import quick, run
from omegaconf import OmegaConf
from scipy import stats

import lagwise
from lagwise.cli import launch
from lagwise.cli.comparison import within_noise
from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings

GRID = ["-m", "model=ridge,linear", "horizon=3,7"]


@pytest.fixture(scope="module")
def swept(sales_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep") / "it's ${here}"
    with contextlib.redirect_stdout(io.StringIO()):
        assert run(*quick(sales_file, *GRID, f"run_dir={folder}")) == 0
    return folder


@pytest.fixture
def launched(monkeypatch):
    """The folder and settings of each job that a sweep starts. None of them fits anything."""
    calls = {}

    def record(settings, folder, observer):
        calls[folder.name] = settings
        raise LagwiseError("recorded")

    monkeypatch.setattr(launch, "execute", record)
    return calls


def test_when_horizons_differ_then_jobs_are_ranked_apart_by_backtest_score(swept):
    table = pd.read_csv(swept / "comparison.csv")
    assert table["group"].nunique() == 2
    for _, jobs in table.groupby("group"):
        saved = [json.loads((swept / job / "summary.json").read_bytes()) for job in jobs["job"]]
        assert list(jobs["score"]) == pytest.approx(sorted(s["winner"]["score"] for s in saved))
        assert list(jobs["holdout"]) == pytest.approx([s["holdout"]["mase"] for s in saved])
        assert list(jobs["rank"]) == [1, 2]
        assert len({job.rpartition("horizon-")[2] for job in jobs["job"]}) == 1
    assert "model-ridge_horizon-3" in {job.name for job in swept.iterdir()} & set(table["job"])


def test_when_the_comparison_is_opened_then_its_links_lead_to_the_reports(swept):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto((swept / "comparison.html").as_uri())
        links = page.locator("a[href$='report.html']")
        assert len({link.get_attribute("href") for link in links.all()}) == 4
        links.first.click()
        page.wait_for_url("**/report.html")
        assert "sales" in page.inner_text("body")


def test_when_a_sweep_is_rerun_then_finished_jobs_are_skipped(swept, sales_file):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in swept.glob("*/summary.json")}

    before = stamps()
    assert run(*quick(sales_file, *GRID, f"run_dir={swept}")) == 0
    assert len(before) == 4
    assert stamps() == before


def test_when_two_of_three_jobs_fail_then_the_third_finishes(sales_file, refusal):
    message = refusal(*quick(sales_file, "-m", "model=ridge", "horizon=0,5000,7", "run_dir=s"))
    table = pd.read_csv("s/comparison.csv").set_index("job")
    assert list(table["status"]) == ["finished", "failed", "failed"]
    assert Path("s", table["link"]["horizon-7"]).exists()
    assert table["error"].nunique() == 2
    assert all(error in message for error in table["error"].dropna())


def test_when_a_job_exits_the_interpreter_then_the_sweep_goes_on(monkeypatch, refusal):
    def leave(settings, *_):
        raise SystemExit(f"seed {settings.seed} gave up")

    monkeypatch.setattr(launch, "execute", leave)
    message = refusal("-m", "seed=range(2)")
    assert "seed 0 gave up" in message
    assert "seed 1 gave up" in message


def test_when_swept_values_look_alike_as_names_then_each_has_its_own_folder(launched):
    run("-m", 'data.target="a b","a/b",a-b,A-b,["T [°C]",c]')
    assert len({name.lower() for name in launched}) == 5
    assert ("T [°C]", "c") in {settings.data.target for settings in launched.values()}


def test_when_an_experiment_lists_a_sweep_then_it_runs(launched):
    Path("mine/experiments").mkdir(parents=True)
    Path("mine/experiments/seeds.yaml").write_text(
        "defaults: [override /model: xgboost]\n"
        "model: {params: {n_estimators: 1}}\n"
        "hydra: {mode: MULTIRUN, sweep: {dir: there}, sweeper: {params: {seed: '1,2'}}}"
    )
    run("--config-dir", "mine", "experiments=seeds")
    assert {name: job.seed for name, job in launched.items()} == {"seed-1": 1, "seed-2": 2}
    assert Path("there/comparison.csv").exists()


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_when_a_launcher_runs_the_jobs_then_the_scores_are_the_same(launcher, swept, sales_file):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.partition('_')[0]}_launcher")
    words = ["-m", "model=ridge", "horizon=3,7", "run_dir=s", f"hydra/launcher={launcher}"]
    assert run(*quick(sales_file, *words, "workers=null")) == 0
    assert lagwise.load("s/horizon-3").settings.workers == max(1, joblib.cpu_count() // 2)
    in_turn = pd.read_csv(swept / "comparison.csv").query("job.str.contains('ridge')")
    assert sorted(pd.read_csv("s/comparison.csv")["score"]) == sorted(in_turn["score"])


@pytest.mark.parametrize(
    ("n_jobs", "jobs", "workers"), [(4, 9, 2), (4, 2, 4), (3, 3, 2), (16, 16, 1)]
)
def test_when_jobs_run_side_by_side_then_they_share_eight_cores(monkeypatch, n_jobs, jobs, workers):
    monkeypatch.setattr(launch.joblib, "cpu_count", lambda: 8)
    launcher = OmegaConf.create({"_target_": "plugin.JoblibLauncher", "n_jobs": n_jobs})
    settings = Settings(model={"family": "lgbm"})
    assert launch.share_machine(settings, launch.jobs_at_once(launcher, jobs)).workers == workers


def test_when_fold_scores_are_paired_then_ties_agree_with_scipy():
    random = np.random.default_rng(0)
    verdicts = []
    for _ in range(100):
        best = random.uniform(1, 9, random.integers(2, 9))
        other = best + random.normal(0.1, 0.1, len(best))
        verdicts.append(within_noise(other, best))
        assert verdicts[-1] == (stats.ttest_rel(other, best).pvalue > 0.05)
    assert set(verdicts) == {True, False}
