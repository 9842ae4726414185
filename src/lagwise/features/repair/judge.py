"""Applies every rule to stretches of history, each of which ends at its own origin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.history import read
from lagwise.features.repair import codes
from lagwise.features.repair.expected import Adjusted
from lagwise.features.repair.reasons import explained, recurring
from lagwise.features.repair.rows import Runs, median, shifted
from lagwise.features.repair.rules import Fault, Rules
from lagwise.features.repair.shifts import Shifts, measured
from lagwise.features.repair.shocks import lasting, passing

_MOSTLY_ZERO = 0.25  # a series with this share of zeros is intermittent, and has no outliers
_ENOUGH_CYCLES = 4.5
Covariates = Callable[[Ints], Iterator[Floats]]  # for some rows, each future covariate's values


@dataclass(frozen=True)
class Verdict:
    faults: Ints  # each cell's `Fault`
    expected: Floats  # for each faulty cell, in order
    shifts: Shifts  # by row and column


def judge(values: Floats, rules: Rules, covariates: Covariates, unfinished: Bools) -> Verdict:
    """`unfinished` marks the rows whose last value is known from elsewhere to be incomplete."""
    faults = (codes.placeholders(values) * Fault.PLACEHOLDER).astype(np.int8)
    is_quiet = _mark_zeros(np.where(faults > 0, np.nan, values), rules, faults)
    clean = np.where((faults > 0) | is_quiet, np.nan, values)
    adjusted, signs, since = _shocks(clean, rules)
    signs -= faults == Fault.OUTAGE
    is_real = _has_reason(values, adjusted, signs, since, rules, covariates)
    shifts, fits = measured(clean, adjusted, since & ~is_real)
    _mark_shocks(signs, faults)
    faults[(is_real | fits) & (faults != Fault.PLACEHOLDER)] = Fault.NONE
    _keep_ongoing(faults, rules.patience)
    is_low = (faults[:, -1] == Fault.OUTLIER) & (signs[:, -1] < 0) & (values[:, -1] >= 0)
    is_low |= unfinished & (faults[:, -1] == Fault.NONE) & (values[:, -1] >= 0)
    faults[is_low, -1] = Fault.UNFINISHED
    return Verdict(faults, _expected(np.where(is_quiet, np.nan, values), faults, rules), shifts)


def _mark_zeros(values: Floats, rules: Rules, faults: Ints) -> Bools:
    """Marks launches and outages in `faults`. Returns the zeros that are part of a season."""
    rows, usual = np.flatnonzero((values == 0).any(axis=1)), np.zeros(values.shape, dtype=bool)
    if len(rows):
        early = codes.before_launch(values[rows], rules.seasons)
        own = np.where(early, np.nan, values[rows])
        usual[rows] = codes.usual_zeros(own, rules.seasons)
        out = codes.outages(np.where(usual[rows], np.nan, own), rules.patience)
        faults[rows] += (early * Fault.BEFORE_LAUNCH + out * Fault.OUTAGE).astype(np.int8)
    return usual


def _mark_shocks(signs: Floats, faults: Ints) -> None:
    faults[signs > 0] = Fault.OUTLIER
    dips = Runs.of((signs < 0) & (faults == Fault.NONE))
    run, row, column = dips.cells()
    faults[row, column] = np.where(dips.length > 1, Fault.SLUMP, Fault.OUTLIER)[run]


def _keep_ongoing(faults: Ints, patience: int) -> None:
    """A fall that runs on into zeros is no lone suspect: it is what is happening now."""
    runs = Runs.of(faults >= Fault.OUTAGE)
    ongoing = (runs.stop == faults.shape[1]) & (runs.length > max(patience, 1))
    faults[runs[ongoing & (runs.mean(faults == Fault.OUTAGE) < 1)].mask(faults.shape)] = Fault.NONE


def _shocks(values: Floats, rules: Rules) -> tuple[Adjusted, Floats, Bools]:
    """The adjusted rows, the signs of passing shocks, and the cells since a lasting one."""
    seen = np.isfinite(values).sum(axis=1)
    is_steady = (values == 0).sum(axis=1) < _MOSTLY_ZERO * seen
    # With few cycles one bad value spoils the season, so the worst are first found without it.
    short = np.flatnonzero(is_steady & (seen < _ENOUGH_CYCLES * rules.cycle))
    plain, doubtful = values[short], np.zeros(values.shape, dtype=bool)
    if len(short):
        plain = Adjusted.of(plain, tuple(s for s in rules.seasons if s < rules.cycle)).level
        signs = passing(plain, rules)
        doubtful[short] = (signs != 0) & ~recurring(signs, rules.echoes)
    adjusted = Adjusted.of(values, rules.seasons, doubtful)
    level = np.where(is_steady[:, None], adjusted.level, np.nan)
    signs = passing(level, rules)
    signs[_swings(values, signs)] = 0
    if len(short):
        signs[short] *= _stands_alone(plain, level[short], signs[short], rules.cycle)
    return adjusted, signs, lasting(np.where(signs == 0, level, np.nan), rules)


def _swings(values: Floats, signs: Floats) -> Bools:
    """Dips in a series that crosses zero, as a price may. Only a quantity has slumps and unfinished
    periods, so here a dip must be further below the other values than their whole range."""
    dips = Runs.of(signs < 0)
    others = np.where(signs == 0, values, np.nan)[dips.row]
    low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
    crosses = (low < 0) | ((dips.mean(values < 0) > 0) & (low < 0.25 * high))
    return dips[crosses & (dips.mean(values) > 2 * low - high)].mask(values.shape)


def _stands_alone(plain: Floats, level: Floats, signs: Floats, cycle: int) -> Bools:
    """With few cycles, a sound value looks odd against a bad one a season away, and a season's
    peak looks odd until it has come twice. So a value must be extreme without the season too."""
    runs = Runs.of(signs != 0)
    beside = np.hstack([runs.start[:, None] - np.arange(1, 4), runs.stop[:, None] + np.arange(3)])
    sign = np.sign(runs.mean(signs))
    as_is, adjusted = (
        sign * (runs.mean(a) - median(read(a, runs.row, beside))) for a in (plain, level)
    )
    is_twice = runs.mean(np.isfinite(shifted(plain, cycle)) | np.isfinite(shifted(plain, -cycle)))
    unlike_a_season = np.where(sign > 0, np.log(6), np.log(2))
    return runs[as_is > np.where(is_twice > 0.5, 0.4 * adjusted, unlike_a_season)].mask(signs.shape)


def _has_reason(
    values: Floats,
    adjusted: Adjusted,
    signs: Floats,
    since: Bools,
    rules: Rules,
    covariates: Covariates,
) -> Bools:
    """The suspects that recur with a season, or that a future covariate accounts for."""
    suspects, found = (signs != 0) | since, np.zeros(values.shape, dtype=bool)
    rows = np.flatnonzero(suspects.any(axis=1))
    if len(rows):
        level = np.arcsinh(values[rows] / adjusted.unit[rows]) - adjusted.pattern[rows]
        found[rows] = recurring(signs[rows], rules.echoes)
        for covariate in covariates(rows):
            found[rows] |= explained(suspects[rows], level, covariate)
    return found


def _expected(values: Floats, faults: Ints, rules: Rules) -> Floats:
    rows = np.flatnonzero(faults.any(axis=1))
    if not len(rows):
        return np.empty(0)
    hidden = faults[rows] > 0
    rest = np.where(hidden, np.nan, values[rows])
    floor = np.where(np.fmin.reduce(rest, axis=1) >= 0, 0, -np.inf)[np.nonzero(hidden)[0]]
    expected = np.maximum(Adjusted.of(rest, rules.seasons).expected(hidden), floor)
    return np.where(faults[rows][hidden] == Fault.BEFORE_LAUNCH, np.nan, expected)
