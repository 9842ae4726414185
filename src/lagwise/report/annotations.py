"""Events, closures and repaired values, placed on a run's series and times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Ints
from lagwise.core.clock import Clock
from lagwise.report import marks, words
from lagwise.report.chart import ALL, Spec, label

# Where several fall on one value, the last of these is the one marked.
KINDS = {"event": "Event", "closure": "Closure", "repair": "Repair"}
PALETTE = {"Event": marks.AMBER, "Closure": marks.GREY, "Repair": marks.PINK}
HISTORY_MARKS = 500
_COLUMNS = ["kind", "name", "id", "target", "start", "end", "effect"]


@dataclass(frozen=True, eq=False)
class Annotations:
    """One target's annotations. `rows` gains `series` (or ALL), and `first` and `last` position."""

    rows: pd.DataFrame
    shape: tuple[int, int]  # series, positions

    @classmethod
    def of(
        cls, table: pd.DataFrame, target: str, ids: tuple[str, ...], times: pd.Index
    ) -> "Annotations":
        shape = len(ids), len(times)
        if table.empty:
            return cls(pd.DataFrame(columns=[*_COLUMNS, "series", "first", "last"]), shape)
        rows = table.reindex(columns=_COLUMNS)
        rows = rows[rows["target"].isna() | (rows["target"] == target)]
        rows = rows.assign(
            name=rows["name"].astype(object).fillna(rows["kind"]),
            series=pd.Index(ids).get_indexer(pd.Index(rows["id"], dtype=object)),
            first=_positions(rows["start"], times).clip(0),
            last=_positions(rows["end"].fillna(rows["start"]), times),
        )
        # What starts after the last forecast's time is on no chart.
        inside = (rows["last"] >= 0) & (_aligned(rows["start"], times) <= times[-1])
        return cls(rows[inside & (rows["id"].isna() | (rows["series"] != ALL))], shape)

    def covers(self, kind: str, series: Ints, positions: Ints) -> Bools:
        """Whether each value falls in an annotation of this kind."""
        return np.asarray(self._grid(self.rows["kind"].to_numpy() == kind)[series, positions] >= 0)

    def chart_columns(self, series: Ints, positions: Ints) -> dict[str, pd.Categorical]:
        """The `kind` and `mark` (name) of what falls on each value; no columns if nothing does."""
        if self.rows.empty or (found := self._marked[series, positions]).max(initial=-1) < 0:
            return {}
        texts = {"kind": self.rows["kind"].map(KINDS), "mark": self.rows["name"]}
        return {
            name: pd.Categorical(values).take(found, allow_fill=True)
            for name, values in texts.items()
        }

    def shared(self, first: int, end: int, series: int) -> pd.DataFrame:
        """The latest of those between two positions that apply to at least half of the series."""
        rows = self.rows[(self.rows["first"] >= first) & (self.rows["first"] < end)]
        if rows.empty:
            return rows
        weights = pd.Series(np.where(rows["series"] == ALL, series, 1), rows.index)
        counts = weights.groupby([rows["first"], rows["kind"], rows["name"]], observed=True).sum()
        return counts[2 * counts >= series].tail(HISTORY_MARKS).index.to_frame(index=False)

    @cached_property
    def _marked(self) -> Ints:
        kinds = self.rows["kind"].to_numpy()
        marked = np.full(self.shape, -1, np.int32)
        for grid in (self._grid(kinds == kind) for kind in KINDS if kind in kinds):
            np.copyto(marked, grid, where=grid >= 0)
        return marked

    def _grid(self, picked: Bools) -> Ints:
        """By series and position: the number of a picked row that covers it, or -1."""
        grid = np.full(self.shape, -1, np.int32)
        series, first, last = self.rows[["series", "first", "last"]].to_numpy(int).T
        lengths = (last - first + 1).clip(0) * picked
        row = np.repeat(np.arange(len(lengths)), lengths)
        position = first[row] + np.arange(len(row)) - (lengths.cumsum() - lengths)[row]
        everywhere = series[row] == ALL
        grid[:, position[everywhere]] = row[everywhere]
        grid[series[row[~everywhere]], position[~everywhere]] = row[~everywhere]
        return grid


def history_layer(marked: pd.DataFrame, times: pd.Index, clock: Clock) -> Spec:
    """Ticks along the top of a chart, for the rows of `Annotations.shared`."""
    at = times[marked["first"].to_numpy(int)]
    rows = zip(marks.ticks(at).tolist(), at, marked["kind"], marked["name"], strict=True)
    values = [
        {"time": tick, "when": words.moment(time, clock), "kind": KINDS[kind], "mark": label(name)}
        for tick, time, kind, name in rows
    ]
    shown = {KINDS[kind] for kind in marked["kind"]}
    encoding = {
        "x": marks.time_axis(clock),
        "y": {"value": 0},
        "y2": {"value": 10},
        "color": marks.colours("kind", {k: c for k, c in PALETTE.items() if k in shown}),
        "tooltip": marks.tips(when="Time", mark="Marked"),
    }
    return marks.layer("rule", encoding, strokeWidth=2.5) | {"data": {"values": values}}


def _aligned(moments: pd.Series, times: pd.Index) -> pd.Index:
    """Times that compare with the run's. One with no zone is read on the run's own clock."""
    if not isinstance(times, pd.DatetimeIndex):
        return pd.Index(moments, dtype="int64")
    index = pd.DatetimeIndex(moments).as_unit(times.unit)
    if index.tz is None:
        return index.tz_localize(times.tz, ambiguous=True, nonexistent="shift_forward")
    return index.tz_convert(times.tz)


def _positions(moments: pd.Series, times: pd.Index) -> Ints:
    """The step that each time falls in."""
    return np.asarray(times.searchsorted(_aligned(moments, times), side="right") - 1)
