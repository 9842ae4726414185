"""Which lags of which columns a model reads."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.words import Words

Role = Literal["target", "past", "future", "calendar", "static", "mean", "change"]
# One (row, lag) array for each channel of a layout, in the layout's order.
Lagged = list[Floats]


@dataclass(frozen=True)
class Channel:
    """One column, and the lags of it that a row holds.

    The roles `mean` and `change` are ours: each target's mean, and its mean change in a step,
    over the whole history before the origin.
    """

    role: Role
    column: int  # among the columns of its role
    name: str
    lags: tuple[int, ...]  # counted from the origin
    asked: tuple[int, ...] = ()  # the settings' lags; the others are there for our own use
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Layout:
    channels: tuple[Channel, ...]
    chunk: int
    shift: int
    last_step_only: bool  # Darts' multi_models=False
    seasons: tuple[int, ...]
    step_seconds: float | None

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
    def window(self) -> int:
        """How far back the targets' lags reach."""
        return max(-channel.lags[0] for channel in self.of("target"))

    @property
    def width(self) -> int:
        return sum(len(channel.lags) for channel in self.channels)

    def of(self, *roles: Role) -> list[Channel]:
        return [channel for channel in self.channels if channel.role in roles]

    def pick(self, lagged: Lagged, *roles: Role) -> list[tuple[Channel, Floats]]:
        pairs = zip(self.channels, lagged, strict=True)
        return [(channel, values) for channel, values in pairs if channel.role in roles]

    def calls(self, n: int) -> list[tuple[int, int]]:
        """For each of `n` steps: the origin of the row that it is predicted from, counted from
        the true origin, and which of that row's outputs it is."""
        if self.last_step_only:
            return [(step - self.chunk + 1, 0) for step in range(n)]
        starts = [max(0, min(step - step % self.chunk, n - self.chunk)) for step in range(n)]
        return [(start, step - start) for step, start in enumerate(starts)]
