"""A seasonal ARIMA process as a linear filter, and its fit by conditional least squares.

A filter costs little however long the season is, where a Kalman filter's state grows with it.
"""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.optimize import leastsq
from scipy.signal import lfilter

from lagwise.core.arrays import Bools, Floats
from lagwise.features.windows import carried

_EDGE = 0.99  # of a partial autocorrelation: keeps every root off the unit circle


class Orders(NamedTuple):
    p: int = 0
    q: int = 0
    P: int = 0
    Q: int = 0


class Process(BaseModel):
    """Signs are the usual ones: (1 - ar B) y = (1 + ma B) e."""

    season: int = 1
    d: int = 0
    D: int = 0
    ar: list[float] = []
    ma: list[float] = []
    seasonal_ar: list[float] = []
    seasonal_ma: list[float] = []

    @property
    def orders(self) -> Orders:
        return Orders(*map(len, (self.ar, self.ma, self.seasonal_ar, self.seasonal_ma)))

    @property
    def title(self) -> str:
        p, q, big_p, big_q = self.orders
        seasonal = f"({big_p},{self.D},{big_q})[{self.season}]"
        return f"ARIMA({p},{self.d},{q}){seasonal if self.season > 1 else ''}"

    @property
    def bare(self) -> "Process":
        """The differencing alone."""
        return Process(season=self.season, d=self.d, D=self.D)

    def differenced(self, values: Floats) -> Floats:
        """Along the first axis, which loses the values that the differences start from."""
        differences = self._differences()
        return lfilter(differences, 1.0, values, axis=0)[len(differences) - 1 :]

    def errors(self, changes: Floats) -> Floats:
        """The one-step errors of differenced values."""
        return lfilter(*self._polynomials(), changes, axis=0)

    def completed(self, values: Floats) -> Floats:
        """Each gap takes its forecast from the values before it, so a last gap is the future."""
        differences, (ar, ma) = self._differences(), self._polynomials()
        # The first values only start the differences. Without their continuation, the filter
        # starts at rest.
        head = len(differences) - 1
        start = np.full(len(values), np.nan)
        start[:head] = carried(values[:head])
        start = _filled(start, differences, np.ones(1))
        return start + _filled(values - start, np.convolve(ar, differences), ma)

    def responses(self, n: int) -> Floats:
        """How far one error moves each of the next `n` values."""
        ar, ma = self._polynomials()
        return lfilter(ma, np.convolve(ar, self._differences()), np.eye(1, n)[0])

    def fitted(self, orders: Orders, changes: Floats, seen: Bools) -> "Process":
        """The coefficients with the least squared errors where `seen`."""
        edges = list(pairwise(np.cumsum([0, *orders])))

        def process(free: Floats) -> Process:
            partial = (_EDGE * np.tanh(free)).tolist()
            ar, ma, big_ar, big_ma = (_stable(partial[low:high]) for low, high in edges)
            ma, big_ma = [-c for c in ma], [-c for c in big_ma]
            found = {"ar": ar, "ma": ma, "seasonal_ar": big_ar, "seasonal_ma": big_ma}
            return self.model_copy(update=found)

        free = np.zeros(sum(orders))
        if len(free):
            # The tiny penalty keeps a coefficient from running off to where tanh is flat.
            size = 0.02 * changes[seen].std()
            free = leastsq(
                lambda free: np.append(process(free).errors(changes)[seen], size * free),
                free, ftol=1e-5, factor=1, maxfev=25 * (len(free) + 1), full_output=True,
            )[0]  # fmt: skip
        return process(free)

    def _differences(self) -> Floats:
        factors = [_lagged([-1.0], 1)] * self.d + [_lagged([-1.0], self.season)] * self.D
        return reduce(np.convolve, factors, np.ones(1))

    def _polynomials(self) -> tuple[Floats, Floats]:
        ar, big_ar = [-c for c in self.ar], [-c for c in self.seasonal_ar]
        return (
            np.convolve(_lagged(ar, 1), _lagged(big_ar, self.season)),
            np.convolve(_lagged(self.ma, 1), _lagged(self.seasonal_ma, self.season)),
        )


def _lagged(coefficients: list[float], stride: int) -> Floats:
    polynomial = np.zeros(len(coefficients) * stride + 1)
    polynomial[::stride] = [1.0, *coefficients]
    return polynomial


def _stable(partial: list[float]) -> list[float]:
    """The autoregression with these partial autocorrelations (Durbin and Levinson's recursion)."""
    found: list[float] = []
    for last in partial:
        found = [a - last * b for a, b in zip(found, reversed(found), strict=True)] + [last]
    return found


def _filled(values: Floats, ar: Floats, ma: Floats) -> Floats:
    """Runs the filter forwards through values, and the other way round through gaps."""
    width = max(len(ar), len(ma), 2)
    ar, ma = (np.pad(one, (0, width - len(one))) for one in (ar, ma))
    filled, gaps, state = values.copy(), np.isnan(values), np.zeros(width - 1)
    for low, high in pairwise([0, *(np.flatnonzero(np.diff(gaps)) + 1), len(values)]):
        if gaps[low]:
            # A filter and its inverse have the same state but for its sign.
            filled[low:high], inverse = lfilter(ma, ar, np.zeros(high - low), zi=-state)
            state = -inverse
        else:
            state = lfilter(ar, ma, values[low:high], zi=state)[1]
    return filled
