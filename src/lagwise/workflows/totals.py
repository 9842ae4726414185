"""A run's totals and sample paths."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lagwise.core.arrays import Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Origins, Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.history import History
from lagwise.core.outcome import Outcome
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.settings.totals import TotalsSettings
from lagwise.core.spans import check_span
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.levels import Levels
from lagwise.evaluation.tables import long_table
from lagwise.evaluation.totals import coming_totals, paths_table, with_absent
from lagwise.uncertainty.calibration import Block, Calibration
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.paths import Sampler
from lagwise.workflows.forecast import Issued
from lagwise.workflows.holdout import Confirmed
from lagwise.workflows.reconcile import with_weight
from lagwise.workflows.running import Stage
from lagwise.workflows.winner import SavedWinner

_MOST_PATH_ROWS = 50_000_000
_REHEARSED_CELLS, _MOST_REHEARSED = 40_000, 12  # holdout values, and origins, that check the bands


def check_totals(settings: Settings, job: Backtest) -> None:
    """Refuse totals and paths that cannot be made, before any fit."""
    if settings.totals.is_set:
        _check_totals(settings.totals, job.panel, job.task)
    if settings.paths:
        _check_paths(settings.paths, job.panel, job.task)


def with_totals(outcome: Outcome, job: Backtest, confirmed: Confirmed, stage: Stage) -> Outcome:
    """Every run of amounts keeps its backtest's errors, so that totals can be asked for later."""
    if job.panel.classes:
        return outcome
    outcome = replace(outcome, errors=_backtest_table(job, confirmed.blocks[:-1]))
    asked = outcome.settings.totals
    if not asked.is_set:
        return outcome
    with _one_thread():
        outcome = _with_levels(outcome, job)
    table = _totals(outcome, job.task, job.history, outcome.forecast, asked)
    warnings = [*outcome.summary.warnings, *table.attrs.pop("notes")]
    summary = outcome.summary.model_copy(update={"warnings": warnings})
    return replace(outcome, totals=table, summary=summary)


def totals(winner: SavedWinner, issued: Issued, asked: TotalsSettings) -> pd.DataFrame:
    """The totals of an issued forecast, with what a reader must know in `attrs["notes"]`."""
    history, task = issued.window.history, winner.saved.task
    _check_totals(asked, history.panel, task)
    table = _totals(winner.outcome, task, history, issued.table, asked)
    table = with_absent(table, winner.outcome.panel, history.panel, task, asked)
    table.attrs["notes"] = [*issued.table.attrs.get("notes", ()), *table.attrs["notes"]]
    return table


def paths(winner: SavedWinner, issued: Issued, count: int) -> pd.DataFrame:
    """Joint sample paths of an issued forecast: id, target, timestamp, path, value."""
    return _paths(winner.outcome, winner.saved.task, issued.window.history, issued.table, count)


def tuned_paths(outcome: Outcome, job: Backtest, confirmed: Confirmed) -> pd.DataFrame:
    return _paths(outcome, job.task, job.history, outcome.forecast, outcome.settings.paths)


def _with_levels(outcome: Outcome, job: Backtest) -> Outcome:
    """Reconciled as far as the backtest favours, and then scored on the holdout."""
    panel, task, asked = job.panel, job.task, outcome.settings.totals
    hierarchy, weight = Hierarchy.with_series(panel, asked.by), 0.0
    levels = Levels(job.history, task, hierarchy, job.splits.holdout_start(panel))
    if asked.by and len(outcome.errors):
        backtest = Lines.of(outcome.errors, panel, task)
        weight = levels.weight(backtest, Hierarchy.of(panel, asked.by))
    errors, holdout, forecast = (
        with_weight(table, weight, outcome, job.history, task)
        for table in (outcome.errors, outcome.holdout, outcome.forecast)
    )
    lines = Lines.of(holdout, panel, task)
    others = {"summed": outcome.holdout["mean"], "seasonal_naive": holdout["seasonal_naive"]}
    scores = levels.table(lines, {n: one.to_numpy()[lines.rows] for n, one in others.items()})
    outcome = replace(outcome, errors=errors, holdout=holdout, forecast=forecast)
    coverage = levels.coverage(*_rehearsal(outcome, lines, task), asked.over)
    return replace(outcome, levels=scores.assign(coverage=coverage, weight=weight))


