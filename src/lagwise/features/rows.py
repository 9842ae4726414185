"""The rows that features are computed for, and what each of them may read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.features.layout import Channel, Lagged, Layout, Role
from lagwise.features.scaling import Scaling, ScalingSpec, transformed
from lagwise.features.windows import Window


@dataclass(frozen=True)
class FeatureRows:
    """One row for each pair of a line and an output of its chunk.

    A line is one target at one origin, numbered `origin * targets + target`. Nothing here holds a
    target or a past covariate from its origin on.
    """

    layout: Layout
    scaler: ScalingSpec
    lagged: Lagged
    lines: Ints
    outputs: Ints

    def pick(self, *roles: Role) -> list[tuple[Channel, Floats]]:
        return self.layout.pick(self.lagged, *roles)

    @cached_property
    def targets(self) -> int:
        return len(self.layout.of("target"))

    @cached_property
    def origins(self) -> Ints:
        """Each row's index into `lagged`."""
        return self.lines // self.targets

    @cached_property
    def steps(self) -> Ints:
        """Each row's predicted position, counted from its origin."""
        return self.layout.steps[self.outputs]

    @cached_property
    def plain(self) -> Floats:
        """By line: the target's window in its own units."""
        length, pooled = self.layout.window, self.scaler.pooled
        windows = [
            dense(c, values, length, c.asked if pooled else c.lags)
            for c, values in self.pick("target")
        ]
        return windows[0] if len(windows) == 1 else np.stack(windows, axis=1).reshape(-1, length)

    @cached_property
    def history(self) -> Scaling:
        """By line: the whole history's mean and mean change."""
        mean, change = (
            np.hstack([values for _, values in self.pick(role)]).ravel()
            for role in ("mean", "change")
        )
        return self.scaler.history(self.plain, mean, change)

    @cached_property
    def line_scaling(self) -> Scaling:
        return self.scaler.of(self.layout, self._transformed, self.history)

    @cached_property
    def scaling(self) -> Scaling:
        return self.line_scaling[self.lines]

    @cached_property
    def window(self) -> Window:
        """By line: the target's window in model units."""
        level, scale = self.line_scaling.level[:, None], self.line_scaling.scale[:, None]
        return Window(((self._transformed - level) / scale).astype(np.float32))

    @cached_property
    def _transformed(self) -> Floats:
        return transformed(self.scaler.transform, self.plain)


def dense(channel: Channel, values: Floats, length: int, kept: tuple[int, ...]) -> Floats:
    """A window up to the origin, with NaN at each lag that is not `kept`."""
    if len(kept) == length:
        return values
    window = np.full((len(values), length), np.nan)
    window[:, list(kept)] = values[:, np.isin(channel.lags, kept)]
    return window
