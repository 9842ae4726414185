"""Starting a run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from lagwise.api.folders import folder_for
from lagwise.api.layers import Layers
from lagwise.api.quiet import quiet
from lagwise.api.run import Run
from lagwise.api.sources import resolve_source
from lagwise.api.terminal import Terminal
from lagwise.api.tracking import check_tracking, track
from lagwise.core.errors import LagwiseError
from lagwise.core.observer import Observer
from lagwise.core.settings import Settings
from lagwise.models.families import family
from lagwise.search import Workers

Columns = str | Sequence[str] | None
Group = str | Mapping[str, Any] | None


def tune(
    data: Any = None,
    *,
    target: Columns = None,
    time: Columns = None,
    id: Columns = None,
    past_covariates: Any = None,
    future_covariates: Any = None,
    static_covariates: Columns = None,
    horizon: int | None = None,
    model: Group = None,
    search: Group = None,
    run_dir: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    verbose: bool = True,
    **settings: Any,
) -> Run:
    """Search for the best model, score it on a holdout, forecast, and save all that in a folder.

    `data` is a pandas or polars frame, a file's path, or one or more Darts series; without it the
    demo runs. Covariates are column names, or Darts series beside Darts series. `model` and
    `search` take a config's name or a mapping of its keys. Any other setting is a keyword, as in
    `metric="mae"` or `backtest={"folds": 3}`, or a dotted key of `overrides`, as on the command
    line. `config` is a YAML file, such as a run's best.yaml, that all of these are laid over.
    """
    roles = {
        "target": target,
        "time": time,
        "id": id,
        "past_covariates": past_covariates,
        "future_covariates": future_covariates,
        "static_covariates": static_covariates,
    }
    named = {"horizon": horizon, "model": model, "search": search, "run_dir": run_dir}
    layers = Layers()
    layers.add_overlay()
    if config is not None:
        layers.add_file(Path(config))
    with quiet():
        table, source = resolve_source(data, roles)
    given = {key: value for key, value in named.items() if value is not None}
    layers.add(given | settings | {"data": source})
    layers.add(overrides or {})
    chosen = layers.settings()
    if chosen.command != "tune" or chosen.out:
        raise LagwiseError("command and out belong to the command line. Use the run's methods.")
    with folder_for(chosen.run_dir, chosen.model["family"]) as folder, Terminal(verbose) as shown:
        return execute(chosen, folder, shown, table)


def counterfactual(data: Any = None, *, intervention: Any, **settings: Any) -> Run:
    """Estimate what an event changed, from a model of the data before it.

    `intervention` is the first time that the event touched; the rest is as for `tune`. The result
    is in the run's `summary.effect` and `effects`.
    """
    return tune(data, intervention=str(intervention), **settings)


def execute(settings: Settings, folder: Path, observer: Observer, table: Any = None) -> Run:
    """Start, resume or reopen the run in `folder`."""
    check_tracking(settings.tracking)
    began, settings = monotonic(), settings.model_copy(update={"run_dir": str(folder)})
    with quiet():
        with start_workers(settings) as workers:
            from lagwise.workflows.tune import tune as run_search

            outcome = run_search(settings, workers, table, observer, began)
        run = Run(folder, outcome, settings.trusted)
        track(run, settings.tracking, observer)
    return run


def start_workers(settings: Settings) -> Workers:
    """They import Darts while this process imports pandas and reads the data."""
    model = settings.model
    modules = ["lagwise.evaluation.backtest", *family(model["family"]).modules]
    if model["family"] == "lgbm" and not any(map(model.get, ("also", "members", "features"))):
        modules.insert(0, "lagwise.models.estimators.lgbm_native")
    return Workers.start(modules, settings.workers, settings.cluster.address, settings.memory_gb)
