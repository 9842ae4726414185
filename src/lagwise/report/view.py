"""A run, one target at a time, with the look-ups that several sections need."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.clock import Clock
from lagwise.core.metrics import METRICS, Scored
from lagwise.core.outcome import Outcome
from lagwise.report import words

MAX_TARGETS = 8


@dataclass(frozen=True, eq=False)
class View:
    outcome: Outcome
    index: int  # of the target
    time_bins: ClassVar[int] = 400  # points in a chart of the whole history
    has_sizes: ClassVar[bool] = True  # whether its series may differ in size

    @property
    def target(self) -> str:
        return self.outcome.panel.targets.names[self.index]

    @property
    def clock(self) -> Clock:
        return self.outcome.panel.clock

    @property
    def ids(self) -> tuple[str, ...]:
        return self.outcome.panel.ids

    @property
    def is_panel(self) -> bool:
        return len(self.ids) > 1

    @property
    def is_rescaled(self) -> bool:
        """Whether series are put on one scale before they are pooled."""
        return self.is_panel and self.has_sizes

    @property
    def values(self) -> Floats:
        """The target, shaped (series, position)."""
        return self.outcome.panel.targets.values[:, :, self.index]

    @cached_property
    def unit(self) -> str:
        return words.step_unit(self.clock)

    @cached_property
    def times(self) -> pd.Index:
        """The time of each position, to the end of the last forecast."""
        splits = self.outcome.splits
        return self.clock.times(np.arange(self.values.shape[1] + splits.gap + splits.horizon))

    @cached_property
    def quantile_columns(self) -> list[str]:
        return [f"q{level}" for level in self.outcome.settings.quantiles]

    @cached_property
    def sizes(self) -> Floats:
        """Each series' mean absolute value; zero where it has none."""
        seen = np.isfinite(self.values)
        return np.asarray(np.abs(self.values).sum(axis=1, where=seen) / seen.sum(axis=1).clip(1))

    def own_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """This target's rows, with `series` and `position` as indices into the panel."""
        if table.empty:
            return table.assign(series=0, position=0)
        if len(self.outcome.panel.targets) > 1:
            table = table[table["target"] == self.target]
        return table.assign(
            series=_locate(table["id"], pd.Index(self.ids)),
            position=_locate(table["timestamp"], self.times),
        )

    @cached_property
    def holdout(self) -> pd.DataFrame:
        return self.own_rows(self.outcome.holdout)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The holdout rows that have an actual."""
        seen = self.holdout["actual"].notna()
        return self.holdout if seen.all() else self.holdout[seen]

    @cached_property
    def error_metric(self) -> str:
        """Errors are in the target's units, unless series of different sizes must be pooled."""
        return "mase" if self.is_rescaled and (self.scored["scale"] > 0).any() else "mae"

    def measure_by(self, groups: Ints, metric: str, forecast: str = "point") -> pd.Series:
        """A metric for each group of the scored rows, indexed by group in rising order."""
        order = np.argsort(groups, kind="stable")
        keys, starts = np.unique(groups[order], return_index=True)
        banded = METRICS[metric].needs_quantiles
        levels = self.outcome.settings.quantiles if banded else ()
        quantiles = self.scored[self.quantile_columns if banded else []].to_numpy(float)[order]
        actual, point, scale = (
            self.scored[name].to_numpy(float)[order] for name in ("actual", forecast, "scale")
        )
        parts = map(slice, starts, [*starts[1:], len(order)])
        rows = (Scored(actual[at], point[at], scale[at], quantiles[at], levels) for at in parts)
        return pd.Series(map(METRICS[metric].compute, rows), index=keys, dtype=float)

    @cached_property
    def series_errors(self) -> pd.Series:
        """`error_metric` by series, worst first, for those where it is defined."""
        errors = self.measure_by(self.scored["series"].to_numpy(), self.error_metric)
        return errors.dropna().sort_values(ascending=False, kind="stable")

    @cached_property
    def by_size(self) -> Ints:
        """Series, largest first. Those with nothing to score, such as ended ones, come last."""
        unscored = ~np.isin(np.arange(len(self.ids)), self.scored["series"].unique())
        return np.lexsort((-self.sizes, unscored))

    def notable_series(self, limit: int) -> dict[int, str]:
        """Labels of all series, largest first; or, if too many, of the largest and the worst."""
        by_size = self.by_size.tolist()
        if len(by_size) <= limit:
            return {series: self.ids[series] for series in by_size}
        chosen = {series: f"{self.ids[series]} (large)" for series in by_size[: limit // 2]}
        worst = [series for series in self.series_errors.index[:limit] if series not in chosen]
        return chosen | {int(s): f"{self.ids[s]} (high error)" for s in worst[: limit // 2]}


def views(outcome: Outcome) -> list[View]:
    return [View(outcome, i) for i in range(min(len(outcome.panel.targets), MAX_TARGETS))]


def _locate(column: pd.Series, known: pd.Index) -> Ints:
    codes, distinct = pd.factorize(column)
    return np.asarray(known.get_indexer(distinct)[codes])