def _rehearsal(outcome: Outcome, holdout: Lines, task: Task) -> tuple[Lines, Sampler]:
    """The holdout's last origins, as many as are quick, and a sampler that knows none of them."""
    offsets = _offsets(outcome, holdout)
    origins = np.unique(offsets)
    count = np.clip(_REHEARSED_CELLS * len(origins) // holdout.mean.size, 1, _MOST_REHEARSED)
    first = origins[-count:][0]
    return holdout[offsets >= first], _sampler(outcome, task, first)


def _totals(
    outcome: Outcome, task: Task, history: History, forecast: pd.DataFrame, asked: TotalsSettings
) -> pd.DataFrame:
    lines = Lines.of(forecast, history.panel, task)
    with _one_thread():
        return coming_totals(history, _sampler(outcome, task), lines, outcome.splits.align, asked)


def _paths(
    outcome: Outcome, task: Task, history: History, forecast: pd.DataFrame, count: int
) -> pd.DataFrame:
    _check_paths(count, history.panel, task)
    lines = Lines.of(forecast, history.panel, task)
    with _one_thread():
        return paths_table(history, _sampler(outcome, task), lines, count)


def _one_thread() -> threadpool_limits:
    """Paths take many small matrix products, between which further threads would only spin."""
    return threadpool_limits(1)


def _sampler(outcome: Outcome, task: Task, origin: int = 0) -> Sampler:
    """From the backtest's and the holdout's errors that were known at the offset `origin`."""
    tables = [table for table in (outcome.errors, outcome.holdout) if len(table)]
    errors = Lines.of(pd.concat(tables, ignore_index=True), outcome.panel, task)
    errors = errors[_offsets(outcome, errors) + task.gap + task.horizon <= origin]
    return Sampler.fitted(errors, _offsets(outcome, errors), History(outcome.panel), task)


def _offsets(outcome: Outcome, lines: Lines) -> Ints:
    return lines.at - outcome.splits.anchors(outcome.panel)[lines.series]


def _backtest_table(job: Backtest, blocks: list[Block]) -> pd.DataFrame:
    """The winner's backtest forecasts in the holdout's columns, with bands sized by them all."""
    if not blocks:
        return pd.DataFrame(columns=[])
    factors = Calibration(blocks, job.task.gap, job.task.levels).factors(0)
    anchors, tables = job.splits.anchors(job.panel), []
    for block in blocks:
        origins = Origins(np.asarray(block.series), anchors[block.series] + block.at)
        window = job.kind.window(job.history, job.task, origins, block.at)
        final = window.finished(block.forecasts, factors)
        tables.append(long_table(window, final, {"actual": block.actual}, {}))
    return pd.concat(tables, ignore_index=True)


def _check_totals(asked: TotalsSettings, panel: Panel, task: Task) -> None:
    _check_amounts("totals", panel)
    check_span(asked.over, panel.clock, task.horizon)
    Hierarchy.of(panel, asked.by)


def _check_paths(count: int, panel: Panel, task: Task) -> None:
    _check_amounts("paths", panel)
    most = _MOST_PATH_ROWS // (len(panel.ids) * len(panel.targets) * task.horizon)
    if not 1 <= count <= most:
        raise LagwiseError(
            f"paths={count} is not between 1 and {most}, which makes {_MOST_PATH_ROWS:,} rows "
            "of this data. Totals need no paths to be written: see totals.by and totals.over."
        )


def _check_amounts(name: str, panel: Panel) -> None:
    if panel.classes:
        raise LagwiseError(
            f"A classifier forecasts labels, and {name} need amounts. "
            f"Leave {name} unset, or use a model such as model=lgbm."
        )
