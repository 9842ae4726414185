"""Totals and sample paths as the tables that users read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from lagwise.core.arrays import Bools, Floats, Ints
from lagwise.core.forecasts import Origins, Picks, Task
from lagwise.core.hierarchy import Hierarchy
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.settings.totals import TotalsSettings
from lagwise.core.spans import Spans
from lagwise.evaluation.future import coming_origins
from lagwise.evaluation.tables import keys
from lagwise.uncertainty.closures import closed
from lagwise.uncertainty.lines import Lines
from lagwise.uncertainty.paths import FEWEST_PATHS, Sampler
from lagwise.uncertainty.totals import Sums

_NAMED = 5


@dataclass(frozen=True, eq=False)
class Totals:
    """The totals from one origin, each a node and a target.

    `expected` says, by series and target, which must have a forecast for a total to be given.
    """

    history: History
    sampler: Sampler
    lines: Lines
    hierarchy: Hierarchy
    over: int | str | None
    at: int
    expected: Bools

    @cached_property
    def spans(self) -> Spans:
        return Spans.of(self.over, self.history.panel.clock, self.at, self.sampler.task)

    @cached_property
    def _members(self) -> sparse.csr_array:
        return self.hierarchy.for_targets(len(self.history.panel.targets))

    @cached_property
    def _rows(self) -> Ints:
        """The totals that have any member."""
        return np.flatnonzero(self._members @ self.expected.ravel())

    @cached_property
    def sums(self) -> Sums:
        columns = self.lines.columns(self.history.panel)
        return Sums(self.lines, self._members[self._rows][:, columns], self.spans)

    @cached_property
    def lacking(self) -> Bools:
        lacking = self.expected.copy()
        lacking[self.lines.series, self.lines.targets] = False
        return lacking

    @cached_property
    def _so_far(self) -> tuple[Floats, Ints]:
        """By series and target: the first period's actuals, and how many of them are missing."""
        panel, first = self.history.panel, min(int(self.spans.start[0]), self.at)
        values = panel.targets.values[:, first : self.at]
        begun = np.arange(first, self.at) >= panel.start[:, None]
        missing = np.isnan(values) & begun[..., None] & self.expected[:, None]
        series = np.flatnonzero(missing.any(axis=(1, 2)))
        task = replace(self.sampler.task, gap=first - self.at, horizon=self.at - first)
        missing[series] &= ~closed(self.history, Origins(series, 0 * series + self.at), task)
        return np.nansum(values, axis=1), missing.sum(axis=1)

    def table(self, count: int) -> pd.DataFrame:
        """From `count` paths. A total that lacks a member has no mean and no quantiles."""
        panel, spans, is_first = self.history.panel, self.spans, self.spans.steps == 0
        so_far, missing = (np.outer(self._summed(one), is_first) for one in self._so_far)
        lacking = self._summed(self.lacking).astype(int)
        known = np.where(lacking[:, None] > 0, np.nan, so_far)
        quantiles = known[..., None] + self.sums.quantiles(self.sampler, self.history, count)
        rows, span = np.indices(known.shape).reshape(2, -1)
        nodes, targets = np.divmod(self._rows[rows], len(panel.targets))
        levels = enumerate(self.sampler.task.levels)
        return pd.DataFrame(
            {
                "id": pd.array(self.hierarchy.ids, dtype="str").take(nodes),
                "target": pd.array(panel.targets.names, dtype="str").take(targets),
                "start": panel.clock.times(spans.start[span]),
                "end": panel.clock.times(spans.stop[span] - 1),
                "mean": (known + self.sums.mean).ravel(),
                **{f"q{level}": quantiles[..., at].ravel() for at, level in levels},
                "actual_so_far": so_far.ravel(),
                "complete": (spans.is_whole & (missing == 0) & np.isfinite(known)).ravel(),
                "lacking": lacking[rows],
            }
        )

    def notes(self) -> list[str]:
        panel, spans = self.history.panel, self.spans
        period = self.over if isinstance(self.over, str) else f"span of {self.over} steps"
        start, end = (panel.clock.times(one).astype(str) for one in (spans.start, spans.stop - 1))
        return [
            *_about(
                panel,
                np.asarray(self.lacking.any(axis=1)),
                "have no forecast for these dates, so each total that holds one is left empty",
            ),
            *_about(
                panel,
                np.asarray(self._so_far[1].any(axis=1)),
                f"lack actuals in the {period} that has begun. Its totals count only what was "
                "recorded, and have complete=False",
            ),
            *(
                f"The totals from {start[at]} to {end[at]} cover only part of their {period}, and "
                "have complete=False."
                for at in np.flatnonzero(~spans.is_whole)
            ),
        ]

    def _summed(self, values: Floats | Ints | Bools) -> Floats:
        return np.asarray(self._members @ values.ravel().astype(float))[self._rows]


