"""Future covariates that leave their past range, and how the target has answered to them."""

from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Origins
from lagwise.core.history import extremes, read
from lagwise.core.panel import Panel
from lagwise.features.windows import quantiles

_MARGIN = 0.1  # of the past range; a new record by less than this is nothing new
_RECENT, _FEWEST = 2000, 12  # changes that a slope is fitted on
_SURE, _BENT = 4.0, 2.5  # t-statistics: of a slope that is followed, and of a bend in it
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Excursion:
    """One column, at the origins `rows` from which it goes out of range."""

    column: int
    rows: Ints
    low: Floats
    high: Floats
    values: Floats  # (row, position from the origin)
    slopes: Floats  # (row, side, target), below and above; zero where the history supports none
    errors: Floats  # their standard errors

    @property
    def excess(self) -> Floats:
        return np.nan_to_num(self.values - self.values.clip(self.low[:, None], self.high[:, None]))

    def along(self, by_side: Floats) -> Floats:
        """`slopes` or `errors` times the excess, shaped (row, position, target)."""
        excess = self.excess[..., None]
        return excess * np.where(excess < 0, by_side[:, :1], by_side[:, 1:])


def excursions(panel: Panel, origins: Origins, steps: int) -> list[Excursion]:
    """Of the numeric future covariates, over so many steps from each origin."""
    numeric = [i for i, column in enumerate(panel.future.columns) if column.labels is None]
    if not numeric or not len(origins):
        return []
    ahead = read(panel.future.values, origins.series, origins.at[:, None] + np.arange(steps))
    low, high = extremes(panel.future.values, origins.series, origins.at)
    beyond = np.fmax.reduce(np.fmax(ahead - high[:, None], low[:, None] - ahead), axis=1)
    found = []
    for column in numeric:
        rows = np.flatnonzero(beyond[:, column] > _MARGIN * (high - low)[:, column])
        if len(rows):
            cells = len(rows) * len(numeric) * min(_RECENT, int(origins.at.max()))
            parts = np.array_split(rows, min(len(rows), 1 + cells // _CELLS_AT_ONCE))
            fits = np.concatenate([_slopes(panel, origins[p], column, numeric) for p in parts], 1)
            span = low[rows, column], high[rows, column]
            found.append(Excursion(column, rows, *span, ahead[rows, :, column], *fits))
    return found


def _slopes(panel: Panel, origins: Origins, column: int, numeric: list[int]) -> Floats:
    """The slope at each end of the column's range, and its error: (2, row, side, target).

    Changes over a season are regressed on the covariates' changes, so that a shared trend or
    season is not taken for a relation. The outer thirds get slopes of their own if they differ.
    """
    lag = panel.season
    positions = origins.at[:, None] + np.arange(-min(_RECENT, int(origins.at.max())) - lag, 0)
    x, y = (read(role.values, origins.series, positions) for role in (panel.future, panel.targets))
    own = x[..., column]
    lower, upper = (level[:, None] for level in quantiles(own, 1 / 3, 2 / 3))
    others = [x[..., i] for i in numeric if i != column]
    terms = np.stack([own, np.minimum(own, lower), np.maximum(own, upper), *others], axis=-1)
    terms, y = (a[:, lag:] - a[:, :-lag] for a in (terms, y))
    return np.stack([_end_slopes(terms, y[..., t]) for t in range(y.shape[2])], axis=-1)


def _end_slopes(terms: Floats, y: Floats) -> Floats:
    straight, variance = _regress(np.delete(terms, [1, 2], axis=2), y)
    bent, covariance = _regress(terms, y)
    ends = np.array([1, 2])
    own = covariance[:, ends, ends]
    is_bent = (bent[:, ends] ** 2 > _BENT**2 * own).any(axis=1, keepdims=True)
    slopes = np.where(is_bent, bent[:, :1] + bent[:, ends], straight[:, :1])
    at_ends = covariance[:, :1, 0] + own + 2 * covariance[:, 0, ends]
    errors = np.sqrt(np.where(is_bent, at_ends, variance[:, :1, 0]).clip(0))
    enough = (np.isfinite(y) & np.isfinite(terms[..., 0])).sum(axis=1) >= _FEWEST + terms.shape[2]
    return np.stack([slopes, errors]) * ((np.abs(slopes) > _SURE * errors) & enough[:, None])


def _regress(terms: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Least squares with a constant, for each row: the coefficients and their covariance."""
    seen = np.isfinite(y) & np.isfinite(terms[..., 0])
    x = np.dstack([np.nan_to_num(terms), np.ones(y.shape)]) * seen[..., None]
    y, sizes = np.where(seen, y, 0), np.sqrt((x**2).sum(axis=1, keepdims=True)) + 1e-12
    x = x / sizes
    inverse = np.linalg.inv(x.swapaxes(1, 2) @ x + 1e-8 * np.eye(x.shape[2]))
    slopes = inverse @ (x.swapaxes(1, 2) @ y[..., None])
    left = ((y - (x @ slopes)[..., 0]) ** 2).sum(axis=1) + 1e-9 * (y**2).sum(axis=1)
    variance = left / (seen.sum(axis=1) - x.shape[2]).clip(1)
    covariance = inverse * variance[:, None, None] / (sizes * sizes.swapaxes(1, 2))
    return slopes[..., 0] / sizes[:, 0], covariance
