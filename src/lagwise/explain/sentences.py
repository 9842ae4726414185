"""Responses in plain words. They speak of the first target."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, log10

import numpy as np
import pandas as pd

from lagwise.core.panel import Panel
from lagwise.core.words import Words
from lagwise.explain.responses import Grid, Interaction

_TURN = 0.15  # of a response's range: a smaller return does not make it a valley or a peak
_NAMED = 8


@dataclass(frozen=True)
class Sentences:
    panel: Panel
    negligible: float  # a response with a smaller range is none

    def of_response(self, grid: Grid, table: pd.DataFrame) -> list[str]:
        """`table` holds the column's rows. A second sentence tells of delays."""
        table = table[table["target"] == self.panel.targets.names[0]]
        effects = table.loc[table["delay"] == 0, "effect"].to_numpy()
        if np.ptp(effects) <= self.negligible:
            return [f"The forecast of {self._target} hardly answers to {self._name(grid)}."]
        if len(effects) == 2 or grid.covariate.column(self.panel).labels:
            said = self._of_choices(grid, effects)
        else:
            said = self._of_turn(grid, effects) or self._of_slope(grid, effects)
        return [said, *self._of_delays(grid, table[table["delay"] > 0])]

    def of_interaction(self, found: Interaction) -> list[str]:
        if abs(found.effects[0] - found.effects[1]) <= self.negligible:
            return []
        (start, stop), (low, high) = (
            [self._shown(grid, end) for end in grid.ends] for grid in (found.first, found.second)
        )
        first, second = self._name(found.first), self._name(found.second)
        one, other = (f"{'+' * (x > 0)}{self._amount(x)}" for x in map(float, found.effects))
        return [
            f"The strongest interaction is of {first} with {second}: {first} going from {start} to "
            f"{stop} changes {self._target} by {one} with {second} at {low}, and by {other} with "
            f"it at {high}."
        ]

    def _of_choices(self, grid: Grid, effects: np.ndarray) -> str:
        best = int(np.abs(effects).argmax())
        return (
            f"With {self._name(grid)} at {self._shown(grid, best)} and not "
            f"{self._shown(grid, grid.typical)}, {self._target} is {self._moved(effects[best])}."
        )

    def _of_turn(self, grid: Grid, effects: np.ndarray) -> str | None:
        for word, turn in (("lowest", int(effects.argmin())), ("highest", int(effects.argmax()))):
            left, right = effects[[0, -1]] - effects[turn]
            if min(abs(left), abs(right)) > _TURN * np.ptp(effects):
                first, last = (self._moved(change, each=False) for change in (left, right))
                return (
                    f"With {self._name(grid)} near {self._shown(grid, turn)}, {self._target} is at "
                    f"its {word}. It is {first} at {self._shown(grid, 0)}, and {last} at "
                    f"{self._shown(grid, -1)}."
                )
        return None

    def _of_slope(self, grid: Grid, effects: np.ndarray) -> str:
        low, high = grid.ends
        if abs(effects[high] - effects[low]) < np.ptp(effects) / 3:  # it lies in the tails
            low, high = sorted((int(effects.argmin()), int(effects.argmax())))
        change, span = effects[high] - effects[low], grid.values[high] - grid.values[low]
        step = 10.0 ** floor(log10(span / 2))
        return (
            f"With {self._name(grid)} at {self._shown(grid, high)} and not "
            f"{self._shown(grid, low)}, {self._target} is {self._moved(change)}: on average "
            f"{self._amount(abs(change) * step / span)} for each {_number(step, 1)} of "
            f"{self._name(grid)}."
        )

    def _of_delays(self, grid: Grid, rows: pd.DataFrame) -> list[str]:
        pulsed = sorted({grid.typical, *grid.ends})
        changes = rows.groupby("delay")["effect"].agg(lambda own: own.iloc[-1] - own.iloc[0])
        changes = changes[changes.abs() > self.negligible]
        if changes.empty:
            return []
        span = Words(self.panel.clock.step_seconds).span
        peak, last = int(changes.abs().idxmax()), int(changes.index.max())
        lasting = f", and it is still felt after {span(last)}" * (last > peak)
        return [
            f"There is a delayed effect of {self._name(grid)}: {span(1)} at "
            f"{self._shown(grid, pulsed[-1])} and not {self._shown(grid, pulsed[0])} leaves "
            f"{self._target} {self._moved(changes[peak], each=False)} {span(peak)} later{lasting}."
        ]

    @property
    def _target(self) -> str:
        classes = self.panel.classes
        return f"the chance of {classes[-1]!r}" if classes else self.panel.targets.names[0]

    def _name(self, grid: Grid) -> str:
        return grid.covariate.column(self.panel).name

    def _shown(self, grid: Grid, index: int) -> str:
        value = grid.covariate.column(self.panel).shown(grid.values[index])
        if not isinstance(value, float):
            return repr(value)
        # A value far from zero needs more digits to be told from its neighbours.
        return _number(value, 3 + floor(log10(max(1, abs(value) / float(np.ptp(grid.values))))))

    def _amount(self, amount: float) -> str:
        return f"{_number(100 * amount)} points" if self.panel.classes else _number(amount)

    def _moved(self, change: float, each: bool = True) -> str:
        unit = Words(self.panel.clock.step_seconds).unit
        said = f"about {self._amount(abs(change))} {'higher' if change > 0 else 'lower'}"
        return said + f" each {unit}" * (each and not self.panel.classes)


def of_twins(first: str, second: str, correlation: float) -> str:
    return (
        f"The columns {first} and {second} move so closely together (correlation "
        f"{correlation:.2f}) that their shares cannot be told apart. Read their effects as one."
    )


def of_dropping(harms: Mapping[str, float | None]) -> list[str]:
    """`harms` has the growth of the error without each column, where that is clear."""
    hurt = [f"by {share:.0%} without {name}" for name, share in harms.items() if share]
    spared = [name for name, share in harms.items() if not share]
    lead = "In a quick refit on the last backtest fold,"
    return [
        *[f"{lead} the error grows {_listed(hurt)}."] * bool(hurt),
        *[f"{lead} dropping {_listed(spared, 'or')} does no clear harm."] * bool(spared),
    ]


def of_untraced(names: list[str]) -> list[str]:
    rest = [f"{len(names) - _NAMED} more"] * (len(names) > _NAMED)
    said = f"These columns count for less, and were not traced: {_listed(names[:_NAMED] + rest)}."
    return [said] * bool(names)


def _listed(parts: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _number(value: float, digits: int = 2) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 10**digits else f"{rounded:,.{digits}g}"
