"""Lays the folds and the holdout, once for a run. They follow from the data's length."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.horizons import earlier_starts, steps_from
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.core.settings.folds import BacktestSettings
from lagwise.core.splits import Fold, Splits
from lagwise.core.typed_time import compare_times
from lagwise.core.words import DAY

_FOLDS, _FEWEST_LEARNED = 3, 2
_FEWEST_DAYS = 6  # or horizons; with less data, origins cannot be a day apart
_HOLDOUT_SHARE, _BACKTEST_SHARE = 0.15, 0.4
# More origins than these add time and little certainty. A forecast is one series from one origin.
_MOST_HOLDOUT_ORIGINS, _MOST_HOLDOUT_FORECASTS = 28, 30_000
_MOST_FOLD_ORIGINS, _MOST_FOLD_FORECASTS, _MOST_FOLD_VALUES = 60, 400, 25_000


def default_horizon(panel: Panel) -> int:
    """A day of sub-daily data, two weeks of days, a quarter of weeks, a year of months."""
    days = (panel.clock.step_seconds or 0) / DAY
    usual = [(0, 12), (0.9, min(288, round(1 / days) if days else 1)), (6, 14), (27, 13), (89, 12)]
    steps = next((steps for longest, steps in usual if days <= longest), 4)
    return max(1, min(steps, int((panel.end - panel.start).max()) // 5))


def lay_splits(panel: Panel, settings: Settings, gap: int) -> Splits:
    """The holdout is one fold here; `with_refits` splits it once the winner's cost is known."""
    backtest, horizon = settings.backtest, settings.steps or default_horizon(panel)
    by_end = backtest.align == "end"
    length = int((panel.end - panel.start).max() if by_end else panel.end.max() - panel.start.min())
    length = _since_launch(panel, length, gap + horizon)
    day = _rehearsed_day(panel, horizon, gap, length)
    room = _Room(length, horizon, gap, len(panel.ids), len(panel.targets), backtest, day)

    count = room.holdout_origins(settings.holdout.origins)
    if room.is_cramped(count) and (partial := room.partial(settings.holdout.origins)):
        return Splits(horizon, gap, backtest.align, *partial)
    last, pitch = -room.whole_days(gap + horizon), room.whole_days(horizon)
    held = Fold(tuple(last - pitch * back for back in reversed(range(count))), room.window)
    stop = min(held.cutoff, _end_offset(panel, backtest))
    folds = room.folds(stop, count)
    if day > 1 and gap and not by_end:
        held = _in_local_time(held, panel, 0)
        folds = tuple(
            _in_local_time(fold, panel, min(stop, held.cutoff) - gap - horizon) for fold in folds
        )
    return Splits(horizon, gap, backtest.align, folds, (held,))


def _since_launch(panel: Panel, length: int, reach: int) -> int:
    """A long run of zeros before any series' first sale tests nothing, so no fold lies in it."""
    sold = int(panel.end.max() - (np.abs(panel.targets.values) > 0).any(axis=(0, 2)).argmax())
    return length if panel.classes or sold >= 0.75 * length else min(length, max(sold, 4 * reach))


def _rehearsed_day(panel: Panel, horizon: int, gap: int, length: int) -> int:
    """The steps in a day, where origins should fall at the real forecast's time of day; else 1.

    With no gap, a horizon of part of a day is forecast back to back, and so at any time.
    """
    day = DAY / (panel.clock.step_seconds or DAY)
    if (
        day % 1
        or not (gap or horizon % day == 0)
        or length < _FEWEST_DAYS * max(day, gap + horizon)
    ):
        return 1
    return int(day)


def _in_local_time(fold: Fold, panel: Panel, latest: int) -> Fold:
    """Origins before a clock change move, so as to keep the real one's time on the wall clock."""
    times = pd.DatetimeIndex(panel.clock.times(panel.end.max() + np.array([*fold.origins, 0])))
    if times.tz is None:
        return fold
    ahead = np.asarray((times.tz_localize(None) - times.tz_convert(None)).total_seconds())
    moved = np.array(fold.origins) + (ahead[-1] - ahead[:-1]) // panel.clock.step_seconds
    return Fold(tuple(np.minimum(moved, latest).astype(int).tolist()), fold.window)


