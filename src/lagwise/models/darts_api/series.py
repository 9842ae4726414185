"""A panel, and forecasts from it, as sequences of Darts series that are built on demand."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries

from lagwise.core.clock import Clock
from lagwise.core.forecasts import Forecasts, Origins
from lagwise.core.history import History
from lagwise.core.panel import Panel

ID = "id"  # the key of a series' metadata that says which of a run's series it is


@lru_cache(maxsize=4)
def darts_times(clock: Clock, length: int) -> pd.Index:
    """The clock's first positions as Darts holds them: in UTC if they have a time zone, and as
    plain positions if they have no pandas frequency."""
    if not clock.has_dates and not clock.has_events:
        return pd.RangeIndex(
            int(clock.first), int(clock.first) + length * int(clock.freq), int(clock.freq)
        )
    if clock.has_events:
        return pd.RangeIndex(length)
    first = pd.Timestamp(clock.first)
    times = pd.date_range(
        first.tz_convert(None) if first.tz else first, periods=length, freq=clock.freq
    )
    return times if first.tz or times[0] == first else pd.RangeIndex(length)


class _OnDemand(Sequence[Any]):
    """Building thousands of series would take longer than forecasting them."""

    def __init__(self, count: int, build: Callable[[int], Any]) -> None:
        self._count, self._build = count, lru_cache(maxsize=1)(build)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        rows = range(self._count)[index]
        return [self._build(row) for row in rows] if isinstance(rows, range) else self._build(rows)


class PanelSeries(_OnDemand):
    """For each origin, its series' targets up to it."""

    def __init__(self, history: History, origins: Origins, ahead: int) -> None:
        super().__init__(len(origins), lambda row: self._series("targets", row))
        self.history, self.origins, self._ahead = history, origins, ahead

    def arguments(self) -> dict[str, Any]:
        """Darts' `series`, and the covariates that the panel has."""
        panel = self.history.panel
        has = {"past": len(panel.past), "future": len(panel.future) + len(panel.closed)}
        return {"series": self} | {
            f"{role}_covariates": _OnDemand(len(self), partial(self._series, role))
            for role in has
            if has[role]
        }

    def _series(self, role: str, row: int) -> TimeSeries:
        panel, series, at = self.history.panel, self.origins.series[row], int(self.origins.at[row])
        parts = [panel.future, panel.closed] if role == "future" else [getattr(panel, role)]
        known = np.hstack([part.values[series] for part in parts if len(part)])
        length = max(at + self._ahead, len(known)) if role == "future" else max(at, 1)
        values = np.full((length, known.shape[1]), np.nan)
        values[: len(known)] = known[:length]
        times = darts_times(panel.clock, max(length, len(known) + self._ahead))[:length]
        names = [name for part in parts for name in part.names]
        statics = _statics(panel, series) if role == "targets" else None
        return TimeSeries(
            times,
            values,
            components=names,
            static_covariates=statics,
            metadata={ID: panel.ids[series]},
            copy=False,
        )


def _statics(panel: Panel, series: int) -> pd.DataFrame | None:
    pairs = zip(panel.static.columns, panel.static.values[series], strict=True)
    return (
        pd.DataFrame([{c.name: c.shown(value) for c, value in pairs}])
        if len(panel.static)
        else None
    )


class BacktestSeries(_OnDemand):
    """What `historical_forecasts` gives for `PanelSeries`. `raw` has it all, before calibration."""

    def __init__(self, raw: Forecasts, build: Callable[[int], Any]) -> None:
        super().__init__(len(raw.point), build)
        self.raw = raw
