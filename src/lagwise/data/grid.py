"""Laying rows on a regular time grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from lagwise.core.arrays import Bools, Ints
from lagwise.core.clock import Clock
from lagwise.core.errors import LagwiseError
from lagwise.core.settings.data import DataSettings
from lagwise.core.typed_time import compare_times
from lagwise.data.frequency import DAY, infer_freq, parse_freq, step_ticks, ticks
from lagwise.data.limits import MAX_STEPS, check_limit
from lagwise.data.table import Table

SAMPLED_SERIES = 200


@dataclass(frozen=True, eq=False)
class Grid:
    clock: Clock
    positions: Ints  # of each different time
    resampled: bool = False
    own_freq: str | int | None = None  # the rows' step before resampling, if they had one
    full_counts: Ints | None = None  # how many such rows make up each position

    @property
    def length(self) -> int:
        return int(self.positions[-1]) + 1


def wall_times(times: pd.Index) -> pd.Index:
    return times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times


def within_bounds(times: pd.Index, settings: DataSettings) -> Bools:
    """Which times lie from `data.start` to `data.end`. A day or month counts in full."""
    inside = np.ones(len(times), dtype=bool)
    if settings.start is not None:
        inside &= compare_times(times, settings.start, "data.start") >= 0
    if settings.end is not None:
        inside &= compare_times(times, settings.end, "data.end") <= 0
    if not inside.any():
        raise LagwiseError(
            f"data.start and data.end leave no rows: the data runs from {times[0]} to {times[-1]}."
        )
    return inside


def lay_grid(
    table: Table, codes: Ints, times: pd.Index, series: Ints, settings: DataSettings, sparse: bool
) -> Grid:
    """Row i of `table` is at `times[codes[i]]`. `sparse` rows may skip most steps."""
    name = settings.time[0]
    gaps = _gaps(codes, times, series)
    found = infer_freq(times, gaps) if len(gaps) else None
    if settings.freq is None:
        if found is None:
            raise LagwiseError(f"Column {name!r} of {table.name} holds only one time, {times[0]}.")
        _check_strays(table, name, codes, times)
        return _exact(times, found) or _refuse_uneven(table, name, codes, times, found)
    wanted = parse_freq(settings.freq, found if isinstance(times, pd.DatetimeIndex) else found or 1)
    if not sparse:
        _check_strays(table, name, codes, times)
    ratio = step_ticks(wanted) / step_ticks(found or wanted)
    if ratio < 0.7 and gaps.min() > 1.5 * step_ticks(wanted) and not sparse:
        raise LagwiseError(
            f"data.freq={settings.freq} is finer than {table.name}, whose step is {found}. "
            f"Use data.freq={found} or a coarser one."
        )
    if grid := _exact(times, wanted):
        return grid
    # A plain W or M means weekly or monthly, on whichever day the rows fall.
    if found and 0.95 < ratio < 1.05 and (grid := _exact(times, found)):
        return grid
    return _resample(times, wanted, found if found and ratio > 1.05 else None)


def _gaps(codes: Ints, times: pd.Index, series: Ints) -> Ints:
    sampled = series < SAMPLED_SERIES
    owner, place = np.divmod(np.unique(series[sampled] * len(times) + codes[sampled]), len(times))
    gaps = np.diff(ticks(times)[place])[np.diff(owner) == 0]
    return gaps if len(gaps) else np.diff(ticks(times))


def _check_strays(table: Table, name: str, codes: Ints, times: pd.Index) -> None:
    """Refuse a few times that lie far from all the others, as a mistyped year does."""
    if len(times) < 10:
        return
    counts = ticks(times).astype(float)
    few = max(len(times) // 100, 2)
    low, high = counts[few], counts[-few - 1]
    reach = max(2 * (high - low), 50 * np.median(np.diff(counts)))
    stray = (counts < low - reach) | (counts > high + reach)
    if stray.any():
        what = f"has times far from the rest ({times[~stray][0]} to {times[~stray][-1]})"
        remedy = "Correct them, or leave them out with data.start and data.end."
        raise table.fault(name, stray[codes], what, remedy)


def _clock(first: pd.Timestamp | int, freq: str | int) -> Clock:
    if not isinstance(first, pd.Timestamp):
        return Clock(int(first), freq)
    if first.tz is None:
        return Clock(first.isoformat(), freq)
    zone = str(first.tz)
    return Clock(first.tz_convert("UTC").isoformat(), freq, zone)


def _steps(times: pd.Index, freq: str | int) -> int:
    """At least as many steps as `times` span."""
    steps = (float(ticks(times)[-1]) - float(ticks(times)[0])) / step_ticks(freq)
    remedy = "Look for a mistyped date, set data.start and data.end, or set a coarser data.freq."
    check_limit(steps, MAX_STEPS, f"steps of {freq} from {times[0]} to {times[-1]}", remedy)
    return int(steps * 1.01) + 5


def _exact(times: pd.Index, freq: str | int) -> Grid | None:
    """The grid from the first time on, if every time is on it."""
    clock = _clock(times[0], freq)
    if isinstance(freq, str) and not to_offset(freq).is_on_offset(times[0]):
        mid_month = to_offset(freq).name.startswith(("MS", "QS", "YS")) and 1 < times[0].day <= 28
        if not mid_month or (times.day != times[0].day).any():
            return None
        if not to_offset(freq).is_on_offset(times[0].replace(day=1)):
            return None
    positions = clock.times(np.arange(_steps(times, freq))).get_indexer(times)
    return None if (positions < 0).any() else Grid(clock, positions)


def _off_step(times: pd.Index, freq: str | int) -> Bools:
    """Times whose place within a step is not the usual one."""
    name, counts = str(freq), ticks(times)
    if not any(unit in name for unit in "MQY") or "W-" in name:
        places = counts % round(DAY if freq == "B" else step_ticks(freq))
    else:
        days = np.where(times.is_month_end & ("E" in name.split("-")[0]), 31, times.day)
        places = counts % DAY + DAY * days.astype(np.int64)
    odd = np.asarray(places != pd.Series(places).mode()[0])
    return odd if odd.any() else ~odd


def _refuse_uneven(table: Table, name: str, codes: Ints, times: pd.Index, freq: str | int) -> Grid:
    # Calendar weeks keep a row that a holiday moved from Monday to Tuesday in its own week.
    remedy = "W" if str(freq).startswith("W-") else freq
    zone = " If they are local days written in UTC, set data.timezone." * bool(
        getattr(times, "tz", None)
    )
    raise table.fault(
        name,
        _off_step(times, freq)[codes],
        f"has times that are off its usual step of {freq}",
        f"Correct them, or gather rows into steps with data.freq={remedy} (or a coarser one) and "
        f"data.aggregate=mean or sum.{zone}",
    )


def _period_labels(times: pd.Index, freq: str | int) -> pd.Index:
    """The period that each of the sorted `times` falls in, labelled as pandas does."""
    if isinstance(freq, int):
        return times[0] + (times - times[0]) // freq * freq
    sizes = pd.Series(0, index=times).resample(freq).size()
    return sizes.index.repeat(sizes.to_numpy()).as_unit("us")


def _resample(times: pd.Index, freq: str | int, found: str | int | None) -> Grid:
    _steps(times, freq)
    local = wall_times if step_ticks(freq) >= DAY else lambda index: index
    labels = _period_labels(local(times), freq)
    periods = labels.unique().sort_values()
    grid = _exact(periods, freq)
    if grid is None:
        raise LagwiseError(f"The rows cannot be gathered by data.freq={freq}. Try h, D, W or MS.")
    positions = grid.positions[periods.get_indexer(labels)]
    own = (
        _exact(times, found)
        if found and np.ptp(ticks(times)) < MAX_STEPS * step_ticks(found)
        else None
    )
    if own is None or found is None:
        return Grid(grid.clock, positions, resampled=True)
    # Count the file's own steps in each period, including those before and after its rows.
    margin = min(int(1.2 * step_ticks(freq) / step_ticks(found)) + 2, MAX_STEPS)
    steps = local(own.clock.times(np.arange(-margin, own.length + margin)))
    edges = ticks(grid.clock.times(np.arange(-1, grid.length + 1)))
    if labels[0] > local(times)[0] or (labels > local(times)).any():  # labelled by their last day
        edges = edges[:-1] + DAY
    else:
        edges = edges[1:]
    counts = np.diff(np.searchsorted(np.sort(ticks(steps)), edges))
    return Grid(grid.clock, positions, True, found, counts)
