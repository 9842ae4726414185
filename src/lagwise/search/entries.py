"""Turns sampled points into the candidates that will run, and those that will not."""

from collections.abc import Iterable
from typing import Any, Protocol

from lagwise.core.space import Space
from lagwise.core.trial import Candidate, Trial
from lagwise.search.samplers import Point

_ALWAYS_AFFORDABLE = 1.0  # in the units of `Job.cost`


class Objective(Protocol):
    """Workers also call `evaluate(candidate, fold, fidelity) -> Score` on it."""

    def repair(self, values: dict[str, Any]) -> dict[str, Any] | str:
        """Canonical settings for a sample, or the reason that it is ruled out."""

    def cost(self, candidate: Candidate) -> float:
        """The counted work of one full-size fold, roughly in seconds."""


class Entries:
    """Every candidate so far, by id. The first one admitted sets the scale for `cost_limit`."""

    def __init__(self, space: Space, job: Objective, cost_limit: float | None) -> None:
        self._space, self._job, self._cost_limit = space, job, cost_limit
        self.points: dict[str, Point] = {}
        self.costs: dict[str, float] = {}
        self.skipped: dict[str, Trial] = {}

    def admit(self, points: Iterable[Point]) -> list[Candidate]:
        """The candidates among these points that are new, valid and affordable."""
        return [candidate for point in points if (candidate := self._admit(point))]

    def _admit(self, point: Point) -> Candidate | None:
        repaired = self._job.repair(self._space.fill(point))
        if isinstance(repaired, str):
            self._skip(Candidate(self._space.fill(point)), repaired)
            return None
        candidate = Candidate(repaired)
        if candidate.id in self.points:
            return None
        cost = self._job.cost(candidate)
        usual = next(iter(self.costs.values()), cost)
        if self._cost_limit and cost > max(self._cost_limit * usual, _ALWAYS_AFFORDABLE):
            self._skip(
                candidate,
                f"It needs over {self._cost_limit:g} times the default candidate's work. "
                "To run it, pin its settings or raise search.cost_limit.",
            )
            return None
        self.points[candidate.id], self.costs[candidate.id] = point, cost
        return candidate

    def _skip(self, candidate: Candidate, reason: str) -> None:
        self.skipped[candidate.id] = Trial(candidate, "skipped", error=reason)
