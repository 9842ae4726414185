import os
from pathlib import Path

import pytest
from cli.shop import quick, run, sales

import lagwise

os.environ["DO_NOT_TRACK"] = "true"  # importing MLflow starts its telemetry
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
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)  # MLflow 3.0 downloads from no other store
    page = client.download_artifacts(parent.info.run_id, "report.html", str(tmp_path))
    assert Path(page).read_bytes() == result.report.read_bytes()
    logged = {run.info.run_name: run.data.metrics.get("score") for run in runs if run != parent}
    scores = result.leaderboard.set_index("trial")["score"]
    assert logged.keys() == set(scores.index)
    assert [logged[trial] for trial in scores.dropna().index] == pytest.approx(
        list(scores.dropna())
    )
    assert mlflow.active_run() is None


def test_when_a_sweep_is_logged_then_mlflows_telemetry_is_off(tmp_path, monkeypatch):
    def client(uri):
        seen.append((uri, os.environ.get("MLFLOW_DISABLE_TELEMETRY")))
        raise ConnectionError

    seen = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(mlflow, "MlflowClient", client)
    sales().to_csv("sales.csv", index=False)
    assert run(*quick("sales.csv", "-m", "model=ridge", "tracking=mlflow", "tracking.uri=a")) == 0
    assert seen == [("a", "true")]
    assert "MLFLOW_DISABLE_TELEMETRY" not in os.environ
