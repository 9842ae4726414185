"""Newer data laid over the history that is kept, which may hold more series and more rows."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.panel import Columns, NamedPeriod, Panel
from lagwise.data.continuing import TIMED, grid_offset, placed
from lagwise.data.flags import with_closed_ends
from lagwise.data.limits import check_grid_size
from lagwise.data.reading import without_empty_series

_SAME = 1e-6  # of a value: a file written again may keep fewer digits


@dataclass(frozen=True, eq=False)
class Delivery:
    """`new` was read like `kept`. The result keeps that one's positions and order of series."""

    new: Panel
    kept: Panel

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.kept.ids, *self.new.ids)))

    @cached_property
    def offset(self) -> int:
        return grid_offset(self.new.clock, self.kept.clock)

    @property
    def end(self) -> int:
        """One past the last position that had a target before."""
        return int(self.kept.end.max())

    def time(self, position: int) -> str:
        return str(self.kept.clock.times(np.array([position])).astype(str)[0])

    def before(self, role: str = "targets") -> Floats:
        return self._aligned[role][0]

    def given(self, role: str = "targets") -> Floats:
        return self._aligned[role][1]

    def added(self, role: str = "targets") -> Bools:
        return np.asarray(np.isfinite(self.given(role)) & np.isnan(self.before(role)))

    def revised(self, role: str = "targets") -> Bools:
        before, given = self._aligned[role]
        return np.asarray(np.abs(given - before) > _SAME * np.abs(before))

    @cached_property
    def first_change(self) -> int:
        """The first position whose actual is new, revised or newly flagged."""
        roles = (role for role in ("targets", "closed", "ignored") if role in self._aligned)
        changed = [(self.added(r) | self.revised(r)).any(axis=(0, 2)) for r in roles]
        return int(np.flatnonzero(np.any(changed, axis=0)).min(initial=self.end))

    @cached_property
    def merged(self) -> Panel:
        """A given value replaces the kept one. An empty cell replaces nothing."""
        roles: dict[str, Any] = {}
        for role, (before, given) in self._aligned.items():
            values = np.where(self.added(role) | self.revised(role), given, before)
            roles[role] = Columns(getattr(self.new, role).columns, values)
        panel = replace(self.kept, ids=self.ids, calendar=self._calendar(), notes=(), **roles)
        return with_closed_ends(without_empty_series(panel))

    @cached_property
    def _aligned(self) -> dict[str, tuple[Floats, Floats]]:
        """For each role in use: the kept values and the given ones, in the result's shape."""
        length = max(
            self.kept.targets.values.shape[1], self.offset + self.new.targets.values.shape[1]
        )
        check_grid_size(len(self.ids), length, sum(len(getattr(self.new, r)) for r in TIMED))
        rows, aligned = pd.Index(self.ids).get_indexer(self.new.ids), {}
        for role in (*TIMED, "static", "attributes"):
            kept, new = getattr(self.kept, role), getattr(self.new, role)
            if not new.values.shape[0]:
                continue
            timed = role in TIMED
            before, given = np.full((2, len(self.ids), *[length] * timed, len(new)), np.nan)
            given[rows] = placed(new.values, self.offset, length) if timed else new.values
            if len(kept):
                before[: len(kept.values)] = (
                    placed(kept.values, 0, length) if timed else kept.values
                )
            aligned[role] = before, given
        return aligned

    def _calendar(self) -> tuple[NamedPeriod, ...]:
        """The new calendar knows only the delivered series, so the others keep their periods."""
        if self.new.calendar == self.kept.calendar:
            return self.kept.calendar
        absent = set(self.kept.ids) - set(self.new.ids)
        theirs = (
            replace(period, ids=tuple(one for one in period.ids or () if one in absent))
            for period in self.kept.calendar
        )
        return (*self.new.calendar, *(period for period in theirs if period.ids))


def ends(values: Floats) -> Ints:
    """One past each series' last value; 0 for a series with none."""
    seen = np.isfinite(values).any(axis=2)
    return np.asarray((seen * np.arange(1, seen.shape[1] + 1)).max(axis=1, initial=0))


def digest(panel: Panel) -> str:
    """Of a delivery's content. Unlike a run's fingerprint, it does not change as the history
    that the delivery is read against gains labels."""
    found = hashlib.sha256(repr((panel.ids, panel.clock.first, panel.calendar)).encode())
    for role in (getattr(panel, name) for name in (*TIMED, "static")):
        if len(role):
            found.update(np.nan_to_num(role.values + 0.0, nan=np.inf).tobytes())
    return found.hexdigest()[:16]
