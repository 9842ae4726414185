"""Where an event falls in a panel: by rule, holiday list, the user's calendar or a covariate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.panel import Panel
from lagwise.features.events.rules import Event, rule_dates
from lagwise.features.events.steps import Steps, weekday
from lagwise.features.regions import holiday_dates, regions_of

# Days beside a day off: by that day's weekday, how far away they lie.
BESIDE = {"bridge": {1: -1, 3: 1}, "monday off": {5: 2, 6: 1}, "friday off": {5: -1}}
_NO_DAYS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Marks:
    """`amounts[rows[series], i]` is how much of the event lies at `positions[i]`, from 0 to 1."""

    rows: Ints
    positions: Ints
    amounts: Floats | Bools

    @classmethod
    def of(cls, rows: Ints, table: Floats | Bools) -> "Marks":
        positions = np.flatnonzero(table.any(axis=0))
        return cls(rows, positions, table[:, positions])

    def cells(self) -> tuple[Ints, Ints, Floats]:
        """The series, position and amount of each marked step, in that order."""
        series, index = np.nonzero((self.amounts > 0)[self.rows])
        return series, self.positions[index], self.amounts[self.rows[series], index].astype(float)

    def at(self, series: Ints, positions: Ints) -> tuple[Ints, Floats]:
        """Which of these steps are marked, and their amounts."""
        which = np.flatnonzero(np.isin(positions, self.positions, kind="table"))
        index = np.searchsorted(self.positions, positions[which])
        amounts = self.amounts[self.rows[series[which]], index].astype(float)
        return which[amounts > 0], amounts[amounts > 0]


class Marker:
    """Finds events in one panel. It reads no target."""

    def __init__(self, panel: Panel, steps: Steps, holidays: str | None) -> None:
        self.panel, self.steps = panel, steps
        regions = regions_of(panel, holidays if steps.days else None)
        self.regions = list(dict.fromkeys(regions))
        index = {region: row for row, region in enumerate(self.regions)}
        self._region_rows = np.array([index[region] for region in regions])
        self._marks: dict[Event, Marks] = {}

    @cached_property
    def holidays(self) -> list[Mapping[str, Ints]]:
        """For each region."""
        return [holiday_dates(one, self.steps.years) if one else {} for one in self.regions]

    def marks(self, event: Event) -> Marks:
        if event not in self._marks:
            self._marks[event] = self._find(event)
        return self._marks[event]

    def _find(self, event: Event) -> Marks:
        if event.kind in ("label", "other labels"):
            return Marks.of(np.arange(len(self.panel.ids)), self._labelled(event))
        if event.kind == "period":
            return self._periods(event)
        low, high = event.span
        spread = [(days[:, None] + np.arange(low, high + 1)).ravel() for days in self._dates(event)]
        table = np.array([self.steps.covered(np.unique(days), high - low + 1) for days in spread])
        return Marks.of(self._region_rows * (len(table) > 1), table)

    def _dates(self, event: Event) -> Iterator[Ints]:
        """For each region, or once for all."""
        if event.kind not in ("holiday", "other holidays", *BESIDE):
            yield rule_dates(event.kind, event.key, self.steps.years)
            return
        for named in self.holidays:
            if event.kind == "holiday":
                days = named.get(event.key[0], _NO_DAYS)
                yield days[~np.isin(days - 1, days)]  # the later days of a feast have own effects
            elif event.kind == "other holidays":
                apart = [named.get(name, _NO_DAYS) for name in event.key]
                yield np.setdiff1d(_joined(*named.values()), _joined(*apart))
            else:
                yield self._beside(event, _joined(*named.values()))

    def _beside(self, event: Event, listed: Ints) -> Ints:
        """The key holds fixed dates that act as days off, as 100 times the month plus the day."""
        found = (rule_dates("date", divmod(code, 100), self.steps.years) for code in event.key)
        off = _joined(listed, *found)
        beside = (off[weekday(off) == day] + n for day, n in BESIDE[event.kind].items())
        return np.setdiff1d(_joined(*beside), off)

    def _periods(self, event: Event) -> Marks:
        periods = [one for one in self.panel.calendar if one.name == event.key[0]]
        ends = np.array([(one.start, one.end) for one in periods], dtype="datetime64[D]")
        days = [np.arange(start, end + 1) for start, end in ends.astype(np.int64)]
        length = int(np.median([len(run) for run in days] or [1]))
        if shift := event.span[0]:
            days = [run[[0 if shift < 0 else -1]] + shift for run in days]
        scopes: dict[tuple[str, ...] | None, list[Ints]] = {None: []}
        for period, run in zip(periods, days, strict=True):
            scopes.setdefault(period.ids, []).append(run)
        table = np.zeros((len(self.panel.ids) if len(scopes) > 1 else 1, self.steps.length), "f4")
        for ids, runs in scopes.items():
            rows = slice(None) if ids is None else self._series_of(ids)
            table[rows] = np.maximum(table[rows], self.steps.covered(_joined(*runs), length))
        return Marks.of(np.arange(len(self.panel.ids)) * (len(table) > 1), table)

    def _series_of(self, ids: tuple[str, ...]) -> list[int]:
        return [series for name in ids for series in self._by_id.get(name, ())]

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for series, name in enumerate(self.panel.ids):
            found.setdefault(name, []).append(series)
        return found

    def _labelled(self, event: Event) -> Bools:
        """The key is the column and then labels: the one to mark, or those to leave out."""
        future, (name, *labels) = self.panel.future, event.key
        index = future.names.index(name)
        values, known = future.values[:, :, index], future.columns[index].labels
        codes = labels if known is None else [known.index(x) for x in labels if x in known]
        raised = np.isin(values, codes)
        if event.kind == "other labels":
            raised = ~raised & np.isfinite(values)
        if not (shift := event.span[0]):
            return raised
        days = self.steps.spans[0]
        source = np.searchsorted(days, days - shift)
        source = source + np.arange(len(days)) - np.searchsorted(days, days)  # at the same time
        known_day = (source < raised.shape[1]) & (days.take(source, mode="clip") == days - shift)
        moved = raised.take(source, axis=1, mode="clip") & known_day
        moved[:, : raised.shape[1]] &= ~raised
        return moved


def _joined(*days: Ints) -> Ints:
    return np.unique(np.concatenate([_NO_DAYS, *days]))
