"""Quantiles of intermittent demand around a forecast of its mean."""

import numpy as np

from lagwise.core.arrays import Bools, Floats, known_mean, ratio
from lagwise.core.forecasts import Forecasts, Origins
from lagwise.core.history import History, read
from lagwise.uncertainty.calibration import PRIOR

_STEPS = 120  # of history
SPARSE = 0.3  # the share of zeros from which a series is intermittent
_REGULAR = 0.4  # of the switches between zero and not that chance would give


def with_intermittent_band(
    made: Forecasts, history: History, origins: Origins, levels: tuple[float, ...]
) -> Forecasts:
    """For a series that is often zero, a band of errors around the mean would miss the zeros.

    Its demand is taken as a chance of any times a size (a hurdle model). Orders arrive at a rate
    in proportion to the forecast, and sizes are the recent ones, scaled so as to keep the mean.
    """
    window = read(
        history.panel.targets.values, origins.series, origins.at[:, None] + np.arange(-_STEPS, 0)
    )
    begun = np.maximum.accumulate(window > 0, axis=1)
    zeros, sales = ((window == 0) & begun).sum(axis=1), (window > 0).sum(axis=1)
    is_sparse = (zeros >= SPARSE * (zeros + sales)) & (sales > 0) & ~(window < 0).any(axis=1)
    live = np.where(begun, window, np.nan).swapaxes(1, 2)
    rows, targets = np.nonzero(is_sparse & ~has_regular_zeros(live, history.panel.season))
    if not len(rows):
        return made
    lines = rows, slice(None), targets
    share = (zeros[rows, targets] / (zeros + sales)[rows, targets])[:, None]
    found = _hurdle(window[lines], share, made.mean[lines].clip(0), np.array([0.5, *levels]))
    offsets, centres = made.offsets.copy(), made.arrays["centres"].copy()
    offsets[lines] = (found[..., 1:] - found[..., :1]) / PRIOR  # calibration widens them again
    centres[(*lines, 0)] = found[..., 0] - made.point[lines]
    return Forecasts(made.point, offsets, centres)


def has_regular_zeros(values: Floats, season: int) -> Bools:
    """Along the last axis: whether zeros come in runs or with the season, and so not by chance."""
    occurs = np.sign(np.abs(values))
    share = known_mean(occurs, -1)
    flips = [known_mean(np.abs(occurs[..., lag:] - occurs[..., :-lag]), -1) for lag in (1, season)]
    return np.asarray(np.fmin(*flips) < _REGULAR * 2 * share * (1 - share))


def _hurdle(window: Floats, zero_share: Floats, expected: Floats, levels: Floats) -> Floats:
    """Shaped (line, step, level)."""
    sizes = np.sort(np.where(window > 0, window, np.nan), axis=1)
    count, usual = np.isfinite(sizes).sum(axis=1)[:, None, None], np.nanmean(sizes, axis=1)[:, None]
    chance = 1 - zero_share ** (expected / (usual * (1 - zero_share)))
    above = np.nan_to_num(ratio(levels - (1 - chance[..., None]), chance[..., None]))
    ranks = (above.clip(0) * count).astype(int).clip(max=count - 1)
    found = (
        sizes[np.arange(len(sizes))[:, None, None], ranks]
        * ratio(expected, chance * usual)[..., None]
    )
    return np.where(above > 0, found, 0.0)
