"""The regular time grid: positions 0, 1, 2, ... and the timestamps that they stand for."""

from dataclasses import dataclass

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

    @property
    def has_dates(self) -> bool:
        return isinstance(self.first, str)

    @property
    def step_seconds(self) -> float | None:
        """The mean length of a step, or None for an integer time column."""
        if not self.has_dates:
            return None
        times = self.times(np.array([0, 20]))
        return float((times[1] - times[0]).total_seconds()) / 20

    def times(self, positions: Ints) -> pd.Index:
        """Times as users read them. Positions may lie before or after the data."""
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
