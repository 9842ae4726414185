"""A whole search: draw points, admit candidates, race them."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from lagwise.core.errors import LagwiseError
from lagwise.core.settings.search import SearchSettings
from lagwise.core.space import Space
from lagwise.core.trial import Candidate, Trial
from lagwise.search.entries import Entries, Objective
from lagwise.search.race import Race
from lagwise.search.rule import RULE, Rule, fits_ahead
from lagwise.search.samplers import Point, find_sampler, narrow
from lagwise.search.scoreboard import Evaluation, Journal, Runner, Scoreboard

if TYPE_CHECKING:
    from lagwise.core.observer import Observer

FINALISTS = 8  # the most trials that keep their arrays
_STAGE = "Searching"
_SCOUTING_SHARE = 0.3  # of a time limit, for the broad half of `refine`
_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class SearchResult:
    trials: list[Trial]  # best first
    cut_short: bool = False  # by the time limit
    seconds: float = 0.0  # on the clock
    fit_seconds: float = 0.0  # in estimators' own fitting, summed over workers
    default: Trial | None = None  # the default candidate, with its arrays, if it finished

    @property
    def best(self) -> Trial:
        """Not `finished` if the time limit let nobody finish; it may then have no scores."""
        return self.trials[0]

    @property
    def finalists(self) -> list[Trial]:
        """The best finished trials, best first. Only their scores carry arrays."""
        return [trial for trial in self.trials[:FINALISTS] if trial.status == "finished"]


def run_search(
    space: Space,
    settings: SearchSettings,
    seed: int,
    n_folds: int,
    job: Objective,
    workers: Runner,
    journal: Journal,
    observer: "Observer",
    deadline: float | None = None,
    rule: Rule = RULE,
) -> SearchResult:
    """`deadline` is a `time.monotonic()` value. Raises if no candidate can be scored."""
    began, rng = time.monotonic(), np.random.default_rng(seed)
    sampler = find_sampler(settings.sampler)
    entries = Entries(space, job, None if sampler.exhaustive else settings.cost_limit)
    later = settings.trials // 2 if sampler.refines else 0

    def draw(part: Space, count: int) -> list[Point]:
        return sampler.draw(part, settings.model_copy(update={"trials": count}), rng)

    # With no time to try another candidate, the sampler's slow import is spared too.
    is_late = deadline is not None and began >= deadline and not sampler.exhaustive
    candidates = entries.admit([{}] * is_late)
    candidates = candidates or _admit(entries, draw(space, settings.trials - later), deadline)
    if not candidates:
        raise _hopeless("is ruled out", entries.skipped.values())
    default = None if sampler.exhaustive else candidates[0]
    rounds = rule if settings.race else ()
    progress = _Progress(observer, fits_ahead(rounds, len(candidates) + later, n_folds))
    board = Scoreboard(n_folds, workers, journal, entries.costs, default, deadline, progress.add)

    # The cheap rounds guide it even with racing off, so that the same candidates are drawn.
    if later and (leaders := _scout(candidates, board, rule)):
        near = narrow(space, [entries.points[leader.id] for leader in leaders])
        # The first point of the narrowed space is its centre, which has been entered already.
        candidates[1:1] = _admit(entries, draw(near, later + 1)[1:], deadline)

    trials = Race(candidates, board, rounds, default).run()
    if trials[0].status == "failed":
        raise _hopeless("failed", trials)
    progress.finish()
    for rank, trial in enumerate(trials):
        is_kept = rank < FINALISTS or trial.candidate is default
        if (is_kept and trial.status == "finished") or (
            rank == 0 and trial.scores and trial.fidelity == 1
        ):
            trials[rank] = replace(trial, scores=board.with_arrays(trial.candidate))
    trials += entries.skipped.values()
    usual = next((t for t in trials if t.candidate is default and t.status == "finished"), None)
    seconds = time.monotonic() - began
    return SearchResult(trials, board.cut_short, seconds, board.fit_seconds(), usual)


def _admit(entries: Entries, points: list[Point], deadline: float | None) -> list[Candidate]:
    """Checking a great many points may use a quarter of the time left, and at least a second."""
    if deadline is None:
        return entries.admit(points)
    until = time.monotonic() + max(1.0, (deadline - time.monotonic()) / 4)
    return entries.admit(
        takewhile(lambda _: not entries.points or time.monotonic() < until, points)
    )


def _scout(candidates: Sequence[Candidate], board: Scoreboard, rule: Rule) -> list[Candidate]:
    spare = 0.0 if board.deadline is None else (1 - _SCOUTING_SHARE) * board.seconds_left()
    return Race(candidates, board, rule).screen(max(0.0, spare))


def _hopeless(what: str, trials: Iterable[Trial]) -> LagwiseError:
    causes = Counter(trial.error for trial in trials)
    lines = [f"  {count} × {cause}" for cause, count in causes.most_common(_CAUSES_SHOWN)]
    if len(causes) > _CAUSES_SHOWN:
        lines.append(f"  and {len(causes) - _CAUSES_SHOWN} other causes")
    return LagwiseError("\n".join([f"Every candidate {what}. Check the model settings:", *lines]))


class _Progress:
    """Counts work in full-size fits."""

    def __init__(self, observer: "Observer", fits: dict[float, int]) -> None:
        self._observer = observer
        self._done, self._total = 0.0, sum(fidelity * count for fidelity, count in fits.items())
        observer.progress(_STAGE, 0, self._total)

    def add(self, task: Evaluation) -> None:
        self._done = min(self._done + task.fidelity, self._total)
        self._observer.progress(_STAGE, self._done, self._total)

    def finish(self) -> None:
        self._observer.progress(_STAGE, self._total, self._total)
