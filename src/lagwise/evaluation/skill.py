"""How much better than a baseline the holdout was, and how sure that is."""

import numpy as np
from scipy.special import stdtrit

from lagwise.core.arrays import Floats, Ints
from lagwise.core.metrics import METRICS, Scored
from lagwise.core.outcome import Skill

_MOST_GROUPS = 40  # neighbouring origins are grouped beyond this


def skill(metric: str, winner: Scored, baselines: dict[str, Scored], origins: Ints) -> Skill:
    """Against the baseline that did better. `origins` names each row's origin, in time order.

    All series and steps of an origin count as one observation, since they miss together.
    """
    seen = np.isfinite(winner.actual)
    # Bias and coverage are not sizes of error, so a share of them removed means nothing.
    wanted = [metric] * (METRICS[metric].is_error or METRICS[metric].is_best_at_one)
    wanted += ["mase", "mae"] if winner.probabilities is None else ["log_loss"]
    name = next((n for n in wanted if np.isfinite(_loss(n, winner[seen]))), wanted[-1])
    # A tie goes to the first: with no season, seasonal naive is just naive.
    baseline = min(baselines, key=lambda key: _loss(name, baselines[key][seen]))
    ours, theirs = winner[seen], baselines[baseline][seen]

    def log_ratio(rows: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            ratio = np.float64(_loss(name, ours[rows])) / _loss(name, theirs[rows])
            return float(np.log(np.maximum(ratio, 1e-12)))

    ranks = np.unique(origins[seen], return_inverse=True)[1]
    count = min(int(ranks.max(initial=-1)) + 1, _MOST_GROUPS)
    groups = ranks * count // (ranks.max(initial=0) + 1)
    centre = log_ratio(groups >= 0)
    margin = _margin(np.array([log_ratio(groups != group) for group in range(count)]))
    value, low, high = (1 - np.exp(min(x, 50)) for x in (centre, centre + margin, centre - margin))
    sure = bool(np.isfinite([centre, margin]).all())
    return Skill(
        baseline=baseline,
        metric=name,
        value=value if np.isfinite(centre) else None,
        low=low if sure else None,
        high=high if sure else None,
    )


def _loss(name: str, rows: Scored) -> float:
    metric = METRICS[name]
    return float(metric.loss(metric.compute(rows), rows.levels)) if len(rows.actual) else np.nan


def _margin(left_out: Floats) -> float:
    """Half a 95% interval, from the statistic with each origin left out in turn (the jackknife).

    Only the slowest waves in that sequence are used to estimate its variance, which keeps the
    interval honest when neighbouring origins err alike (an equal-weighted cosine estimate).
    """
    n = len(left_out)
    if n < 2 or not np.isfinite(left_out).all():
        return np.nan
    waves = min(n - 1, max(3, round(0.8 * n ** (2 / 3))))
    cosines = np.cos(np.pi * np.outer(np.arange(1, waves + 1), np.arange(n) + 0.5) / n)
    variance = np.mean((np.sqrt(2 / n) * cosines @ ((n - 1) * left_out)) ** 2)
    return float(stdtrit(waves, 0.975) * np.sqrt(variance / n))
