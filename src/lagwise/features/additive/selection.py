"""Which terms the data supports: stepwise selection, as in Friedman's MARS, by clustered tests."""

import numpy as np
from scipy.special import chdtri

from lagwise.core.arrays import Floats, Ints
from lagwise.features.additive.whitening import Fit, Grid

_MOST_TERMS = 40
_FEWEST_SPANS = 6
_BY_CHANCE = 0.5  # the share that a fit may explain by chance, times the root of the spans seen
_NEW = 1e-3  # the least share of a term that those already chosen must leave unexplained


def inflation(x: Floats, errors: Floats, clusters: Ints) -> Floats:
    """How many times each term's evidence is overstated by taking rows as independent.

    `x` is (term, row). Series share shocks, and restless spells last, so a cluster is a stretch of
    time in all series.
    """
    order = np.argsort(clusters, kind="stable")
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    sums = np.add.reduceat((x * errors)[:, order], starts, axis=1)
    plain = np.einsum("tr,tr->t", x, x) * np.mean(errors**2)
    return np.asarray(np.maximum(sums.var(axis=1) * len(starts) / (plain + 1e-30), 1))


def stepwise(x: Floats, y: Floats, bars: Floats) -> tuple[list[int], Floats]:
    """The terms whose squared t statistics pass their bars, and each term's statistic over its bar.

    Terms enter and leave by Goodnight's sweep of the cross products.
    """
    both = np.vstack([x, y])
    both /= np.sqrt(np.einsum("tr,tr->t", both, both))[:, None] + 1e-30
    swept, inside = both @ both.T, np.zeros(len(x), dtype=bool)
    for _ in range(4 * _MOST_TERMS):
        pivots = np.abs(swept.diagonal()[:-1])
        gains = swept[-1, :-1] ** 2 / np.maximum(pivots, 1e-30) * (inside | (pivots > _NEW))
        evidence = gains * (len(y) - inside.sum()) / max(swept[-1, -1], 1e-8) / bars
        if (inside & (evidence < 0.9)).any():  # below 1, so that none leaves as soon as it enters
            term = np.where(inside, evidence, np.inf).argmin()
        elif (~inside & (evidence > 1)).any() and inside.sum() < _MOST_TERMS:
            term = np.where(~inside & (evidence > 1), gains * bars**-0.1, 0).argmax()
        else:
            break
        _sweep(swept, int(term), inside[term])
        inside[term] ^= True
    return np.flatnonzero(inside).tolist(), evidence


def lasts(grid: Grid, target: Floats, terms: Floats, fit: Fit, reach: int) -> bool:
    """Whether the fit also explains changes over half and all of a forecast's reach.

    Slopes come mostly from changes between neighbouring steps, and slow changes may tell another
    story: a warm day brings smog, but so does winter.
    """
    left = target - np.tensordot(fit.slopes, terms, 1)
    reach = min(reach, grid.seen.shape[1] // _FEWEST_SPANS)
    for span in {reach, max(1, reach // 2)}:
        before, after = (
            np.abs(grid.over_a_span(one, span)) @ fit.weights for one in (target, left)
        )
        if after >= before * (1 - _BY_CHANCE * np.sqrt(span / len(fit.weights))):
            return False
    return True


def strongest_correlation(x: Floats, errors: Floats, delays: int) -> Floats:
    """Of each term with the errors up to so many rows later, whatever its sign."""
    products = [x[:, : len(errors) - delay] @ errors[delay:] for delay in range(delays + 1)]
    sizes = np.linalg.norm(x, axis=1) * np.linalg.norm(errors)
    return np.asarray(np.abs(products).max(axis=0) / (sizes + 1e-30))


def varies(x: Floats, errors: Floats, groups: Ints, chance: float) -> bool:
    """Whether the errors' slope on one term differs from zero within groups, beyond `chance`."""
    scores, squares = (np.bincount(groups, (x * errors) ** power) for power in (1, 2))
    count = int((filled := squares > 0).sum())
    return bool(count and (scores[filled] ** 2 / squares[filled]).sum() > chdtri(count, chance))


def _sweep(matrix: Floats, term: int, is_undone: bool) -> None:
    pivot, column = matrix[term, term], matrix[term].copy()
    matrix -= np.outer(column, column / pivot)
    matrix[term] = matrix[:, term] = column / pivot * (-1 if is_undone else 1)
    matrix[term, term] = -1 / pivot
