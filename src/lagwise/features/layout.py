"""Which lags of which columns a model reads, and where Darts puts them in its lag matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.words import Words

Role = Literal["target", "past", "future", "calendar", "static", "mean", "change"]
Group = Literal["target", "past", "future"]
# One (row, lag) array for each channel of a layout, in the layout's order.
Lagged = list[Floats]


@dataclass(frozen=True)
class Channel:
    """One component of a Darts series.

    The roles `mean` and `change` are ours: each target's mean, and its mean change in a step,
    over the whole history before the origin.
    """

    role: Role
    column: int  # among the columns of its role
    name: str
    lags: tuple[int, ...]  # what Darts hands over, counted from the origin
    asked: tuple[int, ...] = ()  # the settings' lags; the others are there for our own use
    labels: tuple[str, ...] | None = None

    @property
    def group(self) -> Group:
        """Series are laid end to end for Darts, so what is static travels as a future covariate."""
        return self.role if self.role in ("target", "past") else "future"

    @property
    def component(self) -> str:
        return f"{self.role}:{self.name}"


@dataclass(frozen=True)
class Layout:
    channels: tuple[Channel, ...]
    chunk: int
    shift: int
    last_step_only: bool  # Darts' multi_models=False
    seasons: tuple[int, ...]
    step_seconds: float | None

    def __deepcopy__(self, memo: object) -> "Layout":
        """It never changes, and copying thousands of lags one by one takes as long as a fit."""
        return self

    @property
    def words(self) -> Words:
        return Words(self.step_seconds)

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    @property
    def recent(self) -> int:
        """How many steps count as "lately": a season, and at least a few."""
        return max(self.season, 4)

    @property
    def steps(self) -> Ints:
        """The positions that a row's outputs stand for, counted from its origin."""
        return self.shift + np.arange(self.chunk)[-1 if self.last_step_only else 0 :]

    @property
    def width(self) -> int:
        return sum(len(channel.lags) for channel in self.channels)

    def of(self, *roles: Role) -> list[Channel]:
        return [channel for channel in self.channels if channel.role in roles]

    def pick(self, lagged: Lagged, *roles: Role) -> list[tuple[Channel, Floats]]:
        pairs = zip(self.channels, lagged, strict=True)
        return [(channel, values) for channel, values in pairs if channel.role in roles]

    def split(self, matrix: Floats) -> Lagged:
        return [matrix.take(columns, axis=1) for columns in self._columns]

    @staticmethod
    def place(channel: Channel, lag: int) -> tuple[int, int]:
        """Darts orders a lag matrix by group, then by lag; ties keep the channels' order."""
        return ("target", "past", "future").index(channel.group), lag

    @cached_property
    def _columns(self) -> list[Ints]:
        sizes = [len(channel.lags) for channel in self.channels]
        groups = np.repeat([self.place(channel, 0)[0] for channel in self.channels], sizes)
        lags = np.concatenate([channel.lags for channel in self.channels])
        return np.split(np.argsort(np.lexsort((lags, groups))), np.cumsum(sizes)[:-1])

    def calls(self, n: int) -> list[tuple[int, int]]:
        """For each of `n` steps: the origin of the row that Darts predicts it from, counted from
        the true origin, and which of that row's outputs it is."""
        if self.last_step_only:
            return [(step - self.chunk + 1, 0) for step in range(n)]
        starts = [max(0, min(step - step % self.chunk, n - self.chunk)) for step in range(n)]
        return [(start, step - start) for step, start in enumerate(starts)]
