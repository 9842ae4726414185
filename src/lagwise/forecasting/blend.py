"""Chooses the winner among the finalists: one of them, or a weighted mean. Backtests only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lagwise.core.metrics import measure
from lagwise.core.trial import Trial
from lagwise.forecasting.calibration import Block
from lagwise.forecasting.forecaster import Forecasts
from lagwise.forecasting.job import Job
from lagwise.forecasting.members import blended
from lagwise.forecasting.scoring import Exam, mix

_MOST_MEMBERS = 4
# A finalist this much worse than the best may be so by chance, and still evens out its errors.
_TOLERANCE = 0.08


@dataclass(frozen=True)
class Choice:
    values: dict[str, Any]
    weights: dict[str, float]  # by trial id
    scores: list[float]  # on each fold that could be scored
    blocks: list[Block]  # its backtest forecasts, to calibrate on


def choose(job: Job, finalists: Sequence[Trial], may_blend: bool) -> Choice:
    """`finalists` come best first, and were scored at full size on the same folds."""
    exams = {f: job.fold_exam(f) for f, s in sorted(finalists[0].scores.items()) if s.arrays}
    best = _choice(exams, finalists[:1], Counter([0]))
    if not may_blend or len(finalists) < 2 or finalists[0].loss is None:
        return best
    limit = finalists[0].loss * (1 + _TOLERANCE)
    near = [t for t in finalists[:_MOST_MEMBERS] if t.loss is not None and t.loss <= limit]
    return _choice(exams, near, Counter(range(len(near))))


def _choice(exams: dict[int, Exam], trials: Sequence[Trial], votes: Counter[int]) -> Choice:
    chosen, counts = [trials[i] for i in sorted(votes)], [votes[i] for i in sorted(votes)]
    weights = [count / sum(counts) for count in counts]
    scores, blocks = [], []
    for fold, exam in exams.items():
        forecasts = mix(weights, [Forecasts(**trial.scores[fold].arrays) for trial in chosen])
        metrics = measure(exam.scored(exam.calibrated(forecasts)))
        scores += [metrics[exam.task.metric]] if exam.task.metric in metrics else []
        blocks.append(exam.block(forecasts))
    by_id = {trial.candidate.id: weight for trial, weight in zip(chosen, weights, strict=True)}
    return Choice(blended(counts, [t.candidate.values for t in chosen]), by_id, scores, blocks)
