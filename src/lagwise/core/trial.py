"""A candidate, its score on one fold, and its standing when the search ends."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from numpy.typing import NDArray

Status = Literal["finished", "eliminated", "failed", "skipped"]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One point of the space: plain `model` settings, with no range left in them."""

    values: Mapping[str, Any]

    @cached_property
    def id(self) -> str:
        """From the content, so that it survives a change of sampler, order or workers."""
        text = json.dumps(self.values, sort_keys=True)
        return "t" + hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass(frozen=True, eq=False)
class Score:
    """One candidate on one fold: a loss or a failure, never infinity.

    `loss` is lower-is-better whatever the metric. It is None, with no error, on a fold that
    cannot be scored, which is then so for every candidate.
    """

    loss: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)  # as users read them
    error: str | None = None
    seconds: float = 0.0
    fit_seconds: float = 0.0  # the part spent in estimators' own fitting
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # its forecasts


@dataclass(frozen=True, eq=False)
class Trial:
    """What became of a candidate. `scores` are by fold, from the last round that it ran in."""

    candidate: Candidate
    status: Status
    scores: Mapping[int, Score] = field(default_factory=dict)
    round: int = 0  # the last round that it ran in, from 1
    fidelity: float = 1.0  # that round's share of a full-size fit
    seconds: float = 0.0  # over all rounds
    error: str | None = None  # why it failed or was skipped

    @property
    def loss(self) -> float | None:
        losses = [s.loss for _, s in sorted(self.scores.items()) if s.loss is not None]
        return sum(losses) / len(losses) if losses else None
