"""The regular time grid: positions 0, 1, 2, ... and the timestamps that they stand for."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from lagwise.core.arrays import Ints


@dataclass(frozen=True)
class Clock:
    """Maps positions to times. Plain data, so that a run folder can hold it as JSON.

    For an integer time column, `first` and `freq` are integers. Otherwise `first` is an ISO
    timestamp and `freq` a pandas frequency. A `first` with a UTC offset means that steps are
    counted in absolute time and shown in `timezone`; without one, times are wall-clock times.
    """

    first: str | int
    freq: str | int
    timezone: str | None = None
    # In a table of events, positions are rows, and these are their times (dates in microseconds).
    events: tuple[int, ...] | None = field(default=None, hash=False, repr=False)

    @property
    def has_events(self) -> bool:
        return self.events is not None

    @property
    def has_dates(self) -> bool:
        return isinstance(self.first, str)

    @cached_property
    def step_seconds(self) -> float | None:
        """The mean length of a step, or None for an integer time column or for events."""
        if not self.has_dates or self.has_events:
            return None
        times = self.times(np.array([0, 20]))
        return float((times[1] - times[0]).total_seconds()) / 20

    def times(self, positions: Ints) -> pd.Index:
        """Times as users read them. Positions may lie before or after the data."""
        if self.has_events:
            return self._event_times[np.clip(positions, 0, len(self._event_times) - 1)]
        if isinstance(self.first, int):
            return pd.Index(self.first + np.asarray(positions, dtype=np.int64) * int(self.freq))
        low, high = int(np.min(positions, initial=0)), int(np.max(positions, initial=0))
        first = pd.Timestamp(self.first)
        # pandas has no frequency for "the 15th of each month": count month starts and shift them.
        anchor = to_offset(self.freq).rollback(first)
        before = pd.date_range(end=anchor, periods=1 - low, freq=self.freq, unit="us")[:-1]
        after = pd.date_range(anchor, periods=high + 1, freq=self.freq, unit="us")
        grid = (before.append(after) if low else after) + (first - anchor).as_unit("us")
        if first.tz is not None:
            grid = grid.tz_convert(self.timezone or "UTC")
        return grid[np.asarray(positions, dtype=np.int64) - low]

    def wall_times(self, positions: Ints) -> pd.DatetimeIndex:
        """Dates and times as a local clock shows them, with no time zone."""
        return pd.DatetimeIndex(self.times(positions)).tz_localize(None)

    @cached_property
    def _event_times(self) -> pd.Index:
        ticks = np.array(self.events, dtype=np.int64)
        if not self.has_dates:
            return pd.Index(ticks)
        times = pd.DatetimeIndex(ticks.astype("datetime64[us]"))
        return times.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else times