def on_calendar(splits: Splits, span: str, panel: Panel) -> Splits:
    """Origins move to whole spans before the real one, such as to each local midnight. They stay
    as they are where the data has too few spans."""
    end, (held,), gap = int(panel.end.max()), splits.holdout, splits.gap
    count = (gap - splits.folds[0].cutoff) * 2 // splits.horizon + 2
    starts = earlier_starts(span, panel.clock, end + gap, count)
    if splits.align == "end" or not len(starts):
        return splits
    origins = np.sort(starts[starts + steps_from(span, panel.clock, starts) <= end]) - gap - end
    origins = origins[origins >= splits.folds[0].cutoff - splits.horizon // 2]
    if len(origins) <= len(held.origins):
        return splits
    earlier, last = np.split(origins, [-len(held.origins)])

    def nearest(fold: Fold) -> Fold:
        found = earlier[np.abs(earlier - np.array(fold.origins)[:, None]).argmin(axis=1)]
        return Fold(tuple(np.unique(found).tolist()), fold.window, stop=int(last[0]))

    folds = tuple(dict.fromkeys(map(nearest, splits.folds)))
    return replace(splits, folds=folds, holdout=(Fold(tuple(last.tolist()), held.window),))


def with_refits(splits: Splits, every: int) -> Splits:
    """Refit before every `every`-th origin of the holdout; 0 fits once."""
    origins = [origin for fold in splits.holdout for origin in fold.origins]
    size, window = every or len(origins), splits.holdout[0].window
    folds = tuple(Fold(tuple(origins[i : i + size]), window) for i in range(0, len(origins), size))
    return Splits(splits.horizon, splits.gap, splits.align, splits.folds, folds)


def steps(size: float, length: int) -> int:
    """A size in steps, or as a share of the data's length."""
    return size if isinstance(size, int) else max(1, round(size * length))


@dataclass(frozen=True)
class _Room:
    length: int
    horizon: int
    gap: int
    series: int
    targets: int
    asked: BacktestSettings
    day: int  # origins lie a whole number of these before the real one

    def whole_days(self, count: int) -> int:
        return -(-count // self.day) * self.day

    @property
    def window(self) -> int | None:
        return self._steps(self.asked.window)

    @property
    def min_train(self) -> int:
        least = max(4, self.gap + self.horizon // 2 + 2)
        return self._steps(self.asked.min_train) or self.window or least

    def holdout_origins(self, asked: float | None) -> int:
        pitch = self.whole_days(self.horizon)
        if asked is not None:
            return self._count(asked, pitch)
        most = min(_MOST_HOLDOUT_ORIGINS, max(3, _MOST_HOLDOUT_FORECASTS // self.series))
        # A verdict needs several origins, so short data gives up a larger share of itself.
        enough = min(5, int(2 * _HOLDOUT_SHARE * self.length / pitch))
        return int(np.clip(_HOLDOUT_SHARE * self.length // pitch, max(1, enough), most))

    def folds(self, stop: int, held: int) -> tuple[Fold, ...]:
        """Folds whose forecasts all end before the offset `stop`."""
        last = -self.whole_days(self.gap + self.horizon - stop)
        free = self.length + last - self.min_train  # how far before `last` an origin may lie
        if self.window is not None and self.window <= self.gap + 1:
            raise LagwiseError(f"backtest.window must be at least {self.gap + 2} steps.")
        # Unless told otherwise, leave the first fold enough to learn from.
        usual = max(
            0, min(free, max(2, int(_BACKTEST_SHARE * (self.length + stop)) - self.horizon // 2))
        )
        count = self.asked.folds or min(_FOLDS, usual + 1)
        stride = self._steps(self.asked.stride) or self._stride(usual, count)
        each = self._origins(usual, count, stride)
        pitch = each * stride + (self._steps(self.asked.skip) or 0)
        block = (each - 1) * stride
        if self.asked.folds is None:
            count = max(1, min(count, (free - block) // pitch + 1))
        if (count - 1) * pitch + block > free:
            raise self._too_short(count, each, (count - 1) * pitch + block - free, pitch, held)
        ends = [last - back * pitch for back in reversed(range(count))]
        return tuple(Fold(tuple(range(end - block, end + 1, stride)), self.window) for end in ends)

    def is_cramped(self, held: int) -> bool:
        """Whether there is no room for a whole fold, and the user has not asked for one."""
        asked = self.asked.model_dump(exclude={"gap", "align", "stride", "skip"}, exclude_none=True)
        needed = (
            self.min_train
            + self.whole_days(self.gap + self.horizon) * 2
            + self.whole_days(self.horizon) * (held - 1)
        )
        return self.length < needed and not asked

    def partial(self, asked: float | None) -> tuple[tuple[Fold, ...], tuple[Fold, ...]] | None:
        """One fold and a holdout that are scored on only as many steps as the data can spare."""
        count = 1 if asked is None else self._count(asked, self.horizon)
        spared = (
            min(self.horizon, max(1, self.length // 4)) if asked is None else count * self.horizon
        )
        held = tuple(range(-self.gap - spared, -self.gap, self.horizon))
        origin = held[0] - self.gap - min(self.horizon, max(1, (self.length + held[0]) // 3))
        if self.length + origin < self.gap + _FEWEST_LEARNED:
            return None
        return (Fold((origin,), stop=held[0]),), (Fold(held),)

    def _stride(self, usual: int, count: int) -> int:
        """A horizon, or less where the data is short: overlapping forecasts beat having few."""
        each = self.asked.origins if isinstance(self.asked.origins, int) else self._fewest_origins
        room = usual // max(1, count * each - 1) // self.day * self.day
        return int(np.clip(room, self.day, self.whole_days(self.horizon)))

    @property
    def _fewest_origins(self) -> int:
        return int(np.clip(40 // (self.series * self.targets), 1, 4))

    def _origins(self, usual: int, count: int, stride: int) -> int:
        if self.asked.origins is not None:
            return self._count(self.asked.origins, stride)
        values = self.series * self.targets * self.horizon
        most = min(
            _MOST_FOLD_ORIGINS, _MOST_FOLD_FORECASTS // self.series, _MOST_FOLD_VALUES // values
        )
        skipped = (count - 1) * (self._steps(self.asked.skip) or 0)
        return max(1, min(most, ((usual - skipped) // stride + 1) // count))

    def _steps(self, size: float | None) -> int | None:
        return None if size is None else steps(size, self.length)

    def _count(self, size: float, stride: int) -> int:
        """A number of origins, or as many as span a share of the data."""
        return size if isinstance(size, int) else max(1, steps(size, self.length) // stride)

    def _too_short(self, count: int, each: int, short: int, pitch: int, held: int) -> LagwiseError:
        fewer_folds, fewer_held = count + -short // pitch, held + -short // self.horizon
        horizon = self.horizon + -short // (held + 1)
        remedies = [
            *[f"backtest.folds={fewer_folds}"] * (fewer_folds >= 1),
            *[f"holdout.origins={fewer_held}"] * (fewer_held >= 1),
            *[f"horizon={horizon}"] * (horizon >= 1),
            f"{short} more steps of history",
        ]
        ended = f" and backtest.end={self.asked.end}" if self.asked.end else ""
        return LagwiseError(
            f"Too little history: the data has {self.length} steps, and {self.length + short} are "
            f"needed for horizon={self.horizon}{ended} ({self.min_train} to train on, {count} "
            f"fold(s) of {each} origin(s), and {held} in the holdout). "
            f"This would fit: {', or '.join(remedies)}."
        )


def _end_offset(panel: Panel, backtest: BacktestSettings) -> int:
    """The offset just after `backtest.end`. A date with no time of day includes that whole day."""
    if backtest.end is None:
        return 0
    if backtest.align == "end":
        raise LagwiseError("backtest.end is a date, so it needs backtest.align=calendar.")
    times = panel.clock.times(np.arange(panel.end.max()))
    return -int((compare_times(times, backtest.end, "backtest.end") > 0).sum())
