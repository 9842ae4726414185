"""After the search: score the winner once on the holdout, refit it on everything, explain it."""

from dataclasses import dataclass
from itertools import product
from math import ceil

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.folds import Plan
from lagwise.core.metrics import Scored
from lagwise.core.observer import Observer
from lagwise.core.outcome import Explanation
from lagwise.core.settings import Settings
from lagwise.core.trial import Candidate
from lagwise.experiment.preparing import run_all
from lagwise.forecasting import tables
from lagwise.forecasting.blend import Choice
from lagwise.forecasting.calibration import Block, Calibration
from lagwise.forecasting.forecaster import Forecasts
from lagwise.forecasting.job import Fitted, Job
from lagwise.forecasting.members import members
from lagwise.forecasting.picking import Sampled, holdout_sample, next_sample
from lagwise.forecasting.saved import Saved
from lagwise.forecasting.scoring import Exam, Final, join, mix
from lagwise.search import Workers

_REFIT_WORK = 35.0  # counted seconds that refitting through the holdout may take by default
_REFIT_GROWTH = 0.02  # and the share of new data that makes a refit worth it


@dataclass(frozen=True)
class Confirmed:
    plan: Plan  # with the holdout's refits
    refit_every: int
    exam: Exam
    scored: dict[str, Scored]  # the "winner", and each baseline
    holdout: pd.DataFrame
    forecast: pd.DataFrame
    lacks: str | None  # the future covariates that a full forecast needs
    explanations: tuple[Explanation, Explanation]  # of the holdout, and of the next forecast
    saved: Saved
    fit_seconds: float


def confirm(
    job: Job,
    choice: Choice,
    settings: Settings,
    workers: Workers,
    observer: Observer,
    fits_left: float,
) -> Confirmed:
    kind = job.kind
    every = _refit_every(job, choice, settings, fits_left)
    plan = kind.with_refits(job.plan, every, job.panel)
    future, lacks = kind.future(job.history, job.task, choice.values)
    exams = [*(job.exam([fold]) for fold in plan.holdout), future]
    folds = [*plan.holdout, plan.final]
    weights, recipes = members(choice.values)

    tasks = [
        (one, f, e.origins) for (f, e), one in product(zip(folds, exams, strict=True), recipes)
    ]
    done = run_all(workers, "fit", tasks, lambda n: observer.progress("Confirming", n, len(tasks)))
    fits = [done[start : start + len(recipes)] for start in range(0, len(done), len(recipes))]
    *held, ahead = (_mixed(weights, *pair) for pair in zip(fits, exams, strict=True))

    exam, raw = job.exam(plan.holdout), join(held)
    final = exam.calibrated(raw, choice.blocks)
    factors = _factors([*choice.blocks, exam.block(raw)], job)
    saved = Saved(choice.values, job.task, [fit.state for fit in fits[-1]], factors)
    rivals = {name: _baseline(job, name, exam) for name in kind.baselines}

    samples = holdout_sample(exam, raw, final, plan), next_sample(future, ahead, len(plan.holdout))
    return Confirmed(
        plan,
        every,
        exam,
        {name: exam.scored(one) for name, one in ({"winner": final} | rivals).items()},
        kind.holdout_table(exam, final, rivals),
        kind.forecast_table(future, future.finished(ahead, saved.factors)),
        lacks,
        _explain(job, choice, fits, samples, workers, observer),
        saved,
        sum(fit.fit_seconds for fit in done),
    )


def _refit_every(job: Job, choice: Choice, settings: Settings, fits_left: float) -> int:
    """As often as is affordable and as brings enough new data. Work is counted, not timed."""
    if settings.holdout.refit_every is not None:
        return settings.holdout.refit_every
    in_time = fits_left / len(members(choice.values)[1]) - 1  # one fit is for the real forecast
    affordable = max(1, int(min(_REFIT_WORK / job.cost(Candidate(choice.values)), in_time)))
    training = job.training(job.plan.holdout[0])
    growth = _REFIT_GROWTH * int((training.cutoffs - training.first).max()) / job.plan.horizon
    return max(1, ceil(len(job.plan.holdout[0].origins) / affordable), int(growth))


def _factors(blocks: list[Block], job: Job) -> Floats:
    """The calibration of the real future's intervals, if the run has any."""
    if not job.task.levels:
        return np.empty((job.task.horizon, 0))
    return Calibration(blocks, job.task.lead, job.task.levels).factors(0)


def _mixed(weights: list[float], fitted: list[Fitted], exam: Exam) -> Forecasts:
    if parts := [fit.forecasts for fit in fitted if fit.forecasts is not None]:
        return mix(weights, parts)
    shape = exam.actual.shape
    return Forecasts(np.empty(shape), np.empty((*shape, len(exam.task.levels))))


def _baseline(job: Job, name: str, exam: Exam) -> Final:
    """Its intervals are calibrated just as the winner's are."""
    baseline = job.kind.baseline
    earlier = [job.fold_exam(fold) for fold in range(len(job.plan.folds))]
    return exam.calibrated(baseline(name, exam), [e.block(baseline(name, e)) for e in earlier])


def _explain(
    job: Job,
    choice: Choice,
    fits: list[list[Fitted]],
    samples: tuple[Sampled, Sampled],
    workers: Workers,
    observer: Observer,
) -> tuple[Explanation, Explanation]:
    """Each forecast is explained by the very fit that made it."""
    weights, recipes = members(choice.values)
    pieces = [
        (which, np.flatnonzero(sample.fits == fit), fit, member)
        for which, sample in enumerate(samples)
        for fit, member in product(np.unique(sample.fits), range(len(recipes)))
    ]
    tasks = [(recipes[m], fits[f][m].state, samples[w].picks[rows]) for w, rows, f, m in pieces]
    done = run_all(
        workers, "explain", tasks, lambda n: observer.progress("Explaining", n, len(tasks))
    )
    parts = [[(1.0, sample.floor)] for sample in samples]
    for (which, rows, _, member), terms in zip(pieces, done, strict=True):
        terms.table["pick"] = rows[terms.table["pick"]]
        parts[which].insert(-1, (weights[member], terms))
    held, ahead = (
        tables.explanation(job.panel, job.task.lead, sample.picks, part)
        for sample, part in zip(samples, parts, strict=True)
    )
    return held, ahead
