"""Other families, scored on the search's folds, that may have a share in the winner."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from lagwise.core.metrics import METRICS
from lagwise.core.settings.search import SearchSettings
from lagwise.core.trial import Candidate, Score, Trial
from lagwise.evaluation.backtest import Backtest
from lagwise.models.families import FAMILIES, is_installed
from lagwise.search import Workers

SHARED = ("holidays", "events", "repair")  # settings that hold for every family
_AFFORDABLE = 5.0  # counted seconds of one fit, whatever the default candidate's


def score_contenders(
    job: Backtest,
    default: Candidate,
    search: SearchSettings,
    workers: Workers,
    deadline: float | None,
) -> dict[str, Trial]:
    """By family. One that fails, or is not done by the deadline, is left out."""
    candidates = dict(_candidates(job, default, search))
    folds = range(len(job.splits.folds))
    tasks = list(product(candidates, folds))
    scores: dict[str, dict[int, Score]] = {name: {} for name in candidates}
    arguments = ((candidates[name], fold, 1.0) for name, fold in tasks)
    for index, result in workers.run("evaluate", arguments, deadline):
        if isinstance(result, Score):
            scores[tasks[index][0]][tasks[index][1]] = result
    return {
        name: Trial(candidates[name], "finished", own)
        for name, own in scores.items()
        if len(own) == len(folds)
    }


def prior_weights(job: Backtest) -> dict[str, float]:
    """Trees need many rows. With few, they only correct a statistical forecast, as far as the
    backtest bears that out. Trees make more of covariates, so smoothing then starts with less."""
    if not FAMILIES[job.model["family"]].is_anchored:
        return {}
    lengths = job.splits.steps_before_holdout(job.panel)
    values = lengths.sum() * len(job.panel.targets)
    scarce = np.interp(np.log(values), np.log([200, 3000]), [1.0, 0.0])
    short = np.interp(np.log(lengths.max()), np.log([200, 1000]), [0.5, 0.0])
    # A pretrained model reads each series alone, while trees learn from many short ones together.
    alone = float(1 - short * (1 - scarce))
    # Smoothing's indices need a few cycles, which trees can borrow from other series.
    short *= np.interp(lengths.max() / job.panel.season, [1, 4], [0, 1])
    smoothing = float(max(scarce, short) * (0.3 if len(job.panel.future) else 1))
    others = {one["family"]: FAMILIES[one["family"]].prior for one in job.model.get("also", ())}
    others = {name: alone * weight for name, weight in others.items() if is_installed(name)}
    return others | {"smoothing": smoothing * (1 - sum(others.values()))}


def _candidates(
    job: Backtest, default: Candidate, search: SearchSettings
) -> Iterator[tuple[str, Candidate]]:
    if job.model.get("members"):
        return
    simple = job.kind.contenders(job.panel, job.splits) if search.baselines else []
    if METRICS[job.task.metric].wants_mean:  # zero is no estimate of a mean, and sums would be low
        simple = [name for name in simple if name != "zero"]
    shared = {key: default.values[key] for key in SHARED if key in default.values}
    most = max(_AFFORDABLE, (search.cost_limit or np.inf) * job.cost(default))
    for own in [*({"family": name} for name in simple), *job.model.get("also", ())]:
        name = own["family"]
        if name == job.model["family"] or not is_installed(name):
            continue
        values = job.repair(_inherited(name, default.values) | shared | own)
        if isinstance(values, dict) and (
            FAMILIES[name].prior or job.cost(Candidate(values)) <= most
        ):
            yield name, Candidate(values)


def _inherited(name: str, default: Mapping[str, Any]) -> dict[str, Any]:
    """Another lag family reads the same lags as the default candidate."""
    return (
        {**default, "params": {}}
        if FAMILIES[name].space == FAMILIES[default["family"]].space
        else {}
    )
