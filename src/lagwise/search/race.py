"""Racing: score everyone cheaply, promote the best, and rank only those scored in full.

Promotions depend on losses alone. The clock matters only when there is a deadline.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from lagwise.core.trial import Candidate, Trial
from lagwise.search.rule import Round, Rule, fits_ahead
from lagwise.search.scoreboard import Scoreboard

OUT_OF_TIME = "search.time_limit was reached before it was scored on every fold."
_MARGIN = 1.5  # on the time held back, since better candidates tend to be slower
_MOST_HELD_BACK = 0.85  # of the time left, so that even a short race compares several
_STATUS_ORDER = ("finished", "eliminated", "failed", "skipped")


class Race:
    """The `protected` candidate takes a place in every round, but is scored only in the last."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        board: Scoreboard,
        rule: Rule,
        protected: Candidate | None = None,
    ) -> None:
        self._board, self._rule, self._protected = board, rule, protected
        self._reserved = [protected] if protected else []
        self._left = [candidate for candidate in candidates if candidate is not protected]
        self._bench: list[Candidate] = []  # the eliminated, best first
        self._round = 0
        self._trials = {c.id: Trial(c, "skipped", error=OUT_OF_TIME) for c in candidates}

    def screen(self, spare_seconds: float = 0.0) -> list[Candidate]:
        """Run the cheap rounds, sparing some of the time. Return the survivors, best first."""
        for index, round_ in enumerate(self._rule):
            entrants = len(self._left) + len(self._reserved)
            if round_.survivors(entrants) < entrants:
                self._cheap_round(round_, self._pace(index, spare_seconds))
        return self._left

    def run(self) -> list[Trial]:
        """Every candidate's trial, best first."""
        finalists = [*self._reserved, *self.screen()]
        places, folds = len(finalists), range(self._board.n_folds)
        self._round += 1
        while finalists:
            self._board.score(finalists, folds, 1.0)
            places -= len(self._judge(finalists, folds, 1.0, final=True))
            if self._board.seconds_left() <= 0:
                break
            if not places and self._board.cut_short:  # so time that was held back may be left
                needed = _MARGIN * len(folds) * self._board.usual_seconds(1.0)
                places = int(self._board.seconds_left() > needed / self._board.workers.width)
            # Whoever failed gives up its place to the best of the eliminated.
            finalists, self._bench = self._bench[:places], self._bench[places:]
        return self._standings()

    def _cheap_round(self, round_: Round, has_time: Callable[[int], bool]) -> None:
        folds: list[int] = []
        while folds != (folds := self._board.telling_folds(round_.folds)) and folds:
            self._board.score(self._left, folds, round_.fidelity, has_time)
        if not folds:
            return
        self._round += 1
        scored = self._judge(self._left, folds, round_.fidelity, final=False)
        passed_over = [c for c in self._left if self._awaits(self._trials[c.id])]
        places = round_.survivors(len(scored) + len(self._reserved)) - len(self._reserved)
        places = max(places, round_.at_least - len(self._reserved))
        ranked = scored + passed_over
        self._left, self._bench = ranked[:places], ranked[places:] + self._bench

    def _awaits(self, trial: Trial) -> bool:
        return trial.status != "failed" and trial.round < self._round

    def _judge(
        self, candidates: Sequence[Candidate], folds: Sequence[int], fidelity: float, final: bool
    ) -> list[Candidate]:
        """Record this round, and return those with a score on each of its folds, best first."""
        complete = []
        for candidate in candidates:
            scores = self._board.scores(candidate, folds, fidelity)
            error = next((s.error for s in scores.values() if s.error is not None), None)
            trial = Trial(candidate, "eliminated", scores, self._round, fidelity)
            if error is not None:
                trial = replace(trial, status="failed", scores={}, error=error)
            elif len(scores) == len(folds):
                trial = replace(trial, status="finished") if final else trial
                complete.append(trial)
            elif candidate is self._protected and scores:
                trial = replace(trial, status="skipped", error=OUT_OF_TIME)
            else:
                continue  # it stands where the round before left it
            self._trials[candidate.id] = trial
        return [trial.candidate for trial in sorted(complete, key=_loss)]

    def _pace(self, index: int, spare_seconds: float) -> Callable[[int], bool]:
        """Whether round `index` can begin one more candidate and leave time for later rounds."""
        board, round_ = self._board, self._rule[index]
        # Read when the first candidate is begun, which is after the default one's fits.
        available = cache(lambda: board.seconds_left() - spare_seconds)

        def has_time(begun: int) -> bool:
            if board.deadline is None:
                return True
            survivors = round_.survivors(begun + 1 + len(self._reserved))
            fits = fits_ahead(self._rule[index + 1 :], survivors, board.n_folds)
            fits[1.0] -= len(self._reserved) * board.n_folds
            work = sum(count * board.usual_seconds(fidelity) for fidelity, count in fits.items())
            needed = 0.0 if spare_seconds else _MARGIN * work / board.workers.width
            held_back = min(needed, _MOST_HELD_BACK * max(0.0, available()))
            return board.seconds_left() - spare_seconds > held_back

        return has_time

    def _standings(self) -> list[Trial]:
        trials = [
            replace(t, seconds=self._board.seconds(t.candidate)) for t in self._trials.values()
        ]
        trials.sort(key=lambda t: (_STATUS_ORDER.index(t.status), -t.round, _loss(t)))
        if trials[0].status != "finished":
            # Nobody was scored in full, so nothing has been shown to beat the default.
            trials.sort(key=lambda t: (t.status == "failed", t.candidate is not self._protected))
        return trials


def _loss(trial: Trial) -> float:
    return math.inf if trial.loss is None else trial.loss
