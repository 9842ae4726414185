"""Whether the point forecast is a median or a mean, where the user names no metric."""

import numpy as np

from lagwise.core.arrays import Ints, known_mean, ratio
from lagwise.core.forecasts import Origins
from lagwise.core.history import History, read
from lagwise.core.panel import Panel
from lagwise.evaluation.baselines import is_sparse
from lagwise.uncertainty.quantiles import recent_skew

_MUCH = 0.15  # of the total, that a sum of medians may fall short by
_MOST_SERIES, _STEPS = 2000, 120


def reason_for_means(panel: Panel, stops: Ints) -> str | None:
    """Why medians would not add up, from the values before `stops`.

    Peaks that follow a future covariate look like skew, and medians do forecast them. So with
    such covariates only sparse data counts.
    """
    if panel.classes or (len(panel.future) and not is_sparse(panel, stops)):
        return None
    series = np.arange(len(stops))[:: -(-len(stops) // _MOST_SERIES)]
    origins = Origins(series, np.minimum(stops, panel.end)[series])
    recent = read(panel.targets.values, series, origins.at[:, None] + np.arange(-_STEPS, 0))
    if (recent < 0).any():
        return None
    shares = ratio(
        recent_skew(History(panel), origins),
        known_mean(recent, 1),
    )
    if not np.isfinite(shares).any() or (short := float(np.nanmean(shares.clip(-1, 1)))) < _MUCH:
        return None
    return (
        f"The data is so sparse or skewed that medians would fall about {short:.0%} short of a "
        "series' total. "
        "So point is the mean, and is judged by RMSSE. For the median, read q0.5 or set "
        "metric=mase."
    )


def holds_counts(panel: Panel, stops: Ints) -> bool:
    values = panel.targets.values[np.arange(panel.targets.values.shape[1]) < stops[:, None]]
    values = values[np.isfinite(values)]
    return not panel.classes and bool(((values == values.round()) & (values >= 0)).all())
