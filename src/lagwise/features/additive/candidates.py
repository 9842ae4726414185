"""The covariates that effects can be estimated for, and the terms that are tried for each."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from lagwise.core.arrays import Bools, Floats, ratio
from lagwise.core.panel import Column
from lagwise.features.additive.terms import Basis, Covariate, Product, Relative, against_reference
from lagwise.features.repair.codes import placeholders

_KNOTS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_PAST_A_KNOT = 20  # the fewest values on either side
_HALF_LIVES = (2.0, 8.0)
DELAYS = 14
_MOST_LABELS = 12
_FILLED = 0.8  # the least share of rows with a value
_CODES, _FAR = (-9999.0, -999.0, 999.0, 9999.0), 5
_RARE = 0.05  # a column that leaves its usual value less often marks events
_WITHIN = 0.1  # of the variance: where less lies within series, a column is relative


def simple_terms(column: Column, index: int, values: Floats, seen: Bools) -> list[Basis]:
    """A line, or a term for each label. There are none for a column that cannot be judged."""
    known = seen & np.isfinite(values)
    if known.sum() < _FILLED * seen.sum():
        return []
    codes, counts = np.unique(values[known], return_counts=True)
    if counts.max() > (1 - _RARE) * counts.sum():
        return []
    if column.labels is None:
        covariate = _amount(index, values, known)
        return [Basis(covariate=covariate, knot=covariate.usual)]
    usual = codes[counts.argmax()]
    covariate = Covariate(index=index, usual=usual, low=0, high=np.iinfo(np.int32).max)
    others = codes[codes != usual] if len(codes) <= _MOST_LABELS else ()
    return [Basis(covariate=covariate, shape="label", knot=code) for code in others]


def further_terms(simple: Basis, values: Floats) -> Iterator[Basis]:
    """Bends, delays and smoothed copies. `values` are the covariate's, where there is a target."""
    yield from (simple.model_copy(update={"delay": delay}) for delay in range(1, DELAYS + 1))
    if simple.shape == "label":
        return
    for half_life in (0.0, *_HALF_LIVES):
        shapes = [("line", simple.knot)] * bool(half_life) + list(_bends(simple, values))
        for shape, knot in shapes:
            yield simple.model_copy(update={"shape": shape, "knot": knot, "half_life": half_life})


def interactions(simple: Sequence[Basis]) -> list[Product]:
    return [pair for pair in combinations(simple, 2) if pair[0].covariate != pair[1].covariate]


def with_parents(tried: Sequence[Product], picked: list[int]) -> list[int]:
    """A square or an interaction brings its plain terms, or it would be tied to the usual value."""
    chosen = [tried[index] for index in picked]
    parents = [basis for product in chosen if len(product) > 1 for basis in product]
    parents += [b.model_copy(update={"shape": "line"}) for b, *_ in chosen if b.shape == "square"]
    return sorted({*picked, *(tried.index((basis,)) for basis in parents)})


def _bends(line: Basis, values: Floats) -> Iterator[tuple[str, float]]:
    if len(np.unique(values)) <= 2:
        return
    yield "square", line.knot
    if line.covariate.low > 0:
        yield "log", line.knot
    levels = [level for level in _KNOTS if min(level, 1 - level) * len(values) >= _PAST_A_KNOT]
    for knot in np.unique(np.quantile(values, levels)).tolist():
        yield "above" if knot >= line.knot else "below", knot


def _amount(index: int, values: Floats, known: Bools) -> Covariate:
    """Its range leaves out values so far from the rest that they would decide the fit."""
    codes = _placeholders(values[known])
    values = np.where(np.isin(values, codes), np.nan, values)
    known = known & np.isfinite(values)
    means = ratio(np.where(known, values, 0).sum(axis=1), known.sum(axis=1))[:, None]
    relative: Relative = "no"
    if (values - means)[known].var() < _WITHIN * values[known].var():
        relative = "ratio" if values[known].min() > 0 else "difference"
    own = against_reference(values, relative)[known]
    low, usual, high = np.quantile(own, [0.005, 0.5, 0.995])
    sane = own[(own >= 2 * low - high) & (own <= 2 * high - low)]
    low, high = sane.min(), sane.max()
    return Covariate(
        index=index, usual=usual, low=low, high=high, relative=relative, placeholders=codes
    )


def _placeholders(values: Floats) -> tuple[float, ...]:
    """Those that the history holds, and the usual codes that lie far outside its range."""
    is_code = placeholders(values[None])[0]
    low, high = values[~is_code].min(), values[~is_code].max()
    far = _FAR * max(high - low, abs(low), abs(high))
    unseen = [code for code in _CODES if not low - far < code < high + far]
    return tuple(sorted({*values[is_code].tolist(), *unseen}))
