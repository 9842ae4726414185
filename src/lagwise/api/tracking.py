"""Copies a finished run to MLflow. The run's folder is complete before this starts."""

import json
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from importlib.util import find_spec
from typing import Any

from lagwise.api.run import Run
from lagwise.core.errors import LagwiseError, install_advice
from lagwise.core.observer import Observer
from lagwise.core.redaction import redact
from lagwise.core.settings import TrackingSettings

_TELEMETRY_OFF = "MLFLOW_DISABLE_TELEMETRY"
_ARTIFACTS = ("report.html", "summary.json", "trials.csv", "best.yaml")


def check_tracking(settings: TrackingSettings) -> None:
    if settings.backend == "mlflow" and find_spec("mlflow") is None:
        raise LagwiseError(f"tracking=mlflow needs MLflow. {install_advice('mlflow')}")


def track(run: Run, settings: TrackingSettings, observer: Observer) -> None:
    if settings.backend == "none":
        return
    observer.progress("Logging to MLflow", 0, 1)
    try:
        with _no_telemetry():
            _log(run, settings)
    except Exception as error:  # whatever a store does, the run stands
        cause = redact(str(error), settings.uri or os.environ.get("MLFLOW_TRACKING_URI"))
        observer.note(
            f"MLflow logging failed: {cause}\nThe run is saved. "
            f"To log it, repeat the command with run_dir={run.path}"
        )


@contextmanager
def _no_telemetry() -> Iterator[None]:
    """MLflow reports its use to its makers. It reads this variable on import and on each call."""
    before = os.environ.get(_TELEMETRY_OFF)
    os.environ[_TELEMETRY_OFF] = "true"
    try:
        yield
    finally:
        del os.environ[_TELEMETRY_OFF]
        os.environ.update({} if before is None else {_TELEMETRY_OFF: before})


def _log(run: Run, settings: TrackingSettings) -> None:
    from mlflow import MlflowClient  # a client, unlike mlflow's functions, has no global state

    client = MlflowClient(settings.uri)
    found = client.get_experiment_by_name(settings.experiment)
    experiment = found.experiment_id if found else client.create_experiment(settings.experiment)
    key = _identity(run)
    if client.search_runs([experiment], f"tags.lagwise = '{key}' and status = 'FINISHED'"):
        return
    parent = client.create_run(experiment, tags={"lagwise": key}, run_name=run.path.name)
    status = "FAILED"
    try:
        _log_content(client, experiment, parent.info.run_id, run)
        status = "FINISHED"
    finally:
        client.set_terminated(parent.info.run_id, status)


def _identity(run: Run) -> str:
    """The summary holds the run's timings, so it tells a reopened run from a repeated one."""
    return sha256(run.summary.model_dump_json().encode()).hexdigest()[:16]


def _log_content(client: Any, experiment: str, parent: str, run: Run) -> None:
    from lagwise.core.metrics import METRICS  # loads pandas, so not before workers start

    summary = run.summary
    scores = {"backtest": {summary.metric: summary.winner.score}, "holdout": summary.holdout}
    settings = run.settings.model_dump(mode="json", exclude={"tracking", "cluster"})
    _log_values(client, parent, settings, scores | summary.baselines)
    for name in _ARTIFACTS:
        client.log_artifact(parent, str(run.path / name))
    for trial in json.loads(run.leaderboard.to_json(orient="records", double_precision=15)):
        tags = {"mlflow.parentRunId": parent, "status": trial["status"]}
        tags |= {"error": trial["error"]} if trial["error"] else {}
        child = client.create_run(experiment, tags=tags, run_name=trial["trial"]).info.run_id
        measured = {name: trial.get(name) for name in ("score", "std", "seconds", *METRICS)}
        _log_values(client, child, {key: trial.get(key) for key in summary.space}, measured)
        client.set_terminated(child, "FAILED" if trial["status"] == "failed" else "FINISHED")


def _log_values(
    client: Any, run_id: str, params: Mapping[str, Any], metrics: Mapping[str, Any]
) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    client.log_batch(
        run_id,
        params=[Param(key, str(value)) for key, value in _flat(params)],
        metrics=[Metric(key, v, now, 0) for key, v in _flat(metrics) if math.isfinite(v)],
    )


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys. MLflow refuses most signs in a key, so a mapping of columns stays one value."""
    for key, value in values.items():
        if isinstance(value, Mapping) and all(k.isascii() and k.isidentifier() for k in value):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value
