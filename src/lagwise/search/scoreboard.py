"""Every score of a search: recalled from the journal, or computed and saved as it arrives."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Protocol

from lagwise.core.trial import Candidate, Score
from lagwise.search.rule import spread
from lagwise.search.worker import Failure


class Journal(Protocol):
    def get(self, key: str) -> Score | None: ...
    def put(self, key: str, score: Score) -> None: ...


class Runner(Protocol):
    """What a search needs of `Workers`."""

    @property
    def width(self) -> int: ...
    def run(
        self, method: str, arguments: Iterable[tuple[Any, ...]], deadline: float | None = None
    ) -> Iterator[tuple[int, Any]]: ...


class Evaluation(NamedTuple):
    candidate: Candidate
    fold: int
    fidelity: float

    @property
    def key(self) -> str:
        return f"{self.candidate.id}/{self.fold}/{self.fidelity:g}"


@dataclass
class Scoreboard:
    """Holds scores without their arrays, which stay in the journal until they are asked for."""

    n_folds: int
    workers: Runner
    journal: Journal
    costs: Mapping[str, float]  # by candidate id
    default: Candidate | None = None  # is scored in full ahead of anything else
    deadline: float | None = None
    on_score: Callable[[Evaluation], None] = lambda _: None
    cut_short: bool = False  # has the time limit left anything unscored?
    _scores: dict[str, dict[str, Score]] = field(default_factory=lambda: defaultdict(dict))
    _timings: dict[float, list[float]] = field(default_factory=lambda: defaultdict(list))
    _blank_folds: set[int] = field(default_factory=set)

    def score(
        self,
        candidates: Sequence[Candidate],
        folds: Sequence[int],
        fidelity: float,
        has_time: Callable[[int], bool] = lambda _: True,
    ) -> None:
        """Fill in missing scores. `has_time(n)` says whether to begin on one more after n."""
        first = self._missing(self.default, spread(self.n_folds), 1.0) if self.default else []
        others = [c for c in candidates if c is not self.default or fidelity < 1]
        if self.deadline is None:  # longest first, so that no worker is left alone at the end
            others.sort(key=lambda candidate: -self.costs[candidate.id])
        groups = [self._missing(candidate, folds, fidelity) for candidate in others]
        begun: list[Evaluation] = []

        def tasks() -> Iterator[Evaluation]:
            admitted = (g for n, g in enumerate(groups) if g and has_time(n))
            for task in chain(first, chain.from_iterable(admitted)):
                begun.append(task)
                yield task

        waiting = len(first) + sum(map(len, groups))
        for index, result in self.workers.run("evaluate", tasks(), self.deadline):
            self._save(begun[index], _as_score(result))
            waiting -= 1
        self.cut_short |= waiting > 0

    def scores(
        self, candidate: Candidate, folds: Iterable[int], fidelity: float
    ) -> dict[int, Score]:
        """Those of the folds that have been scored."""
        known = self._scores[candidate.id]
        keys = {fold: Evaluation(candidate, fold, fidelity).key for fold in sorted(folds)}
        return {fold: known[key] for fold, key in keys.items() if key in known}

    def with_arrays(self, candidate: Candidate) -> dict[int, Score]:
        scores = self.scores(candidate, range(self.n_folds), 1.0)
        return {
            fold: self.journal.get(Evaluation(candidate, fold, 1.0).key) or score
            for fold, score in scores.items()
        }

    def telling_folds(self, count: int) -> list[int]:
        """Folds spread over time, passing over any found to have nothing to score."""
        return [fold for fold in spread(self.n_folds) if fold not in self._blank_folds][:count]

    def seconds(self, candidate: Candidate) -> float:
        return sum(score.seconds for score in self._scores[candidate.id].values())

    def fit_seconds(self) -> float:
        return sum(s.fit_seconds for scores in self._scores.values() for s in scores.values())

    def usual_seconds(self, fidelity: float) -> float:
        """The mean time of one fit so far, scaled from the nearest fidelity that has been timed."""
        if not self._timings:
            return 0.0
        nearest = min(self._timings, key=lambda timed: abs(timed - fidelity))
        return sum(self._timings[nearest]) / len(self._timings[nearest]) * fidelity / nearest

    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.monotonic()

    def _missing(
        self, candidate: Candidate, folds: Sequence[int], fidelity: float
    ) -> list[Evaluation]:
        tasks = [Evaluation(candidate, fold, fidelity) for fold in folds]
        known = self._scores[candidate.id]
        for task in tasks:
            if task.key not in known and (saved := self.journal.get(task.key)):
                self._note(task, saved)
        return [task for task in tasks if task.key not in known]

    def _save(self, task: Evaluation, score: Score) -> None:
        # A failure is not kept: its cause, such as a missing package, may be gone next time.
        if score.error is None:
            self.journal.put(task.key, score)
        self._note(task, score)

    def _note(self, task: Evaluation, score: Score) -> None:
        self._scores[task.candidate.id][task.key] = replace(score, arrays={})
        if score.error is None and score.loss is None:
            self._blank_folds.add(task.fold)
        elif score.error is None:
            self._timings[task.fidelity].append(score.seconds)
        self.on_score(task)


def _as_score(result: Score | Failure) -> Score:
    if isinstance(result, Failure):
        return Score(error=result.error)
    if result.loss is not None and not math.isfinite(result.loss):
        return Score(error="Its loss is not a finite number.", seconds=result.seconds)
    return result
