"""After the search: score the winner once on the holdout, refit it on everything, explain it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Annotations, Forecasts
from lagwise.core.metrics import Scored
from lagwise.core.observer import Observer
from lagwise.core.outcome import Explanation
from lagwise.core.settings import Settings
from lagwise.core.splits import Fold, Splits
from lagwise.core.trial import Candidate
from lagwise.evaluation import tables
from lagwise.evaluation.backtest import Backtest, Fitted
from lagwise.evaluation.selection import Choice
from lagwise.evaluation.window import EvaluationWindow
from lagwise.explain.sampling import Sampled, holdout_sample, next_sample
from lagwise.models.blend import members
from lagwise.models.serialization import Probe, Saved
from lagwise.search import Workers
from lagwise.uncertainty.calibration import Block, Calibration
from lagwise.uncertainty.quantiles import Final
from lagwise.workflows.running import Stage, assign

_REFIT_WORK = 8.0  # counted seconds that refitting through the holdout may take by default
_REFIT_GROWTH = 0.1  # and the share of new data that makes a refit worth it


@dataclass(frozen=True)
class Confirmed:
    splits: Splits  # with the holdout's refits
    refit_every: int
    window: EvaluationWindow
    scored: dict[str, Scored]  # the "winner", and each baseline
    holdout: pd.DataFrame
    forecast: pd.DataFrame
    lacks: str | None  # the future covariates that a full forecast needs
    explanations: tuple[Explanation, Explanation]  # of the holdout, and of the next forecast
    annotations: Annotations  # of the final fit
    blocks: list[Block]  # the backtest's forecasts beside their actuals, and last the holdout's
    future: EvaluationWindow
    ahead: Forecasts  # the real forecast, before calibration
    saved: Saved
    fit_seconds: float


def confirm(
    job: Backtest,
    choice: Choice,
    settings: Settings,
    workers: Workers,
    observer: Observer,
    fits_left: float,
) -> Confirmed:
    kind = job.kind
    every = _refit_every(job, choice, settings, fits_left)
    splits = kind.with_refits(job.splits, every, job.panel)
    future, lacks = kind.future(job.history, job.task, choice.values, splits.align)
    folds = [(fold, job.window([fold]).origins) for fold in splits.holdout]
    assign(job, workers)
    fits = Stage("Confirming", workers, observer, len(job.parts)).fit(
        choice.values, [*folds, (splits.final, future.origins)]
    )
    *held, ahead = (fit.forecasts for fit in fits)

    window, raw = job.window(splits.holdout), Forecasts.combined(held, np.concatenate)
    final = window.calibrated(raw, choice.blocks)
    # The search numbered the series of its sample.
    blocks = [replace(block, series=job.parts[0][block.series]) for block in choice.blocks]
    blocks.append(window.block(raw))
    factors = _factors(blocks, job)
    saved = Saved(
        choice.values, job.task, fits[-1].states, factors, Probe.of(future.origins, ahead.point)
    )
    tasks = [(_baseline, name, splits.holdout) for name in job.baselines]
    done = Stage("Comparing", workers, observer).run("apply", tasks)
    baselines = dict(zip(job.baselines, done, strict=True))

    samples = (
        holdout_sample(window, raw, final, splits),
        next_sample(future, ahead, len(splits.holdout)),
    )
    return Confirmed(
        splits,
        every,
        window,
        {name: window.scored(one) for name, one in ({"winner": final} | baselines).items()},
        kind.holdout_table(window, final, baselines),
        kind.forecast_table(future, future.finished(ahead, saved.factors)),
        lacks,
        _explain(job, choice, fits, samples, workers, observer),
        fits[-1].annotations,
        blocks,
        future,
        ahead,
        saved,
        sum(fit.fit_seconds for fit in fits),
    )


def _refit_every(job: Backtest, choice: Choice, settings: Settings, fits_left: float) -> int:
    """As often as is affordable and as brings enough new data. Work is counted, not timed."""
    if settings.holdout.refit_every is not None:
        return settings.holdout.refit_every
    in_time = fits_left / len(members(choice.values)[1]) - 1  # one fit is for the real forecast
    affordable = max(1, int(min(_REFIT_WORK / job.cost(Candidate(choice.values)), in_time)))
    training = job.training(job.splits.holdout[0])
    growth = _REFIT_GROWTH * int((training.cutoffs - training.first).max()) / job.splits.horizon
    return max(1, ceil(len(job.splits.holdout[0].origins) / affordable), round(growth))


def _factors(blocks: list[Block], job: Backtest) -> Floats:
    """The calibration of the real future's intervals, if the run has any."""
    if not job.task.levels:
        return np.empty((job.task.horizon, 0))
    return Calibration(blocks, job.task.gap, job.task.levels).factors(0)


def _baseline(job: Backtest, name: str, holdout: Sequence[Fold]) -> Final:
    """Its intervals are calibrated just as the winner's are."""
    baseline, window = job.kind.baseline, job.window(holdout)
    earlier = [job.sample.fold_window(fold) for fold in range(len(job.splits.folds))]
    return window.calibrated(baseline(name, window), [e.block(baseline(name, e)) for e in earlier])


def _explain(
    job: Backtest,
    choice: Choice,
    fits: list[Fitted],
    samples: tuple[Sampled, Sampled],
    workers: Workers,
    observer: Observer,
) -> tuple[Explanation, Explanation]:
    """Each forecast is explained by the very fit that made it."""
    weights, configs = members(choice.values)
    teams = [slice(member, member + 1) for member in range(len(configs))]
    if len(job.parts) > 1:  # parts keep the workers busy, and each is then sent only once
        weights, configs, teams = [1.0], [choice.values], [slice(None)]
    pieces = [
        (which, np.flatnonzero(sample.fits == fit), fit, member)
        for which, sample in enumerate(samples)
        for fit, member in product(np.unique(sample.fits), range(len(configs)))
    ]
    tasks = [
        (configs[m], fits[f].states[teams[m]], samples[w].picks[rows]) for w, rows, f, m in pieces
    ]
    done = Stage("Explaining", workers, observer).run("explain", tasks)
    parts = [[(1.0, sample.floor)] for sample in samples]
    for (which, rows, _, member), terms in zip(pieces, done, strict=True):
        terms.table["pick"] = rows[terms.table["pick"]]
        parts[which].insert(-1, (weights[member], terms))
    held, ahead = (
        tables.explanation(job.panel, job.task.gap, sample.picks, part)
        for sample, part in zip(samples, parts, strict=True)
    )
    return held, ahead
