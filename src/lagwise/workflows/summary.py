"""Gathers what a run found into its outcome."""

import time
from statistics import fmean, stdev

import numpy as np

from lagwise.core.metrics import Scored, measure, metrics_for
from lagwise.core.outcome import Explained, Outcome, Summary, Winner, forecast_keys
from lagwise.core.settings import Settings
from lagwise.core.space import Space
from lagwise.core.trial import Candidate
from lagwise.evaluation.backtest import Backtest
from lagwise.evaluation.future import assumptions, coming_origins
from lagwise.evaluation.selection import Choice
from lagwise.evaluation.skill import skill
from lagwise.evaluation.tables import annotation_table
from lagwise.explain.sampling import WORST
from lagwise.models.blend import describe
from lagwise.search import SearchResult, describe_space, trials_table
from lagwise.store import fingerprint, library_versions
from lagwise.workflows.holdout import Confirmed

_NAMED = 5


def summarise(
    settings: Settings,
    job: Backtest,
    space: Space,
    search: SearchResult,
    choice: Choice,
    confirmed: Confirmed,
    began: float,
) -> Outcome:
    scored, (held, ahead) = confirmed.scored, confirmed.explanations
    baselines = {name: scored[name] for name in job.baselines}
    origins = confirmed.window.offsets.repeat(job.task.horizon * len(job.panel.targets))
    gain = skill(settings.metric, scored["winner"], baselines, origins)
    count = len(held.table.drop_duplicates([k for k in forecast_keys(held.table) if k != "class"]))
    sample = f"{count} holdout forecasts: the {WORST} worst misses, and a seeded random sample"
    sample += ", half of it from the largest series." if len(job.panel.ids) > 1 else "."
    notes = list(ahead.notes or held.notes)  # they may describe a fit: the final one matters most
    summary = Summary(
        metric=settings.metric,
        winner=_winner(choice),
        holdout=_metrics(scored["winner"], settings.metric),
        baselines={name: _metrics(rows, settings.metric) for name, rows in baselines.items()},
        skill=gain,
        beats_baseline=gain.low is not None and gain.low > 0,
        explained=Explained(method=held.method, sample=sample, notes=notes),
        warnings=_warnings(job, search, confirmed),
        space=describe_space(space),
        seconds={
            "total": time.monotonic() - began,
            "search": search.seconds,
            "fitting": search.fit_seconds + confirmed.fit_seconds,
        },
        versions=library_versions(),
        fingerprint=fingerprint(job.panel),
    )
    trials = trials_table(search, space, settings.metric, len(job.splits.folds))
    # Filled in, so that best.yaml repeats this holdout whatever the time limit was.
    holdout = settings.holdout.model_copy(update={"refit_every": confirmed.refit_every})
    settings = settings.model_copy(update={"holdout": holdout})
    return Outcome(
        settings, job.panel, confirmed.splits, summary, trials, confirmed.holdout,
        confirmed.forecast, held.table, ahead.table,
        annotations=annotation_table(job.panel, confirmed.annotations),
    )  # fmt: skip


def _winner(choice: Choice) -> Winner:
    return Winner(
        id=Candidate(choice.values).id,
        score=fmean(choice.scores) if choice.scores else None,
        std=stdev(choice.scores) if len(choice.scores) > 1 else None,
        description=describe(choice.values),
        settings=choice.values,
        weights=choice.weights,
        folds=choice.scores,
        contenders=choice.contenders,
    )


def _metrics(rows: Scored, metric: str) -> dict[str, float | None]:
    values = measure(rows, metric)
    return {name: values.get(name) for name in metrics_for(rows.probabilities is not None, metric)}


def _warnings(job: Backtest, search: SearchResult, confirmed: Confirmed) -> list[str]:
    panel, warnings = job.panel, list(confirmed.annotations.warnings)
    warnings += assumptions(panel, job.task)
    if confirmed.lacks:
        warnings.append(
            f"The real forecast needs {confirmed.lacks}. Add those rows with the target empty, "
            "and use command=forecast."
        )
    if (checked := -job.splits.holdout[0].cutoff - job.task.gap) < job.task.horizon * (
        not job.task.span
    ) or (job.splits.folds[0].stop and not job.task.span):
        warnings.append(
            "The history is too short for full backtests. The holdout checks the first "
            f"{min(checked, job.task.horizon)} of the {job.task.horizon} steps, "
            "and beyond that the forecast and its band rest on what is usual for such series."
        )
    if search.cut_short:
        warnings.append("The time limit cut the search short.")
    origins = coming_origins(panel, job.task, job.splits.align).at
    cutoffs = job.splits.anchors(panel) + job.splits.holdout[-1].origins[-1]
    for some, what in (
        (
            panel.end - panel.start < max(panel.season, 3),
            "have under a season of history, so their forecasts have little to go on",
        ),
        (panel.start >= cutoffs, "began too late to be scored in the holdout"),
        (
            origins < job.splits.anchors(panel),
            "ended long before the others, and are forecast from their own last values",
        ),
        (
            panel.end < origins,
            "lack the latest rows, and are forecast for the same dates as the rest",
        ),
    ):
        if ids := [panel.ids[series] for series in np.flatnonzero(some)]:
            listed = ", ".join(ids[:_NAMED]) + ", ..." * (len(ids) > _NAMED)
            warnings.append(f"{len(ids)} series ({listed}) {what}.")
    return warnings
