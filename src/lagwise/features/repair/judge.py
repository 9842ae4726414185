"""Applies every rule to stretches of history, each of which ends at its own origin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.panel import Panel
from lagwise.features.repair import codes
from lagwise.features.repair.expected import Adjusted
from lagwise.features.repair.reasons import explained, recurring
from lagwise.features.repair.rows import Runs, median, shifted
from lagwise.features.repair.shocks import shocks

_DAY = 86_400
_MOSTLY_ZERO = 0.25
Covariates = Callable[[Ints], Iterator[Floats]]  # for some rows, each future covariate's values


class Fault(IntEnum):
    NONE = 0
    PLACEHOLDER = 1
    BEFORE_LAUNCH = 2
    OUTAGE = 3
    OUTLIER = 4
    SLUMP = 5
    UNFINISHED = 6


@dataclass(frozen=True)
class Rules:
    """What depends on the length of a step."""

    seasons: tuple[int, ...]  # those that are adjusted for
    echoes: Ints  # distances at which a repeat is a pattern
    patience: int  # zeros at the end that still count as an outage
    year: int  # of coarse steps, which must be seen once before a spike can be judged
    window: int  # how many values are judged together

    @classmethod
    def of(cls, panel: Panel) -> "Rules":
        seconds = panel.clock.step_seconds or np.inf
        year, is_fine = round(365.25 * _DAY / seconds), seconds < 2 * _DAY
        seasons = tuple(s for s in panel.seasons if not is_fine or s * seconds < 100 * _DAY)
        if panel.clock.freq == "B":
            year = 261
        slack = 0 if year < 50 else 1 + year // 300
        yearly = range(year - slack, year + slack + 1) if 1 < year < 400 else ()
        patience = 3 if is_fine else 1
        window = max(800, 6 * max(seasons, default=0))
        echoes = np.array([*seasons, *yearly], dtype=int)
        return cls(
            seasons, echoes, max(patience, round(_DAY / seconds)), year * (not is_fine), window
        )


def judge(
    values: Floats, rules: Rules, covariates: Covariates, unfinished: Bools
) -> tuple[Ints, Floats]:
    """Each cell's `Fault`, and for each faulty one in order the value expected there.

    `unfinished` marks the rows whose last value is known from elsewhere to be incomplete.
    """
    faults = np.zeros(values.shape, dtype=np.int8)
    faults[codes.placeholders(values)] = Fault.PLACEHOLDER
    is_quiet = _zeros(np.where(faults > 0, np.nan, values), rules, faults)
    clean = np.where((faults > 0) | is_quiet, np.nan, values)
    adjusted = Adjusted.of(clean, rules.seasons)
    signs = _shocks(clean, adjusted, rules) - (faults == Fault.OUTAGE)
    faults[signs > 0] = Fault.OUTLIER
    dips = Runs.of((signs < 0) & (faults == 0))
    run, row, column = dips.cells()
    faults[row, column] = np.where(dips.length > 1, Fault.SLUMP, Fault.OUTLIER)[run]
    rows = np.flatnonzero(signs.any(axis=1))
    if len(rows):
        level = np.arcsinh(values[rows] / adjusted.unit[rows]) - adjusted.pattern[rows]
        real = recurring(signs[rows], rules.echoes)
        for covariate in covariates(rows):
            real |= explained(signs[rows] != 0, level, covariate)
        faults[rows] *= ~real
    is_low = (faults[:, -1] == Fault.OUTLIER) & (signs[:, -1] < 0) & (values[:, -1] > 0)
    faults[is_low | (unfinished & (faults[:, -1] == 0) & (values[:, -1] >= 0)), -1] = (
        Fault.UNFINISHED
    )
    return faults, _expected(values, faults, adjusted)


def _zeros(values: Floats, rules: Rules, faults: Ints) -> Bools:
    """Marks launches and outages in `faults`. Returns the zeros that are part of a season."""
    rows, usual = np.flatnonzero((values == 0).any(axis=1)), np.zeros(values.shape, dtype=bool)
    if len(rows):
        early = codes.before_launch(values[rows], rules.seasons)
        own = np.where(early, np.nan, values[rows])
        usual[rows] = codes.usual_zeros(own, rules.seasons)
        out = codes.outages(np.where(usual[rows], np.nan, own), rules.patience)
        faults[rows] += (early * Fault.BEFORE_LAUNCH + out * Fault.OUTAGE).astype(np.int8)
    return usual


def _shocks(values: Floats, adjusted: Adjusted, rules: Rules) -> Floats:
    seen = np.isfinite(values).sum(axis=1, keepdims=True)
    is_steady = (values == 0).sum(axis=1, keepdims=True) < _MOSTLY_ZERO * seen
    level, season = np.where(is_steady, adjusted.level, np.nan), max(rules.seasons[:1] or (1,))
    signs = shocks(level, season)
    # One shock can mask its neighbour.
    again = np.flatnonzero(signs.any(axis=1))
    if len(again):
        signs[again] += shocks(np.where(signs[again] == 0, level[again], np.nan), season)
        signs[again] *= _stands_alone(values[again], signs[again], seen[again], rules)
    return signs


def _stands_alone(values: Floats, signs: Floats, seen: Ints, rules: Rules) -> Bools:
    """With few cycles, a sound value looks odd against a bad one a season away, and a season's
    peak looks odd until it has come twice. So there a value must be extreme as it stands."""
    cycle = max((*rules.seasons[:1], rules.year))
    if (seen >= 4 * cycle).all():
        return np.ones(values.shape, dtype=bool)
    others = np.where(signs == 0, values, np.nan)
    around = median(np.stack([shifted(others, n) for n in (-3, -2, -1, 1, 2, 3)], axis=-1))
    around = np.where(np.isnan(around), median(others)[:, None], around)
    is_twice = np.isfinite(shifted(values, cycle)) | np.isfinite(shifted(values, -cycle))
    factor = np.where(is_twice, 1.3, np.where(signs > 0, 8, 2))
    apart = signs * (values - around) > (factor - 1) * np.minimum(np.abs(values), np.abs(around))
    return np.asarray(apart | (seen >= 4 * cycle))


def _expected(values: Floats, faults: Ints, adjusted: Adjusted) -> Floats:
    hidden = faults > 0
    rows = np.flatnonzero(hidden.any(axis=1))
    if not len(rows):
        return np.empty(0)
    some = Adjusted(adjusted.level[rows], adjusted.pattern[rows], adjusted.unit[rows])
    lowest = np.fmin.reduce(np.where(hidden[rows], np.nan, values[rows]), axis=1)
    floor = np.where(lowest >= 0, 0, -np.inf)[np.nonzero(hidden[rows])[0]]
    expected = np.maximum(some.expected(hidden[rows]), floor)
    return np.where(faults[hidden] == Fault.BEFORE_LAUNCH, np.nan, expected)