def coming_totals(
    history: History, sampler: Sampler, lines: Lines, align: str, asked: TotalsSettings
) -> pd.DataFrame:
    """The totals of the real forecast, with `attrs["notes"]`.

    Groups are added up from the latest origin. With no groups, each series keeps its own dates.
    """
    panel, hierarchy = history.panel, Hierarchy.of(history.panel, asked.by)
    origins = coming_origins(panel, sampler.task, align)
    begun = np.isfinite(history.last(origins.series, origins.at))
    if asked.by:
        is_live = _is_live(panel, sampler.task)
        members = {int(origins.at.max()): is_live}
        notes = _about(panel, ~is_live, "ended long before the others, and add nothing to totals")
    else:
        members, notes = {int(at): origins.at == at for at in np.unique(origins.at)[::-1]}, []
    parts = [
        Totals(history, sampler, lines[lines.at == at], hierarchy, asked.over, at, expected)
        for at, some in members.items()
        if (expected := begun & some[:, None]).any()
    ]
    table = pd.concat([part.table(sampler.enough(lines)) for part in parts], ignore_index=True)
    table.attrs["notes"] = notes + parts[0].notes()
    return table


def with_absent(
    table: pd.DataFrame, run: Panel, newer: Panel, task: Task, asked: TotalsSettings
) -> pd.DataFrame:
    """Totals of `newer` data lack each of the run's live series that it leaves out."""
    absent = _is_live(run, task) & ~pd.Index(run.ids).isin(newer.ids)
    if not (asked.by and absent.any()):
        return table
    groups = Hierarchy.of(run, asked.by)
    lacking = pd.Series(groups.matrix @ absent, groups.ids).reindex(table["id"], fill_value=0)
    table = table.assign(lacking=table["lacking"] + lacking.to_numpy(int))
    table.loc[table["lacking"] > 0, ["mean", *(f"q{level}" for level in task.levels)]] = np.nan
    table["complete"] &= table["lacking"] == 0
    table.attrs["notes"] += _about(
        run,
        absent,
        "are not in the newer data, so each total that holds one is left empty. If they have "
        "ended, include their last rows",
    )
    return table


def paths_table(history: History, sampler: Sampler, lines: Lines, count: int) -> pd.DataFrame:
    """A row for each series, target, path and step."""
    drawn = sampler.paths(lines, history, max(count, FEWEST_PATHS))
    values = [part[..., :count].transpose(0, 2, 1).ravel() for _, part in drawn]
    task, origins = sampler.task, Origins(lines.series, lines.at)
    line, step = np.indices(lines.mean.shape).reshape(2, -1)
    cells = keys(history.panel, task.gap, Picks(origins[line], step, lines.targets[line]))
    order = np.arange(len(cells)).reshape(-1, 1, task.horizon).repeat(count, axis=1)
    table = cells[["id", "target", "timestamp"]].take(order.ravel()).reset_index(drop=True)
    path = np.tile(np.arange(1, count + 1, dtype=np.int32).repeat(task.horizon), len(lines))
    return table.assign(path=path, value=np.concatenate([np.empty(0), *values]))


def _is_live(panel: Panel, task: Task) -> Bools:
    return np.asarray(coming_origins(panel, task, "calendar").at == panel.end.max())


def _about(panel: Panel, some: Bools, what: str) -> list[str]:
    ids = [panel.ids[series] for series in np.flatnonzero(some)]
    listed = ", ".join(ids[:_NAMED]) + ", ..." * (len(ids) > _NAMED)
    return [f"{len(ids)} series ({listed}) {what}."] * bool(ids)
