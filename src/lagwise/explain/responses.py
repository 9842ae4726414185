"""How forecasts answer to each covariate: partial dependence, by forecasting again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.history import ratio
from lagwise.core.panel import Panel
from lagwise.explain.probing import Cases, Change, Covariate

_LEVELS = (0.01, 0.04, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99)
VARIANTS = len(_LEVELS) + 4  # the most forecasts of one case for one column
_SPREAD = (0.1, 0.9)
_LONGEST_DELAY = 14
_NOTABLE_DELAY, _NOTABLE_INTERACTION = 0.12, 0.2  # as shares of the whole effect


@dataclass(frozen=True)
class Grid:
    """The values at which a covariate is tried, and the share of its data nearest to each."""

    covariate: Covariate
    values: Floats
    shares: Floats
    typical: int  # the index of the median, or of the commonest label
    ends: tuple[int, int]  # of a low and a high value, or of the two commonest labels

    @classmethod
    def of(cls, covariate: Covariate, panel: Panel) -> "Grid | None":
        """None if the column has never changed."""
        history = covariate.history(panel)
        values, counts = np.unique(history[np.isfinite(history)], return_counts=True)
        if len(values) < 2:
            return None
        shares = counts / counts.sum()
        if covariate.column(panel).labels is not None:
            common = np.argsort(-counts, kind="stable")[: len(_LEVELS) + 1]
            return cls(covariate, values[common], shares[common], 0, (0, 1))
        kept = values if len(values) <= len(_LEVELS) else _spread_over(values, shares)
        nearest = np.searchsorted((kept[1:] + kept[:-1]) / 2, values)
        shares = np.bincount(nearest, shares).astype(float)
        low, typical, high = np.searchsorted(shares.cumsum(), [0.1, 0.5, 0.9]).tolist()
        return cls(
            covariate, kept, shares, typical, (low, high) if low < high else (0, len(kept) - 1)
        )

    def change(self, index: int, once: bool = False) -> Change:
        return Change(self.covariate, self.values[index], once)


@dataclass(frozen=True)
class Interaction:
    """What moving `first` between its ends does to the first target, at each end of `second`."""

    first: Grid
    second: Grid
    effects: tuple[float, float]


def response(cases: Cases, grid: Grid) -> pd.DataFrame:
    """Rows with no delay are for a value that is held. The others follow a change of one step."""
    panel, count = cases.job.panel, len(grid.values)
    can_wait = grid.covariate.role == "future" and cases.job.task.horizon > 1
    pulsed = sorted({grid.typical, *grid.ends}) * can_wait
    variants = [[grid.change(i)] for i in range(count)] + [[grid.change(i, True)] for i in pulsed]
    made = cases.forecasts(variants)
    held = _accumulated(cases, grid, cases.settled(made[:count], grid.covariate))
    tables = [_rows(panel, grid, range(count), held, 0)]
    if pulsed:
        after = made[count:] - made[count + pulsed.index(grid.typical)]
        whole = np.ptp(held[pulsed].mean(axis=1), axis=0)
        sizes = np.ptp(after.mean(axis=1), axis=0)[: _LONGEST_DELAY + 1]
        notable = (sizes > _NOTABLE_DELAY * np.maximum(whole, sizes.max(axis=0))).any(axis=1)
        delays = (np.flatnonzero(notable[1:]) + 1).tolist()
        tables += [_rows(panel, grid, pulsed, after[:, :, delay], delay) for delay in delays]
    return pd.concat(tables, ignore_index=True)


def no_response(panel: Panel, grid: Grid) -> pd.DataFrame:
    """Of a column that the model does not read."""
    count = len(grid.values)
    return _rows(panel, grid, range(count), np.zeros((count, 1, len(panel.targets))), 0)


def strongest_interaction(cases: Cases, grids: Sequence[Grid]) -> Interaction | None:
    """Among these future covariates, the strongest first."""
    pairs = list(combinations(grids, 2))
    variants = [
        [first.change(one), second.change(other)]
        for first, second in pairs
        for other, one in product(second.ends, first.ends)
    ]
    made = cases.settled(cases.forecasts(variants), grids[0].covariate)[..., 0]
    effects = np.diff(made.mean(axis=1).reshape(-1, 2, 2))[..., 0]
    best = int(np.ptp(effects, axis=1).argmax())
    if np.ptp(effects[best]) <= _NOTABLE_INTERACTION * np.abs(effects[best]).max():
        return None
    return Interaction(*pairs[best], tuple(effects[best]))


def _spread_over(values: Floats, shares: Floats) -> Floats:
    """Some of the sorted values. One that fills much of the data counts as no more than a fifth."""
    weights = np.minimum(shares, 0.2 * (1 - shares))
    ranks = np.searchsorted(weights.cumsum() / weights.sum(), _LEVELS)
    return np.asarray(values[np.unique([*ranks, np.searchsorted(shares.cumsum(), 0.5)])])


def _accumulated(cases: Cases, grid: Grid, made: Floats) -> Floats:
    """Against the typical value. As in accumulated local effects, each stretch between two values
    is measured on the series that have been there."""
    panel = cases.job.panel
    if grid.covariate.column(panel).labels is None:
        own = grid.covariate.values(panel)[cases.origins.series]
        low, high = np.fmin.reduce(own, axis=1), np.fmax.reduce(own, axis=1)
        inside = (low < grid.values[1:, None]) & (high > grid.values[:-1, None])
        inside = inside.repeat(made.shape[1] // len(own), axis=1)[..., None]
        steps = np.diff(made, axis=0)
        usual = np.nan_to_num(ratio((steps * inside).sum(axis=1), inside.sum(axis=1)))
        made = np.vstack([0 * made[:1], np.where(inside, steps, usual[:, None]).cumsum(axis=0)])
    return np.asarray(made - made[grid.typical])


def _rows(
    panel: Panel, grid: Grid, indices: Sequence[int], effects: Floats, delay: int
) -> pd.DataFrame:
    """`effects` is (value, forecast, target)."""
    column, targets = grid.covariate.column(panel), panel.targets.names
    values = np.tile(grid.values[list(indices)], len(targets))
    (low, high), mean = np.quantile(effects, _SPREAD, axis=1), effects.mean(axis=1)
    labels = [column.labels and column.shown(value) for value in values]
    return pd.DataFrame(
        {
            "target": pd.array(np.repeat(targets, len(indices)), dtype="str"),
            "column": column.name,
            "value": np.nan if column.labels else values,
            "effect": mean.T.ravel(),
            "label": pd.Series(labels, dtype="str"),
            "low": np.minimum(low, mean).T.ravel(),
            "high": np.maximum(high, mean).T.ravel(),
            "share": np.tile(grid.shares[list(indices)], len(targets)),
            "delay": delay,
        }
    )
