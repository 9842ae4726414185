"""What was found of the covariates' effects, as it is saved with a model."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from lagwise.core.arrays import Floats, Ints
from lagwise.features.additive.terms import Product, Readings

_LARGEST_LOG = 10.0  # keeps a wild scenario's factor finite


class Form(BaseModel, frozen=True):
    """How effects act: as a factor, or as an amount.

    An amount is the same for all series whose size is from `low` to `high`, and is in proportion
    to the size for others.
    """

    is_factor: bool = False
    low: float = 1.0
    high: float = 1.0

    def multiplier(self, sizes: Floats) -> Floats:
        if self.is_factor:
            return np.ones_like(sizes)
        return np.nan_to_num(sizes / sizes.clip(self.low, self.high))


class Term(BaseModel, frozen=True):
    product: Product
    centre: float  # the product's mean, so that the term is zero on average
    slope: float


class Effect(BaseModel, frozen=True):
    """Of all covariates on one target."""

    target: int
    form: Form
    terms: tuple[Term, ...]

    def parts(self, readings: Readings, series: Ints, positions: Ints) -> Iterator[Floats]:
        for term in self.terms:
            yield term.slope * (readings.product(term.product, series, positions) - term.centre)

    def factor_and_amount(self, total: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """From the sum of the parts. A value is its ordinary one times one, plus the other."""
        if self.form.is_factor:
            return np.exp(total.clip(-_LARGEST_LOG, _LARGEST_LOG)), np.zeros_like(total)
        return np.ones_like(total), total * self.form.multiplier(sizes)


class Effects(BaseModel, frozen=True):
    by_target: tuple[Effect, ...] = ()
    settled: tuple[int, ...] = ()  # the future covariates of which nothing more can be learned
