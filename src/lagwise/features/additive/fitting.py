"""Finds the covariates' effects in the history before a cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Training
from lagwise.core.history import read
from lagwise.core.panel import Panel
from lagwise.features.additive import candidates
from lagwise.features.additive.effects import Effect, Effects, Form, Term
from lagwise.features.additive.selection import (
    inflation,
    lasts,
    stepwise,
    strongest_correlation,
    varies,
)
from lagwise.features.additive.terms import Basis, Product, Readings, running_size
from lagwise.features.additive.whitening import Fit, Grid, regress

_FEWEST_ROWS, _FEWEST_STEPS = 100, 24
_MOST_ROWS, _LEAST_CAP, _MOST_CELLS = 18_000, 4_000, 60_000  # cells are rows times covariates
_MOST_TARGETS, _MOST_DETAILED, _MOST_PAIRED = 8, 8, 12
_AT_FLOOR = 0.1  # more values at the lowest one, as in sparse sales, follow no sum of effects
_ABSURD = 3  # times the range of nearly all of a series' values, beyond that range
# Squared t statistics for a lone column, which has some fifty further terms. More raise both.
_SIMPLE_BAR, _BAR = 6.5, 11.0
_HINT = 0.6  # of a simple term's bar
_CHANCE = 0.003
_CLUSTERS = 100


def find_effects(panel: Panel, training: Training, columns: Sequence[int], reach: int) -> Effects:
    """Of these future covariates, for forecasts of up to `reach` steps.

    It reads the latest values of a seeded sample of the series.
    """
    series, positions = _sample(training, len(columns))
    if len(panel.targets) > _MOST_TARGETS or positions.shape[1] < _FEWEST_STEPS:
        return Effects()
    found, settled = [], set(columns)
    for target in range(len(panel.targets)):
        problem = _Problem.of(panel, training, series, positions, target)
        effect, done = problem.solve(columns, reach) if problem else (None, set())
        found += [effect] if effect else []
        settled &= done
    return Effects(by_target=tuple(found), settled=tuple(sorted(settled)))


def _sample(training: Training, columns: int) -> tuple[Ints, Ints]:
    most = int(np.clip(_MOST_CELLS // columns, _LEAST_CAP, _MOST_ROWS))
    lengths = training.cutoffs - training.first
    usable = np.random.default_rng(0).permutation(np.flatnonzero(lengths >= _FEWEST_STEPS))
    length = min(lengths.max(), most // int(np.clip(len(usable), 1, 8)))
    series = np.sort(usable[: most // max(length, 1)])
    return series, training.cutoffs[series, None] + np.arange(-length, 0)


@dataclass(frozen=True)
class _Problem:
    """One target's regression. Arrays are (series, position), for the sample."""

    panel: Panel
    target: int
    readings: Readings
    positions: Ints
    values: Floats
    sizes: Floats
    grid: Grid

    @classmethod
    def of(
        cls, panel: Panel, training: Training, series: Ints, positions: Ints, target: int
    ) -> "_Problem | None":
        values = read(panel.targets.values, series, positions, column=target)
        values[positions < training.first[series, None]] = np.nan
        kept = np.isfinite(values).sum(axis=1) >= _FEWEST_STEPS
        series, positions, values = series[kept], positions[kept], values[kept]
        if np.isfinite(values).sum() < _FEWEST_ROWS:
            return None
        low, middle, high = np.nanquantile(values, [0.02, 0.5, 0.98], axis=1, keepdims=True)
        seen = np.abs(values - middle) <= (1 + _ABSURD) * (high - low)
        sizes = running_size(panel.targets.values[series, :, target])
        sizes = np.take_along_axis(sizes, positions[:, -1:], axis=1)
        if (values == low)[seen].mean() > _AT_FLOOR or np.isnan(sizes).all():
            return None
        readings = Readings(panel.future.values[series], is_held=True)
        grid = Grid(seen, panel.seasons)
        return cls(panel, target, readings, positions, np.where(seen, values, middle), sizes, grid)

    def solve(self, columns: Sequence[int], reach: int) -> tuple[Effect | None, set[int]]:
        """The effect if it holds up, and then the columns that have nothing more to tell."""
        simple = [basis for index in columns for basis in self._simple(index)]
        if not simple:
            return None, set()
        detailed = self._screened(simple)
        tried = [(basis,) for basis in simple] + self._further(detailed)
        spectra_of = cache(lambda form: self._spectra(tried, form))
        picked = [simple.index(basis) for basis in detailed]
        for _ in range(2):  # the form and the filter depend on the terms, and those on them
            form, fit = self._best_form([tried[index] for index in picked])
            picked, evidence = self._select(spectra_of(form), len(simple), form, fit)
        picked = candidates.with_parents(tried, picked)
        spectra, target = spectra_of(form), self._target(form)
        fit = regress(self.grid, target, spectra[picked], fit)
        if not lasts(self.grid, target, spectra[picked], fit, reach):
            return None, set()
        terms = tuple(
            Term(
                product=tried[i], centre=self._values(tried[i])[self.grid.seen].mean(), slope=slope
            )
            for i, slope in zip(picked, fit.slopes, strict=True)
        )
        unsettled = {
            basis.covariate.index
            for i, basis in enumerate(simple)
            if (basis not in detailed if i in picked else evidence[i] > _HINT)
            or self._is_unsettled(spectra[i], fit)
        }
        settled = {basis.covariate.index for basis in simple} - unsettled
        return Effect(target=self.target, form=form, terms=terms), settled

    @cached_property
    def _forms(self) -> list[Form]:
        same = Form(low=float(np.nanmin(self.sizes)) / 2, high=float(np.nanmax(self.sizes)) * 2)
        is_positive = (self.values > 0)[self.grid.seen].all()
        return [same, *[Form()] * (len(self.sizes) > 1), *[Form(is_factor=True)] * int(is_positive)]

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(len(self.positions))[:, None]

    @cached_property
    def _learned(self) -> Bools:
        """The cells with a target, among all of the sampled series' positions."""
        cells = np.zeros(self.readings.future.shape[:2], dtype=bool)
        cells[np.nonzero(self.grid.seen)[0], self.positions[self.grid.seen]] = True
        return cells

    def _simple(self, index: int) -> list[Basis]:
        column, values = self.panel.future.columns[index], self.readings.future[..., index]
        return candidates.simple_terms(column, index, values, self._learned)

    def _screened(self, simple: list[Basis]) -> list[Basis]:
        """The simple terms of the columns that get further ones."""
        if len({basis.covariate for basis in simple}) <= _MOST_DETAILED:
            return simple
        form = self._forms[0]
        tried = [
            *simple,
            *(b.model_copy(update={"shape": "square"}) for b in simple if b.shape == "line"),
        ]
        spectra, target = self._spectra([(basis,) for basis in tried], form), self._target(form)
        fit = regress(self.grid, target, spectra[:0])
        picked = self._select(spectra, len(simple), form, fit)[0]
        fit = regress(self.grid, target, spectra[picked], fit)
        x = self.grid.filtered(spectra, fit.transfer) * fit.weights
        promise = strongest_correlation(x, fit.errors * fit.weights, candidates.DELAYS)
        promise[picked] += 1
        order = (tried[index].covariate for index in np.argsort(-promise, kind="stable"))
        best = list(dict.fromkeys(order))[:_MOST_DETAILED]
        return [basis for covariate in best for basis in simple if basis.covariate == covariate]

    def _further(self, detailed: list[Basis]) -> list[Product]:
        return [
            (one,)
            for basis in detailed
            for one in candidates.further_terms(
                basis, self.readings.read(basis, self._rows, self.positions)[self.grid.seen]
            )
        ] + candidates.interactions(detailed[:_MOST_PAIRED])

    def _values(self, product: Product) -> Floats:
        return self.readings.product(product, self._rows, self.positions)

    def _spectra(self, products: Sequence[Product], form: Form) -> Floats:
        values = np.array([self._values(one) for one in products]).reshape(-1, *self.values.shape)
        return self.grid.spectrum(values * form.multiplier(self.sizes))

    def _target(self, form: Form) -> Floats:
        return self.grid.spectrum(np.log(self.values) if form.is_factor else self.values)

    def _best_form(self, chosen: Sequence[Product]) -> tuple[Form, Fit]:
        """By the likelihood of the values, as Box and Cox choose a transform."""
        grid = self.grid
        fits = {f: regress(grid, self._target(f), self._spectra(chosen, f)) for f in self._forms}

        def loss(form: Form) -> float:
            typical = grid.mean_by_series(np.abs(fits[form].errors)) + 1e-30
            return float(np.log(typical * (self.values[grid.rows] if form.is_factor else 1)).sum())

        return (best := min(fits, key=loss)), fits[best]

    def _select(
        self, spectra: Floats, simple: int, form: Form, fit: Fit
    ) -> tuple[list[int], Floats]:
        """The first `simple` terms have the lower bar."""
        x, y = (
            self.grid.filtered(one, fit.transfer) * fit.weights
            for one in (spectra, self._target(form))
        )
        bars = np.where(np.arange(len(x)) < simple, _SIMPLE_BAR, _BAR) + 2 * np.log(simple)
        return stepwise(
            x, y, bars * inflation(x, fit.errors * fit.weights, self._stretches(_CLUSTERS))
        )

    def _stretches(self, count: int) -> Ints:
        """For each regressed cell, which of so many equal stretches of time it is in."""
        return np.nonzero(self.grid.rows)[1] * count // self.values.shape[1]

    def _is_unsettled(self, spectrum: Floats, fit: Fit) -> bool:
        """Whether a column's effect differs by series, over time or round the season."""
        x = self.grid.filtered(spectrum, fit.transfer) * fit.weights
        phases = self.positions[self.grid.rows] % max(self.panel.season, 1)
        groups = (
            np.nonzero(self.grid.rows)[0],
            self._stretches(max(4, min(len(x) // 60, 24))),
            phases,
        )
        return any(varies(x, fit.errors * fit.weights, one, _CHANCE) for one in groups)
