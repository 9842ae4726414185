"""Regression with autocorrelated errors, by Cochrane and Orcutt's iteration with Huber's weights.

A target's level, trend and seasons would pass for the effect of any covariate that drifts. So both
sides of the regression lose what their own past predicts, by one filter fitted to the errors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from lagwise.core.arrays import Bools, Floats, ratio
from lagwise.features.additive.terms import latest_seen

_HALF_LIVES = (2, 8, 32)
_CYCLES, _FADING = 8, 0.7
_HUBER = 2.0  # in mean absolute errors
_ROUNDS = 3
_WARM_UP = 2  # a series' first values, which have too little past to be filtered
_RIDGE = 1e-6


@dataclass(frozen=True)
class Grid:
    """Which cells of some series have a target. Arrays on it end in (series, position)."""

    seen: Bools
    seasons: tuple[int, ...]

    @cached_property
    def rows(self) -> Bools:
        """The cells that are regressed."""
        return np.asarray(self.seen & (self.seen.cumsum(axis=1) > _WARM_UP))

    def spectrum(self, values: Floats) -> Floats:
        """Of the values less their seasonal means, with the last value in each gap."""
        values = (values - self._seasonal_means(values)).astype(np.float32) * self.seen
        if not self.seen.all():
            values = values[..., np.arange(len(self.seen))[:, None], latest_seen(self.seen)]
        return np.asarray(fft.rfft(values, self._padded))

    def filtered(self, spectrum: Floats, transfer: Floats) -> Floats:
        """At the regressed cells."""
        whole = fft.irfft(spectrum * transfer.astype(np.complex64), self._padded)
        return np.asarray(whole[..., : self.seen.shape[1]][..., self.rows])

    def over_a_span(self, spectrum: Floats, span: int) -> Floats:
        """The mean of the latest `span` values less that of the `span` before them."""
        kernel = np.repeat([1, -1], min(span, self._reach // 2)) / span
        return self.filtered(spectrum, fft.rfft(kernel, self._padded))

    def mean_by_series(self, values: Floats) -> Floats:
        """For each regressed cell, its series' mean."""
        series = np.nonzero(self.rows)[0]
        return ratio(np.bincount(series, values), np.bincount(series))[series]

    @cached_property
    def transfers(self) -> Floats:
        """Of the summaries of the past that a value is predicted from: (summary, 1, frequency)."""
        lags = np.arange(self._reach)
        kernels = [lags == 1, lags == 2, *((lags > 0) * 0.5 ** (lags / h) for h in _HALF_LIVES)]
        for season in (one for one in self.seasons if 3 * one <= self.seen.shape[1]):
            usual = (lags > 0) * (lags % season == 0) * _FADING ** (lags / season)
            kernels += [lags == season, lags == season + 1, usual, np.r_[0, usual[:-1]]]
        scaled = np.array([kernel / kernel.sum() for kernel in kernels], dtype=np.float32)
        return np.asarray(fft.rfft(scaled, self._padded)[:, None])

    @cached_property
    def cycle(self) -> int:
        """The longest season that has come round often enough to have means of its own."""
        length = np.median(self.seen.sum(axis=1))
        return max((one for one in self.seasons if _CYCLES * one <= length), default=1)

    @cached_property
    def _reach(self) -> int:
        longest = max(4 * _HALF_LIVES[-1], *(_CYCLES * one for one in (1, *self.seasons)))
        return min(self.seen.shape[1], longest)

    @cached_property
    def _padded(self) -> int:
        return int(fft.next_fast_len(self.seen.shape[1] + self._reach, real=True))

    def _seasonal_means(self, values: Floats) -> Floats:
        length = self.seen.shape[1]

        def sums(array: Floats) -> Floats:
            padded = np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -length % self.cycle)])
            cycles = padded.shape[-1] // self.cycle
            return np.asarray(padded.reshape(*array.shape[:-1], cycles, self.cycle).sum(axis=-2))

        means = sums(values * self.seen) / np.maximum(sums(self.seen.astype(float)), 1)
        return means[..., np.arange(length) % self.cycle]


@dataclass(frozen=True)
class Fit:
    """`errors` are the whitened residuals. `weights` put them all on one scale."""

    slopes: Floats
    transfer: Floats
    errors: Floats
    weights: Floats


def regress(grid: Grid, target: Floats, terms: Floats, start: Fit | None = None) -> Fit:
    """`target` and `terms` are spectra. Without a `start`, it begins from plain differences."""
    transfer = start.transfer if start else 1 - grid.transfers[0]
    weights = start.weights if start else _weights(grid, grid.filtered(target, transfer))
    for round_ in range(_ROUNDS):
        y, x = grid.filtered(target, transfer), grid.filtered(terms, transfer)
        slopes = least_squares(x * weights, y * weights)
        errors = y - slopes @ x
        weights = _weights(grid, errors)
        if round_ < _ROUNDS - 1:
            left = target - np.tensordot(slopes.astype(np.float32), terms, 1)
            now, past = grid.filtered(left, np.ones(1)), grid.filtered(left, grid.transfers)
            transfer = 1 - np.tensordot(
                least_squares(past * weights, now * weights), grid.transfers, 1
            )
    return Fit(slopes, transfer, errors, weights)


def least_squares(x: Floats, y: Floats) -> Floats:
    """`x` is (term, row)."""
    gram = x @ x.T
    return np.asarray(np.linalg.solve(gram + np.diag(_RIDGE * gram.diagonal() + 1e-30), x @ y))


def _weights(grid: Grid, errors: Floats) -> Floats:
    sizes = np.abs(errors).astype(float)
    typical = grid.mean_by_series(sizes)
    # A series that hardly moves must not outweigh all the others.
    typical = np.maximum(typical, 1e-3 * typical.mean() + 1e-30)
    return np.asarray(np.sqrt(_HUBER / np.maximum(sizes / typical, _HUBER)) / typical)
