"""Darts series as a panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from pandas.api.types import is_numeric_dtype

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.panel import Column, Columns, Panel
from lagwise.models.darts_api.series import ID, darts_times

Group = Sequence[TimeSeries] | None
_COMPARED = 100  # values, to tell which known series one is


@dataclass(frozen=True)
class Given:
    """The series of one call. Each list of covariates has one entry for each series."""

    series: Sequence[TimeSeries]
    past: Group
    future: Group

    @classmethod
    def of(cls, *given: Any) -> "Given":
        series, *covariates = ([one] if isinstance(one, TimeSeries) else one for one in given)
        if any(group is not None and len(group) not in (1, len(series)) for group in covariates):
            raise ValueError(
                "Give one series of covariates for each target series, or one for all."
            )
        return cls(series, *(g and list(g) * (len(series) // len(g)) for g in covariates))

    def __getitem__(self, index: int) -> "Given":
        past, future = (group and [group[index]] for group in (self.past, self.future))
        return Given([self.series[index]], past, future)


def to_panel(given: Given, like: Panel | None, fitting: bool) -> tuple[Panel, Ints]:
    """The panel, and the position after each series.

    `like` is the panel that the model knows. It lends its time zone, seasons, calendar and ids,
    and unless the model is `fitting` anew, its columns.
    """
    grid = _Grid(given)
    if like is not None and not grid.suits(like.clock):
        if not fitting:
            raise ValueError(
                f"The model was fitted on steps of {like.clock.freq}, and these series have others."
            )
        like = None
    known = like if not fitting else None
    closed = like.closed.names if like else ()
    targets = grid.role(given.series, known.targets if known else None)
    if like and like.classes:
        targets = replace(targets, columns=like.targets.columns)
    roles = (
        targets,
        grid.role(given.past, known.past if known else None),
        grid.role(given.future, known.future if known else None, closed),
    )
    matches = _matches(given.series, targets.values, grid, like)
    static = _static(given.series, known, matches)
    ids = tuple(
        like.ids[m] if like and m >= 0 else f"series {i + 1}" for i, m in enumerate(matches)
    )
    panel = Panel(ids, grid.clock(like), *roles, static, ())
    if like:
        panel = replace(
            panel,
            seasons=like.seasons,
            calendar=like.calendar,
            bounds=like.bounds,
            attributes=_of_matches(like.attributes, matches),
        )
    if like and closed and given.future and closed[0] in given.future[0].components:
        panel = replace(panel, closed=grid.role(given.future, like.closed))
    return panel, np.array([grid.position(one) + len(one) for one in given.series])


class _Grid:
    """The times that cover all the series of a call."""

    def __init__(self, given: Given) -> None:
        every = [one for group in (given.series, given.past, given.future) for one in group or ()]
        self._freq, self._count = every[0].freq, len(given.series)
        if any(one.freq != self._freq or not one.is_deterministic for one in every):
            raise ValueError("All series must have the same frequency, and hold no samples.")
        first, last = min(one.start_time() for one in every), max(one.end_time() for one in every)
        self._has_dates = every[0].has_datetime_index
        self.times = (
            pd.date_range(first, last, freq=self._freq)
            if self._has_dates
            else pd.RangeIndex(first, last + 1, self._freq)
        )

    def suits(self, clock: Clock) -> bool:
        own = darts_times(clock, 2)
        return bool((own.freq if isinstance(own, pd.DatetimeIndex) else own.step) == self._freq)

    def clock(self, like: Panel | None) -> Clock:
        first = self.times[0]
        if self._has_dates:
            in_utc = like is not None and pd.Timestamp(like.clock.first).tz is not None
            zone = like.clock.timezone if like else None
            return Clock(
                (first.tz_localize("UTC") if in_utc else first).isoformat(),
                self._freq.freqstr,
                zone,
            )
        if like is None or not (like.clock.has_dates or like.clock.has_events):
            return Clock(int(first), int(self._freq))
        if first:
            raise ValueError(
                "The run's times have no pandas frequency, so series are indexed from its first "
                "position, 0."
            )
        return like.clock

    def position(self, series: TimeSeries) -> int:
        found = int(self.times.get_indexer([series.start_time()])[0])
        if found < 0:
            raise ValueError("All series must lie on the same grid of times.")
        return found

    def role(self, group: Group, known: Columns | None, without: tuple[str, ...] = ()) -> Columns:
        own = [name for name in (group[0].components if group else ()) if name not in without]
        columns = tuple(Column(str(name)) for name in own) if known is None else known.columns
        values = np.full((self._count, len(self.times), len(columns)), np.nan)
        if columns and not group:
            raise ValueError(
                f"The model was fitted with the covariates {[c.name for c in columns]}. Give them "
                "too."
            )
        for row, one in zip(values, group or (), strict=False):
            start = self.position(one)
            row[start : start + len(one)] = one.values(copy=False)[
                :, _components(one, columns, without)
            ]
        return Columns(columns, values)


def _components(series: TimeSeries, columns: tuple[Column, ...], without: tuple[str, ...]) -> Ints:
    """By name, or by position where the names are all others, as lone components' often are."""
    found = series.components.get_indexer([column.name for column in columns])
    others = np.flatnonzero(~series.components.isin(without))
    if (found < 0).any() and not ((found < 0).all() and len(others) == len(columns)):
        raise ValueError(
            f"A series has the components {list(series.components)}, but the model needs "
            f"{[c.name for c in columns]}."
        )
    return np.asarray(others if (found < 0).any() else found)


