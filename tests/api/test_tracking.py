from pathlib import Path

import pytest
from cli.shop import sales

import lagwise

mlflow = pytest.importorskip("mlflow")


def tune(uri):
    return lagwise.tune(
        sales(),
        target="sales",
        id="store",
        horizon=7,
        model="ridge",
        search={"trials": 3},
        workers=1,
        run_dir="run",
        tracking="mlflow",
        overrides={"tracking.uri": uri},
    )


def test_when_tracking_fails_then_the_run_stands_and_is_logged_once_later(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    result = tune("no-such-store://")
    assert "MLflow logging failed" in capsys.readouterr().out
    assert result.report.exists()

    uri = f"sqlite:///{tmp_path / 'store.db'}"
    tune(uri)
    tune(uri)
    client = mlflow.MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("lagwise").experiment_id])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert parent.info.status == "FINISHED"
    assert parent.data.params["horizon"] == "7"
    assert parent.data.metrics["holdout.mase"] == result.summary.holdout["mase"]
    page = client.download_artifacts(parent.info.run_id, "report.html", str(tmp_path))
    assert Path(page).read_bytes() == result.report.read_bytes()
    logged = {run.info.run_name: run.data.metrics.get("score") for run in runs if run != parent}
    scores = result.leaderboard.set_index("trial")["score"]
    assert logged.keys() == set(scores.index)
    assert [logged[trial] for trial in scores.dropna().index] == pytest.approx(
        list(scores.dropna())
    )
    assert mlflow.active_run() is None
