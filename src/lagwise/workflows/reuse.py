"""Working from a finished run: forecasting again, explaining one forecast, redrawing the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Contributions, Picks, Training
from lagwise.core.history import History
from lagwise.core.outcome import Explanation, Outcome
from lagwise.core.panel import Panel
from lagwise.core.settings import ExplainSettings
from lagwise.core.settings.data import DataSettings
from lagwise.core.splits import Fold
from lagwise.data import continued, without_empty_series
from lagwise.evaluation import tables
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.window import EvaluationWindow, mix
from lagwise.explain.sampling import sampled
from lagwise.models.members import forecaster, members
from lagwise.models.protocol import Layer
from lagwise.models.serialization import Saved
from lagwise.models.trust import require_trust
from lagwise.store import RunFolder, fingerprint
from lagwise.workflows.locate import locate
from lagwise.workflows.prepare import read

_TOO_SOON = "The future covariates end too soon"


def open_run(run_dir: str | Path) -> Outcome:
    return RunFolder(run_dir).load()


def redraw(run_dir: str | Path) -> Path:
    from lagwise.report import render_report

    folder = RunFolder(run_dir)
    return folder.write_report(render_report(folder.load()))


def darts_models(run_dir: str | Path, trusted: Sequence[str] = ()) -> list[tuple[float, Any]]:
    folder = RunFolder(run_dir)
    saved = Saved.read(folder.model_files())
    models = _restored(saved, folder.load_panel(), trusted)
    return list(
        zip(members(saved.values)[0], (model.core.darts() for model in models), strict=True)
    )


def forecast(
    run_dir: str | Path,
    data: DataSettings | None = None,
    table: Any = None,
    refit: bool = False,
    trusted: Sequence[str] = (),
) -> pd.DataFrame:
    """From the end of newer data, or of the run's own if none is given.

    What was inferred or left out is in the table's `attrs["notes"]`.
    """
    folder = RunFolder(run_dir)
    saved = Saved.read(folder.model_files())
    panel = _newer(folder, saved, data, table) or folder.load_panel()
    return _from_the_end(folder, saved, panel, refit, trusted)[0]


def _newer(folder: RunFolder, saved: Saved, data: DataSettings | None, table: Any) -> Panel | None:
    if data is None and table is None:
        return None
    own, own_data = folder.load_panel(), folder.load_settings().data
    panel, used = read(data or own_data, table, like=own)
    # Whoever sets another data.start wants nothing from before it.
    if used.start not in (None, own_data.start):
        return without_empty_series(panel)
    return continued(panel, own, saved.task.horizon)


def _from_the_end(
    folder: RunFolder, saved: Saved, panel: Panel, refit: bool, trusted: Sequence[str]
) -> tuple[pd.DataFrame, list[Layer]]:
    history, kind = History(panel), kind_of(panel)
    window, lacks = kind.future(history, saved.task, saved.values)
    # A series that ended long ago has no future rows, and must not hold up the others.
    current = np.flatnonzero(panel.end == panel.end.max())
    if not np.isin(current, window.origins.series).all():
        why = "Every event has a label" if panel.clock.has_events else _TOO_SOON
        raise LagwiseError(f"{why}. Needed: {lacks}. Add those rows, with the target empty.")
    if refit:
        length = folder.load().splits.final.window
        first = np.maximum(panel.start, panel.end - (length or panel.end))
        models = _refitted(saved, history, Training(first, panel.end), trusted)
    else:
        models = _restored(saved, panel, trusted)
    raw = mix(members(saved.values)[0], [m.predict(history, window.origins, True) for m in models])
    made = kind.forecast_table(window, window.finished(raw, saved.factors))
    left_out = f"Some series ended early and are left out. They would need {lacks}."
    made.attrs["notes"] = [*panel.notes, *[left_out] * bool(lacks)]
    return made, models


def explain(
    run_dir: str | Path,
    which: ExplainSettings,
    trusted: Sequence[str] = (),
    data: DataSettings | None = None,
    table: Any = None,
    refit: bool = False,
) -> Explanation:
    """One forecast of the holdout or the future. A holdout's fit is repeated, as none is kept.

    With newer data or `refit`, it is one of those that `forecast` gives.
    """
    folder = RunFolder(run_dir)
    outcome, saved = folder.load(), Saved.read(folder.model_files())
    panel, models = _newer(folder, saved, data, table) or outcome.panel, None
    if refit or fingerprint(panel) != fingerprint(outcome.panel):
        made, models = _from_the_end(folder, saved, panel, refit, trusted)
        outcome = replace(outcome, panel=panel, forecast=made, holdout=outcome.holdout[:0])
    job = Backtest(outcome.panel, outcome.splits, saved.task, saved.values)
    spot = locate(outcome, job, which)
    notes = outcome.forecast.attrs["notes"] if models else ()
    models = models or _models_of(saved, job, spot.fold, trusted)
    weights, window = members(saved.values)[0], spot.window
    raw = mix(weights, [model.predict(job.history, window.origins, False) for model in models])
    sample = sampled(window, raw, np.array([spot.cell]), np.zeros(1, dtype=int))
    parts = [
        (w, m.explain(job.history, sample.picks)) for w, m in zip(weights, models, strict=True)
    ]
    if spot.level is None:
        parts.append((1.0, sample.floor))
    else:
        parts += _to_quantile(window, models, weights, sample.picks, spot.level)
        reached = sum(w * terms.table["contribution"].sum() for w, terms in parts)
        name = f"distance to the calibrated {which.quantile} quantile"
        parts.append((1.0, tables.term(name, "interval", np.array([spot.value - reached]))))
    found = tables.explanation(job.panel, job.task.gap, sample.picks, parts)
    return replace(found, notes=(*notes, *found.notes))


def _to_quantile(
    window: EvaluationWindow,
    models: list[Layer],
    weights: list[float],
    picks: Picks,
    level: int,
) -> list[tuple[float, Contributions]]:
    offsets = [model.explain_offset(window.history, picks, level) for model in models]
    return [(w, terms) for w, terms in zip(weights, offsets, strict=True) if terms is not None]


def _models_of(
    saved: Saved, job: Backtest, fold: Fold | None, trusted: Sequence[str]
) -> list[Layer]:
    if fold is None:
        return _restored(saved, job.panel, trusted)
    return _refitted(saved, job.history, job.training(fold), trusted)


def _unfitted(saved: Saved, trusted: Sequence[str]) -> list[Layer]:
    configs = members(saved.values)[1]
    require_trust((one["estimator"] for one in configs if one.get("estimator")), tuple(trusted))
    return [forecaster(one, saved.task) for one in configs]


def _restored(saved: Saved, panel: Panel, trusted: Sequence[str]) -> list[Layer]:
    pairs = zip(_unfitted(saved, trusted), saved.states, strict=True)
    return [model.restore(state, panel, tuple(trusted)) for model, state in pairs]


def _refitted(
    saved: Saved, history: History, training: Training, trusted: Sequence[str]
) -> list[Layer]:
    # On one thread, as in the workers, so that the fit comes out the same.
    with threadpool_limits(1):
        return [model.fit(history, training) for model in _unfitted(saved, trusted)]
