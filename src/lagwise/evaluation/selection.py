"""Chooses the winner from the backtests: a mean of finalists that err differently, with a share
for other families as far as they earn one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean
from typing import Any

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts
from lagwise.core.metrics import METRICS
from lagwise.core.trial import Trial
from lagwise.evaluation.backtest import Backtest
from lagwise.models.blend import blended, mix
from lagwise.uncertainty.calibration import Block, independent_origins

MOST_MEMBERS = 3  # of the searched family
# The best single backtest is partly luck, and a blend is steadier. So a member is welcome even if
# it leaves the blend's loss this much above the best one's.
_TOLERANCE = 0.05
_PARTS = 10  # weights are whole tenths
# What a move of all weight away from the prior must gain, as a log ratio of losses, on a backtest
# with one independent forecast.
_CAUTION = 1.3
_LEAST_GAIN = 0.005  # of one move, however long the backtest: a member costs time and clarity
_HOPELESS = 1.25  # times the best finalist's loss, from which the default candidate may be dropped
_FIRM = 8  # independent forecasts, with fewer of which the default candidate is the prior


@dataclass(frozen=True)
class Choice:
    values: dict[str, Any]
    weights: dict[str, float]  # by trial id, or a contender's family
    scores: list[float]  # on each fold that could be scored
    blocks: list[Block]  # its backtest forecasts, to calibrate on
    contenders: dict[str, float]  # each other family's own mean score


def choose(
    job: Backtest,
    finalists: Sequence[Trial],
    most: int,
    default: Trial | None,
    contenders: Mapping[str, Trial] | None = None,
    priors: Mapping[str, float] | None = None,
) -> Choice:
    """`finalists` come best first. They and the `contenders` were scored in full on the same folds.

    `priors` are the contenders' weights before any backtest. With `most` at 1 nothing is blended.
    """
    blends, contenders = _Blends(job, finalists[0]), dict(contenders or {})
    team = blends.team(finalists, most, default)
    if finalists[0].loss is None:
        contenders = {}
    options = [blends.mean(team), *(blends.mean([one]) for one in contenders.values())]
    prior = np.array([0.0, *((priors or {}).get(name, 0.0) for name in contenders)])
    prior[0] = 1 - prior.sum()
    # On few folds the team's backtest is mostly the luck that it was picked for, and the default
    # candidate's says more of what the family is worth.
    witness = [default] if default and not blends.is_firm else team
    shares = blends.shares([blends.mean(witness), *options[1:]], prior, _PARTS if most > 1 else 1)

    named = [(trial.candidate.id, trial, shares[0] / len(team)) for trial in team]
    named += zip(contenders, contenders.values(), shares[1:], strict=True)
    names, trials, weights = zip(*((n, t, float(w)) for n, t, w in named if w), strict=True)
    chosen = blends.mixed(shares, options)
    return Choice(
        blended(
            [round(weight, 6) for weight in weights], [trial.candidate.values for trial in trials]
        ),
        dict(zip(names, weights, strict=True)),
        blends.scores(chosen),
        [window.block(made) for window, made in zip(blends.windows.values(), chosen, strict=True)],
        {
            name: fmean(blends.scores(made))
            for name, made in zip(contenders, options[1:], strict=True)
        },
    )


class _Blends:
    """Scores forecasts, one set for each of the folds that `example` was scored on."""

    def __init__(self, job: Backtest, example: Trial) -> None:
        scored = [fold for fold, score in sorted(example.scores.items()) if score.arrays]
        self.windows = {fold: job.fold_window(fold) for fold in scored}
        self._task, self._metric = job.task, METRICS[job.task.metric]
        offsets = [window.offsets for window in self.windows.values()] or [np.zeros(1, dtype=int)]
        at = np.concatenate(offsets)
        # Series at one origin err together, so they count for less than their number.
        lines = len(at) * len(job.panel.targets) / len(np.unique(at))
        self._evidence = independent_origins(at, job.task.horizon) * lines**0.25
        self.is_firm = self._evidence >= _FIRM

    def team(self, finalists: Sequence[Trial], size: int, default: Trial | None) -> list[Trial]:
        """From the best, add whichever lowers the loss of the mean most, one at a time. The team
        never has a worse backtest than the default candidate."""
        is_shrunk = size > 1 and not self.is_firm
        first = default if default and is_shrunk else finalists[0]
        team = [first]
        others = [
            one
            for one in finalists
            if one.candidate.id != first.candidate.id and one.loss is not None
        ]
        while others and len(team) < size:
            team.append(min(others, key=lambda trial: self.loss(self.mean([*team, trial]))))
            others.remove(team[-1])
        if len(team) > 1:
            losses = [self.loss(self.mean(team[:n])) for n in range(1, len(team) + 1)]
            ceiling = min(
                losses[0] * (1 + _TOLERANCE), default.loss if default and default.loss else np.inf
            )
            moved = 1 - 1 / np.arange(1, len(team) + 1)
            is_doubted = is_shrunk and first is default
            doubted = np.array(losses) * np.exp(self._caution(moved) * is_doubted)
            team = team[: max([1, *np.flatnonzero(doubted <= ceiling) + 1])]
            hopeless = np.maximum(_HOPELESS, np.exp(self._caution(1.0))) * (
                finalists[0].loss or np.inf
            )
            if default and self.loss(self.mean(team)) > hopeless:
                return self.team(finalists, size, None)
        return team

    def shares(self, options: Sequence[list[Forecasts]], prior: Floats, parts: int) -> Floats:
        """From the prior, move a part of the weight at a time while the backtest pays for it."""
        if len(options) == 1:
            return np.ones(1)
        if not self._metric.needs_quantiles:
            options = [[Forecasts.of_points(made.point) for made in option] for option in options]

        def cost(shares: Floats) -> float:
            caution = self._caution(np.abs(shares - prior).sum() / 2)
            return float(np.log(self.loss(self.mixed(shares, options)) + 1e-300) + caution)

        units = np.eye(len(options), dtype=int)
        counts = np.diff(np.round(np.append(0, prior.cumsum()) * parts)).astype(int)
        best = cost(counts / parts)
        while True:
            pairs = permutations(range(len(options)), 2)
            moves = [
                counts + n * (units[to] - units[of])
                for of, to in pairs
                if counts[of]
                for n in {1, counts[of]}
            ]
            costs = [cost(move / parts) for move in moves]
            if min(costs) > best - _LEAST_GAIN:
                return counts / parts
            best, counts = min(costs), moves[int(np.argmin(costs))]

    def _caution(self, moved: Floats | float) -> Floats:
        """What moving so much weight from the prior must gain."""
        return np.asarray(_CAUTION / self._evidence * moved)

    def mean(self, team: Sequence[Trial]) -> list[Forecasts]:
        each = [[Forecasts(**trial.scores[fold].arrays) for fold in self.windows] for trial in team]
        return self.mixed(np.full(len(team), 1 / len(team)), each)

    @staticmethod
    def mixed(shares: Floats, options: Sequence[list[Forecasts]]) -> list[Forecasts]:
        used = [option for option, share in zip(options, shares, strict=True) if share]
        return [mix(shares[shares > 0].tolist(), parts) for parts in zip(*used, strict=True)]

    def loss(self, forecasts: list[Forecasts]) -> float:
        return fmean(
            self._metric.loss(score, self._task.levels) for score in self.scores(forecasts)
        )

    def scores(self, forecasts: list[Forecasts]) -> list[float]:
        found = [
            window.score(made)
            for window, made in zip(self.windows.values(), forecasts, strict=True)
        ]
        return [score for score in found if np.isfinite(score)]
