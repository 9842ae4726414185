"""Newer values that are too large or too small across the file: other units, or part of a period.

Each rule also asks whether the history has ever looked like that, so that rough data passes.
"""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, ratio
from lagwise.data.delivery import Delivery, ends

_LOOK_BACK = 800  # steps, or eight seasons if that is more
_FEWEST = 8  # steps of history that say what is usual
_RESTATED = 1.2  # a smaller common factor in repeated rows is a revision
# Times the usual size that mean other units: kept up over many values, in a few, in a covariate.
_SUSTAINED, _SUDDEN, _IN_COVARIATE = 1.8, 4.0, 8.0
_SMALLEST_PART = 0.02  # less than this of the last step alone is other units, not a part of it
_LARGEST_PART, _DEVIATIONS = 0.7, 4.5


def changed_units(delivery: Delivery) -> str | None:
    for role in ("targets", "past", "future"):
        for at, column in enumerate(getattr(delivery.new, role).columns):
            if column.labels is not None:
                continue
            before, given = delivery.before(role)[..., at], delivery.given(role)[..., at]
            past = slice(delivery.end)
            if factor := _restated(before[:, past], given[:, past]):
                what = "the values that the run has for the same times"
            elif factor := _rescaled(before, given, delivery, role == "targets"):
                what = "the usual size"
            else:
                continue
            return (
                f"The units of {column.name!r} seem to have changed: across the file, its values "
                f"are about {float(f'{factor:.2g}'):,.10g} times {what}. Convert them."
            )
    return None


def unfinished_period(delivery: Delivery, expected: Floats) -> str | None:
    """The newest step's total, against the same point of earlier seasons and the forecast."""
    last = int(ends(delivery.given()).max()) - 1
    if last < delivery.end or delivery.kept.classes:
        return None
    panel = delivery.merged
    for at, name in enumerate(panel.targets.names):
        values = np.where(panel.excluded, np.nan, panel.targets.values[..., at])
        values = values[:, max(last - _look_back(delivery), 0) : last + 1]
        if (values < 0).any():
            continue
        shares = _shares_of_usual(values, panel.season)
        share = np.fmax(shares[-1], _share(values[:, -1], expected[: len(values), last, at]))
        if _is_part(float(share), shares[:-1]) and not _is_units(delivery, at):
            return (
                f"The last period, {delivery.time(last)}, looks unfinished: its total of {name!r} "
                f"is {share:.0%} of the usual. Send it when it is complete, or leave it out with "
                f'"data.end={delivery.time(last - 1)}".'
            )
    return None


def _restated(before: Floats, given: Floats) -> float | None:
    """The factor that nearly all repeated values have changed by, if there is one."""
    both = before * given > 0
    if both.sum() < 3:
        return None
    logs = np.log(given[both] / before[both])
    common = float(np.median(logs))
    agree = np.mean(np.abs(logs - common) <= 0.1 * abs(common))
    # The last step alone may have been unfinished, and is then completed by a common factor.
    is_last_only = not both[:, :-1].any() and 0 < common < -np.log(_SMALLEST_PART)
    is_units = abs(common) >= np.log(_RESTATED) and agree >= 0.8 and not is_last_only
    return float(np.exp(common)) if is_units else None


def _rescaled(before: Floats, given: Floats, delivery: Delivery, is_target: bool) -> float | None:
    """How many times the usual size the newest values are, if no earlier ones came near that."""
    end, season = delivery.end, delivery.kept.season
    known = np.where(np.isnan(given), before, given)[:, max(end - _look_back(delivery), 0) : end]
    sizes, fresh = _sizes(known), _sizes(np.where(np.isnan(before), given, np.nan)[:, end:])
    usual = pd.DataFrame(sizes[:, -max(4 * season, 28) :]).median(axis=1).to_numpy()[:, None]
    earlier, new = (_across_series(one / usual) for one in (sizes, fresh))
    if len(earlier) < _FEWEST or not len(new):
        return None
    low, high = np.quantile(earlier, [0.002, 0.998])
    newest, count = new[-3:], np.isfinite(fresh / usual).sum()
    is_sustained = len(new) >= 3 and count >= 20
    limit = _IN_COVARIATE if not is_target else _SUSTAINED if is_sustained else _SUDDEN
    margin = 1.2 if limit == _SUSTAINED else 2.0
    if (newest > max(limit, margin * high)).all():
        return float(np.median(newest))
    if (known < 0).any() and count < 20:  # a value near zero is then nothing special
        return None
    limit = 1 / _SMALLEST_PART if is_target and len(new) == 1 else limit
    return float(np.median(newest)) if (newest < min(1 / limit, low / margin)).all() else None


def _is_units(delivery: Delivery, target: int) -> bool:
    before, given = delivery.before()[..., target], delivery.given()[..., target]
    return _rescaled(before, given, delivery, True) is not None


def _sizes(values: Floats) -> Floats:
    """Zero is the same in all units, so it says nothing."""
    return np.where(values != 0, np.abs(values), np.nan)


def _across_series(ratios: Floats) -> Floats:
    """The median of each step that has a value."""
    return np.asarray(np.nanmedian(ratios[:, np.isfinite(ratios).any(axis=0)], axis=0))


def _shares_of_usual(values: Floats, season: int) -> Floats:
    """Each step's total over the same series' total one, two and three seasons before: the
    median of the three."""
    shares = np.full((3, values.shape[1]), np.nan)
    for row, lag in zip(shares, season * np.arange(1, 4), strict=True):
        row[lag:] = _share(values[:, lag:], values[:, :-lag])
    return np.asarray(pd.DataFrame(shares).median().to_numpy())


def _share(values: Floats, others: Floats) -> Floats:
    both = np.isfinite(values + others)
    return ratio(np.sum(values, axis=0, where=both), np.sum(others, axis=0, where=both))


def _is_part(share: float, earlier: Floats) -> bool:
    """Whether the share is far below its usual range, and hardly ever seen before."""
    earlier = earlier[np.isfinite(earlier)]
    if len(earlier) < _FEWEST or not share < _LARGEST_PART:
        return False
    logs = np.log(np.maximum(earlier, 1e-6))
    deviation = 1.48 * np.median(np.abs(logs - np.median(logs)))
    is_far = share < np.exp(np.median(logs) - _DEVIATIONS * deviation)
    return bool(is_far and np.mean(earlier <= 1.25 * share) < 0.02)


def _look_back(delivery: Delivery) -> int:
    return max(_LOOK_BACK, 8 * delivery.kept.season)
