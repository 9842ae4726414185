"""A run, one target at a time, with the look-ups that several sections need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Floats, Ints, ratio
from lagwise.core.clock import Clock
from lagwise.core.outcome import Outcome
from lagwise.report import marks, words
from lagwise.report.annotations import Annotations
from lagwise.report.effects import effects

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

    def latest_holdout(self, lengths: Ints) -> pd.DataFrame:
        """The last `lengths[series]` holdout rows of each series, in order."""
        series = self.holdout["series"].to_numpy()
        order = np.lexsort((self.holdout["position"].to_numpy(), series))
        from_end = np.bincount(series).cumsum()[series[order]] - np.arange(len(order))
        return self.holdout.iloc[order[from_end <= lengths[series[order]]]]

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The holdout rows that have an actual."""
        seen = self.holdout["actual"].notna()
        return self.holdout if seen.all() else self.holdout[seen]

    @cached_property
    def error_metric(self) -> str:
        """Errors are in the target's units, unless series of different sizes must be pooled."""
        return "mase" if self.is_rescaled and (self.scored["scale"] > 0).any() else "mae"

    def misses(self, forecast: str = "point") -> Floats:
        """The error of each scored row, by `error_metric`; NaN where it is undefined."""
        rows = self.scored
        miss = np.abs(rows[forecast].to_numpy(float) - rows["actual"].to_numpy(float))
        if self.error_metric == "mae":
            return np.asarray(miss)
        return ratio(miss, rows["scale"].to_numpy(float))

    def paired_misses(self, baseline: str) -> tuple[Floats, Floats]:
        """`misses` of the winner and of a baseline. The user's own forecast may have gaps."""
        other = self.misses(baseline)
        return np.where(np.isnan(other), np.nan, self.misses()), other

    @cached_property
    def covered(self) -> Bools:
        """Whether each scored row's actual lies in its band."""
        low, high = (self.scored[self.quantile_columns[end]] for end in (0, -1))
        return np.asarray(self.scored["actual"].between(low, high))

    def errors_by(self, groups: Ints, forecast: str = "point") -> pd.Series:
        """`error_metric` for each group of the scored rows, indexed by group in rising order."""
        return mean_by(groups, self.misses(forecast))

    @cached_property
    def series_scores(self) -> pd.DataFrame:
        """By series, worst first: model and baseline (errors), bias, coverage and values."""
        rows = self.scored
        series = rows["series"].to_numpy()
        scores = {
            "model": self.errors_by(series),
            "baseline": self.errors_by(series, self.outcome.summary.skill.baseline),
            "bias": mean_by(series, (rows["point"] - rows["actual"]).to_numpy(float)),
            "coverage": mean_by(series, self.covered),
            "values": rows["series"].value_counts(),
        }
        return pd.DataFrame(scores).loc[self.series_errors.index]

    @cached_property
    def series_errors(self) -> pd.Series:
        """`error_metric` by series, worst first, for those where it is defined."""
        errors = self.errors_by(self.scored["series"].to_numpy())
        return errors.dropna().sort_values(ascending=False, kind="stable")

    @cached_property
    def future(self) -> pd.DataFrame:
        return self.own_rows(self.outcome.forecast)

    @cached_property
    def explained(self) -> pd.DataFrame:
        """The terms of the explained holdout forecasts."""
        return self.own_rows(self.outcome.shap)

    @cached_property
    def explained_future(self) -> pd.DataFrame:
        return self.own_rows(self.outcome.forecast_shap)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The terms that move the explained holdout forecasts, comparable between series."""
        if self.explained.empty:
            return self.explained
        scales = self.holdout.groupby("series")["scale"].mean() if self.is_rescaled else None
        return effects(self.explained, scales)

    @cached_property
    def annotations(self) -> Annotations:
        return Annotations.of(self.outcome.annotations, self.target, self.ids, self.times)

    def time_columns(self, positions: Ints) -> dict[str, Any]:
        """A chart's `time` and `when` (its text) for each position."""
        codes, distinct = pd.factorize(positions)
        times = self.times[distinct]
        texts, names = pd.factorize(pd.Index([words.moment(t, self.clock) for t in times]))
        when = pd.Categorical.from_codes(texts[codes], names)
        return {"time": marks.ticks(times)[codes], "when": when}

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


def mean_by(groups: Ints, values: Floats | Bools) -> pd.Series:
    """The mean of each group's finite values, indexed by group in rising order."""
    lowest, seen = groups.min(initial=0), np.isfinite(values)
    codes = groups - lowest
    sums, counts = np.bincount(codes, np.where(seen, values, 0)), np.bincount(codes, seen)
    present = np.flatnonzero(np.bincount(codes))
    return pd.Series(ratio(sums, counts)[present], index=present + lowest)


def _locate(column: pd.Series, known: pd.Index) -> Ints:
    codes, distinct = pd.factorize(column)
    return np.asarray(known.get_indexer(distinct)[codes])
