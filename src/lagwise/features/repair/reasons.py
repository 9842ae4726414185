"""Signs that an odd value is real, and that a model can learn from it."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.history import read
from lagwise.features.repair.rows import Runs, median
from lagwise.features.windows import quantiles

_RARE = 2  # in times the distance from its median that a covariate keeps three times in four
_SHARE = 0.25  # of a departure, that a covariate's other unusual values must have brought


def recurring(signs: Floats, lags: Ints) -> Bools:
    """Runs that half repeat another of the same sign, one of these distances away."""
    found = np.zeros(signs.shape, dtype=bool)
    for sign in (1, -1):
        runs = Runs.of(signs == sign)
        run, row, column = runs.cells()
        others = column[:, None] + np.r_[lags, -lags]
        apart = (others < runs.start[run, None]) | (others >= runs.stop[run, None])
        repeats = ((read(signs, row, others) == sign) & apart).any(axis=1)
        found[row, column] = (np.bincount(run, repeats) >= runs.length / 2)[run]
    return found


def explained(suspects: Bools, level: Floats, covariate: Floats) -> Bools:
    """Runs at which a covariate was unusual, unless it was so at other times to no such effect."""
    runs = Runs.of(suspects)
    departure = np.nan_to_num(level - median(level)[:, None])
    own, centred = runs.mean(departure), covariate - median(covariate)[:, None]
    bar = _RARE * quantiles(np.abs(centred), 0.75)[0][:, None]
    found = np.zeros(len(own), dtype=bool)
    for unusual in (centred > bar, centred < -bar):
        others = unusual & ~suspects & np.isfinite(level)
        effect = ratio((departure * others).sum(axis=1), others.sum(axis=1))[runs.row]
        # Or most of its unusual values are themselves among the suspects.
        mostly = ((unusual & suspects).sum(axis=1) >= others.sum(axis=1))[runs.row]
        found |= (runs.mean(unusual) >= 0.5) & (mostly | (effect * own > _SHARE * own**2))
    return runs[found].mask(suspects.shape)
