"""Chooses the winner: one finalist, or the mean of a few that err differently. Backtests only."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from lagwise.core.forecasts import Forecasts
from lagwise.core.metrics import METRICS, measure
from lagwise.core.trial import Trial
from lagwise.evaluation.backtest import Backtest
from lagwise.models.blend import blended, mix
from lagwise.uncertainty.calibration import Block

MOST_MEMBERS = 3
# The best single backtest is partly luck, and a blend is steadier. So a member is welcome even if
# it leaves the blend's loss this much above the best one's.
_TOLERANCE = 0.05


@dataclass(frozen=True)
class Choice:
    values: dict[str, Any]
    weights: dict[str, float]  # by trial id
    scores: list[float]  # on each fold that could be scored
    blocks: list[Block]  # its backtest forecasts, to calibrate on


def choose(
    job: Backtest, finalists: Sequence[Trial], most: int, default_loss: float | None
) -> Choice:
    """`finalists` come best first, and were scored at full size on the same folds.

    The winner has at most `most` members, and never a worse backtest than the default candidate.
    """
    blends = _Blends(job, finalists[0])
    team = blends.grow(finalists, most)
    if len(team) > 1:
        welcome = blends.loss(team[:1]) * (1 + _TOLERANCE)
        ceiling = welcome if default_loss is None else min(welcome, default_loss)
        while len(team) > 1 and blends.loss(team) > ceiling:
            team.pop()
    return Choice(
        blended([1] * len(team), [trial.candidate.values for trial in team]),
        {trial.candidate.id: 1 / len(team) for trial in team},
        blends.scores(team),
        [window.block(_mean(team, fold)) for fold, window in blends.windows.items()],
    )


class _Blends:
    """Scores means of trials on the folds that `example` was scored on."""

    def __init__(self, job: Backtest, example: Trial) -> None:
        scored = [fold for fold, score in sorted(example.scores.items()) if score.arrays]
        self.windows = {fold: job.fold_window(fold) for fold in scored}
        self._task, self._metric = job.task, METRICS[job.task.metric]

    def grow(self, trials: Sequence[Trial], size: int) -> list[Trial]:
        """From the first trial, add whichever lowers the loss of the mean most, one at a time."""
        team, others = [trials[0]], list(trials[1:]) if trials[0].loss is not None else []
        while others and len(team) < size:
            team.append(min(others, key=lambda trial: self.loss([*team, trial])))
            others.remove(team[-1])
        return team

    def loss(self, team: Sequence[Trial]) -> float:
        scores = self.scores(team)
        return fmean(self._metric.loss(score, self._task.levels) for score in scores)

    def scores(self, team: Sequence[Trial]) -> list[float]:
        found = []
        for fold, window in self.windows.items():
            forecasts = _mean(team, fold)
            if not self._metric.needs_quantiles:  # calibrating would only take time
                forecasts = Forecasts.of_points(forecasts.point)
            found.append(
                measure(window.scored(window.calibrated(forecasts)), self._task.metric).get(
                    self._task.metric
                )
            )
        return [score for score in found if score is not None]


def _mean(team: Sequence[Trial], fold: int) -> Forecasts:
    parts = [Forecasts(**trial.scores[fold].arrays) for trial in team]
    return mix([1 / len(team)] * len(team), parts)
