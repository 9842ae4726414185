"""What comes before the first fit: reading, laying folds, and refusing what cannot work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Task
from lagwise.core.history import History
from lagwise.core.horizons import resolve
from lagwise.core.metrics import METRICS, measure, metrics_for
from lagwise.core.observer import Observer
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.model import classifies
from lagwise.core.space import Choices, Space
from lagwise.core.trial import Candidate
from lagwise.data import is_bundled, read_panel
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.future import coverage
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.splits import on_calendar, steps
from lagwise.features.regions import regions_of
from lagwise.models.blend import members
from lagwise.search import Workers
from lagwise.workflows.intervention import interrupt
from lagwise.workflows.point import holds_counts, reason_for_means
from lagwise.workflows.running import Stage, assign


def read(
    data: DataSettings,
    table: Any,
    like: Panel | None = None,
    labels: bool = False,
    attributes: Sequence[str] = (),
) -> tuple[Panel, DataSettings]:
    if table is None and data.path is None and data.dataset and not is_bundled(data.dataset):
        from lagwise.models.datasets import darts_table

        table, data = darts_table(data)
    found = read_panel(data, table, like, labels, attributes)
    pa.default_memory_pool().release_unused()  # Arrow would keep the table's memory
    return found


def prepare(settings: Settings, table: Any) -> tuple[Settings, Backtest]:
    """The job, and the settings with what was inferred filled in."""
    labels = classifies(settings.model)
    _check_kind(settings, labels)
    panel, data = read(settings.data, table, labels=labels, attributes=_attributes(settings))
    for member in members(settings.model)[1]:
        if isinstance(member.get("holidays"), str):
            regions_of(panel, member["holidays"])  # refuses an unknown one
    span = None
    if isinstance(settings.horizon, str):
        most, span = resolve(settings.horizon, panel.clock, int(panel.end.max()))
        if span and (labels or settings.intervention is not None):
            raise LagwiseError(
                f"horizon={span} varies in length, which only a forecast of amounts allows. Give "
                "steps."
            )
        settings = settings.model_copy(update={"horizon": most})
    if settings.intervention is not None:
        settings, panel, data = interrupt(settings, panel, data)
    gap = steps(settings.backtest.gap, int((panel.end - panel.start).max()))
    # Every candidate is scored on the same times, so the longest shift sets them for all.
    gap = max(gap, _longest_shift(settings.model))
    splits = kind_of(panel).splits(panel, settings, gap)
    splits = on_calendar(splits, span, panel) if span else splits
    levels = () if labels else settings.quantiles
    stops = splits.holdout_start(panel)
    is_open = "metric" not in settings.model_fields_set and settings.intervention is None
    if is_open and (reason := reason_for_means(panel, stops)):
        settings, panel = (
            settings.model_copy(update={"metric": "rmsse"}),
            replace(panel, notes=(*panel.notes, reason)),
        )
    task = Task(
        splits.horizon,
        gap,
        levels,
        settings.metric,
        settings.seed,
        holds_counts(panel, stops),
        span,
    )
    backtest = settings.backtest.model_copy(update={"gap": gap})
    filled = {"data": data, "horizon": span or splits.horizon, "backtest": backtest}
    return settings.model_copy(update=filled), Backtest(panel, splits, task, settings.model)


def check(job: Backtest, space: Space, workers: Workers, observer: Observer) -> Candidate | None:
    """Raise what can be known without fitting, and hand the search's job to the workers.

    Returns the default candidate, unless it is ruled out.
    """
    _check_metric(job.sample)
    default = job.sample.repair(space.fill({}))
    if not isinstance(default, str):
        _check_future_covariates(job, default, observer)
    assign(job.sample, workers)
    if isinstance(default, str):
        return None
    Stage("Checking", workers, Observer()).run("check", [(default,)])
    return Candidate(default)


def _attributes(settings: Settings) -> list[str]:
    """The columns with one value for each series that other settings may name."""
    named = (one.get("holidays") for one in members(settings.model)[1])
    return [*settings.totals.columns, *(name for name in named if isinstance(name, str))]


def _longest_shift(model: dict[str, Any]) -> int:
    key = ("output_chunk_shift",)
    dimension = Space.parse(model).dimensions.get(key)
    if dimension is None:
        return max(one.get(key[0], 0) for one in members(model)[1])
    return int(max(dimension.values) if isinstance(dimension, Choices) else dimension.high)


def _check_kind(settings: Settings, labels: bool) -> None:
    name, own = settings.model["family"], metrics_for(labels, settings.metric)
    if settings.metric not in own:
        scored, made = ("amounts", "classes") if labels else ("classes", "amounts")
        other = "model=lgbm" if labels else "model=lgbm_classifier"
        raise LagwiseError(
            f"metric={settings.metric} scores {scored}, but model={name} forecasts {made}. "
            f"Use one of {', '.join(own)}, or a model such as {other}."
        )
    if labels and settings.intervention is not None:
        raise LagwiseError(f"An intervention's effect is an amount: model={name} gives none.")


def _check_metric(job: Backtest) -> None:
    name, metric = job.task.metric, METRICS[job.task.metric]
    windows = [
        window
        for fold in range(len(job.splits.folds))
        if len((window := job.fold_window(fold)).origins)
    ]
    if not windows:
        raise LagwiseError(
            "No backtest fold has a target value to score: they all fall in a gap of the data. "
            "Move them with backtest.end, or cut the data with data.end."
        )
    factors = np.ones((job.task.horizon, len(job.task.levels)))
    simple = [e.finished(job.kind.baseline(job.baselines[0], e), factors) for e in windows]
    defined = [name in measure(e.scored(one), name) for e, one in zip(windows, simple, strict=True)]
    instead = "log_loss" if metric.for_classes else "mase" if metric.everywhere else "mae"
    if not (all if metric.everywhere else any)(defined):
        raise LagwiseError(
            f"metric={name} needs {metric.needs}, which the backtest folds do not have. "
            f"Use metric={instead}."
        )


def _check_future_covariates(job: Backtest, default: dict[str, Any], observer: Observer) -> None:
    given = History(job.panel)  # with nothing assumed
    window = replace(job.window(job.splits.holdout), history=given)
    scored = np.isfinite(window.actual[:, -1]).any(axis=1) & (
        window.offsets == window.offsets.max()
    )
    # Only a lag that reaches past the scored steps is the settings' fault; a gap is just a gap.
    if lacks := coverage(window[scored], default, job.task.gap + job.task.horizon)[1]:
        raise LagwiseError(
            "The future covariates end too soon for model.lags_future_covariates. "
            f"Needed: {lacks}. Add those rows, or use smaller lags."
        )
    if lacks := job.kind.future(given, job.task, default, job.splits.align)[1]:
        observer.note(f"Tuning goes ahead, but the real forecast will need {lacks}.")