def _matches(series: Sequence[TimeSeries], values: Floats, grid: _Grid, like: Panel | None) -> Ints:
    """Which of the known series each is, or -1: by its id, or else by its values."""
    if like is None:
        return np.full(len(series), -1)
    by_id = {name: index for index, name in enumerate(like.ids)}
    known = like.targets.values[..., 0]
    positions = darts_times(like.clock, known.shape[1]).get_indexer(grid.times)

    def match(one: TimeSeries, own: Floats) -> int:
        if (name := (one.metadata or {}).get(ID)) in by_id:
            return by_id[name]
        shared = np.flatnonzero(np.isfinite(own) & (positions >= 0))[-_COMPARED:]
        same = np.isclose(known[:, positions[shared]], own[shared], rtol=1e-6).all(axis=1)
        return (
            int(same.argmax())
            if (len(shared) and same.any()) or len(series) == len(known) == 1
            else -1
        )

    return np.array([match(one, own[:, 0]) for one, own in zip(series, values, strict=True)])


def _of_matches(role: Columns, matches: Ints) -> Columns:
    if not len(role):
        return replace(role, values=np.empty((len(matches), 0)))
    return replace(role, values=np.where(matches[:, None] >= 0, role.values[matches], np.nan))


def _static(series: Sequence[TimeSeries], known: Panel | None, matches: Ints) -> Columns:
    """A series that lacks a known static covariate takes that of its match."""
    table = pd.DataFrame(
        [
            {} if one.static_covariates is None else one.static_covariates.iloc[0].to_dict()
            for one in series
        ]
    )
    role = (
        _of_matches(known.static, matches)
        if known
        else Columns(
            tuple(
                Column(
                    name,
                    None if is_numeric_dtype(cells) else tuple(cells.dropna().map(str).unique()),
                )
                for name, cells in table.items()
            ),
            np.full(table.shape, np.nan),
        )
    )
    for column, values in zip(role.columns, role.values.T, strict=True):
        if column.name in table:
            values[:] = _codes(table[column.name], column.labels)
    return role


def _codes(cells: pd.Series, labels: tuple[str, ...] | None) -> Floats:
    if labels is None:
        return cells.to_numpy(float)
    # Darts holds whole numbers as floats.
    codes = pd.Index(labels).get_indexer(
        [f"{c:.15g}" if isinstance(c, float) else str(c) for c in cells]
    )
    return np.where(codes < 0, np.nan, codes)
