"""Ranks a sweep's jobs. Only scores that mean the same thing are ranked together."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lagwise.api.run import load
from lagwise.cli.sweep_job import SweepJob
from lagwise.core.arrays import Floats
from lagwise.core.metrics import METRICS
from lagwise.core.outcome import Outcome
from lagwise.core.words import count

COLUMNS = [
    *("job", "link", "group", "rank", "tied", "model", "overrides", "metric", "score", "std"),
    *("holdout", "baseline", "baseline_name", "gain", "beats_baseline"),
    *("seconds", "status", "error"),
]


def compare(jobs: list[SweepJob], folder: Path) -> pd.DataFrame:
    """One row for each job: group by group and best first, then the failed ones."""
    groups: dict[Hashable, list[dict[str, Any]]] = {}
    for job in jobs:
        if not job.error:
            outcome = load(folder / job.name).outcome
            groups.setdefault(_terms(outcome), []).append(_finished_row(job, outcome))
    rows = []
    for number, members in enumerate(groups.values(), 1):
        name = members[0]["group"] if len(groups) == 1 else f"{number}. {members[0]['group']}"
        rows += [row | {"group": name} for row in _ranked(members)]
    rows += [_failed_row(job) for job in jobs if job.error]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"rank": "Int64"})


def within_noise(losses: Floats, best: Floats) -> bool:
    """Whether a paired t-test over the folds, at 95%, cannot tell the two apart."""
    gaps = (losses - best)[np.isfinite(losses - best)]
    if len(gaps) < 2:
        return True
    margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.std(ddof=1) / np.sqrt(len(gaps))
    return bool(abs(gaps.mean()) <= margin)


def _terms(outcome: Outcome) -> Hashable:
    """What must be equal for two scores to be comparable. The season sets the scale of MASE."""
    summary = outcome.summary
    levels = outcome.settings.quantiles if METRICS[summary.metric].needs_quantiles else ()
    return summary.fingerprint, outcome.splits, summary.metric, levels, outcome.panel.season


def _ranked(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    best, *others = sorted(rows, key=lambda row: np.nan_to_num(row["loss"], nan=np.inf))
    ranked = [best | {"rank": 1, "tied": False}]
    for rank, row in enumerate(others, 2):
        tied = np.isfinite(row["loss"]) and within_noise(row["folds"], best["folds"])
        ranked.append(row | {"rank": rank, "tied": bool(tied)})
    return ranked


def _finished_row(job: SweepJob, outcome: Outcome) -> dict[str, Any]:
    summary, splits = outcome.summary, outcome.splits
    metric, winner = summary.metric, summary.winner

    def loss(score: float | None) -> float:
        return np.nan if score is None else METRICS[metric].loss(score, outcome.settings.quantiles)

    return {
        "job": job.name,
        "link": f"{job.name}/report.html",
        "group": (
            f"{', '.join(outcome.panel.targets.names[:3])}: horizon {splits.horizon}, "
            f"{METRICS[metric].title} on {count(len(splits.folds), 'fold')}"
        ),
        "model": winner.description,
        "overrides": job.label,
        "metric": metric,
        "score": winner.score,
        "std": winner.std,
        "holdout": summary.holdout.get(metric),
        "baseline": summary.baselines[summary.skill.baseline].get(metric),
        "baseline_name": summary.skill.baseline,
        "gain": summary.skill.value,
        "beats_baseline": summary.beats_baseline,
        "seconds": summary.seconds.get("total"),
        "status": "finished",
        "loss": loss(winner.score),
        "folds": np.array([loss(score) for score in _fold_scores(outcome)]),
    }


def _fold_scores(outcome: Outcome) -> Floats:
    """The winner's score on each fold. Where none was kept, its members' weighted mean."""
    winner = outcome.summary.winner
    if winner.folds:
        return np.array(winner.folds)
    columns = [f"fold_{number + 1}" for number in range(len(outcome.splits.folds))]
    scores = outcome.trials.set_index("trial").reindex(columns=columns).astype(float)
    weights = {winner.id: 1.0} if winner.id in scores.index else winner.weights
    return np.average(scores.reindex(list(weights)), axis=0, weights=list(weights.values()))


def _failed_row(job: SweepJob) -> dict[str, Any]:
    return {
        "job": job.name,
        "tied": False,
        "model": job.settings.model["family"] if job.settings else None,
        "overrides": job.label,
        "status": "failed",
        "error": job.error,
    }
