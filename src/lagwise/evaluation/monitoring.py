"""Scores of issued forecasts, beside those that the holdout promised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Task
from lagwise.core.history import History, ratio
from lagwise.core.metrics import Scored, measure
from lagwise.core.outcome import probability_column
from lagwise.core.panel import Panel
from lagwise.evaluation.deterioration import FEW_SERIES, Rise, find_rise
from lagwise.evaluation.innovations import Newest
from lagwise.evaluation.issued import Cells

_CAP = 8  # times a series' promised error: in the test, one wild value counts for no more
_WORSE = 1.5
_SPREAD = 0.9  # of one absolute error, as a share of the mean
_MOST_ORIGINS = 400


@dataclass(frozen=True, eq=False)
class Losses:
    """The forecasts of a table that have an actual, an entry each. Of those that were issued
    again from one origin, the last counts."""

    rows: pd.DataFrame
    lines: Ints  # a number for each series and target
    at: Ints
    positions: Ints
    weights: Floats
    values: dict[str, Floats]  # error, each baseline's error and, for amounts, bias and coverage

    def means(self) -> dict[str, float]:
        means = _means(self.values, self.weights, np.zeros_like(self.at), 1)
        return {name: float(mean[0]) for name, mean in means.items()}


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores tables that have the holdout's columns. An error is scaled as in MASE; for a
    classifier it is 1 for a wrong label."""

    panel: Panel
    task: Task
    holdout: pd.DataFrame
    baselines: Sequence[str]

    @cached_property
    def promised(self) -> Losses:
        return self.losses(self.holdout)

    def losses(self, rows: pd.DataFrame) -> Losses:
        panel, cells = self.panel, Cells.of(rows, self.panel, self.task)
        lines, steps = cells.series * len(panel.targets) + cells.targets, rows["step"].to_numpy(int)
        keys = pd.DataFrame({"line": lines, "position": cells.positions, "step": steps})
        kept = rows["actual"].notna().to_numpy() & ~keys.duplicated(keep="last").to_numpy()
        weights = np.array(panel.attribute(panel.weight) if panel.weight else [1] * len(panel.ids))
        rows, positions = rows[kept], cells.positions[kept]
        at, own = positions - steps[kept] + 1, weights[cells.series[kept]].astype(float)
        return Losses(rows, lines[kept], at, positions, own, self._values(rows))

    def scores(self, rows: pd.DataFrame, earlier: pd.DataFrame | None, since: int) -> pd.DataFrame:
        """Means over the series, by origin and forecast position. `rows` are all forecasts of
        the positions from `since` on; the scores of earlier positions are kept."""
        table = self._by_origin(self.losses(rows))
        if earlier is not None:
            table = pd.concat([earlier[earlier["position"] < since], table])
        kept = table["at"].isin(np.unique(table["at"])[-_MOST_ORIGINS:])
        return table[kept].sort_values(["at", "position"], ignore_index=True)

    def over_time(self, scores: pd.DataFrame) -> pd.DataFrame:
        positions, groups = np.unique(scores["position"].to_numpy(int), return_inverse=True)
        values = {name: scores[name].to_numpy(float) for name in self.promised.values}
        means = _means(values, scores["weight"].to_numpy(float), groups, len(positions))
        return pd.DataFrame({"timestamp": self.panel.clock.times(positions), **means})

    def rise(
        self, scores: pd.DataFrame, recent: pd.DataFrame, backtest: pd.DataFrame
    ) -> Rise | None:
        """`recent` is the end of the log, and `backtest` has the winner's forecasts."""
        promised = self._by_step(self._by_origin(self.promised))
        lines, newest = len(np.unique(self.promised.lines)), None
        # After a gap, even a forecast's first error holds several steps' innovations.
        if 0 < lines <= FEW_SERIES and not (self.panel.classes or self.task.gap):
            past = pd.concat([table for table in (backtest, self.holdout) if len(table)])
            newest = Newest.of(past, recent, History(self.panel), self.task)
        return find_rise(promised, self._by_step(scores), self.panel.season, max(lines, 1), newest)

    def worse(self, lately: Losses) -> pd.DataFrame:
        """The series whose error is well above the holdout's, by more than chance would give
        any of so many."""
        before, now = self._by_line(self.promised), self._by_line(lately)
        times = ratio(now, before)
        noise = _SPREAD * np.sqrt(sum(1 / self._dates(one) for one in (self.promised, lately)))
        chance = np.exp(np.sqrt(2 * np.log(5 * len(times))) * noise)
        lines = np.flatnonzero(times > np.maximum(chance, _WORSE))
        lines = lines[np.argsort(-times[lines], kind="stable")]
        series, targets = np.divmod(lines, len(self.panel.targets))
        return pd.DataFrame(
            {
                "id": pd.array(self.panel.ids, dtype="str").take(series),
                "target": pd.array(self.panel.targets.names, dtype="str").take(targets),
                "promised": before[lines],
                "lately": now[lines],
                "ratio": times[lines],
            }
        )

    def metric(self, losses: Losses) -> float | None:
        """The run's own metric. A user's function is run, so the caller must trust it."""
        rows = losses.rows
        if classes := self.panel.classes:
            codes = pd.Index(classes).get_indexer(rows["actual"]).astype(float)
            probabilities = rows[list(map(probability_column, classes))].to_numpy(float)
            scored = Scored.of_classes(codes, probabilities)
        else:
            actual, point, scale = (rows[n].to_numpy(float) for n in ("actual", "point", "scale"))
            quantiles, levels = self._quantiles(rows), self.task.levels
            scored = Scored(actual, point, scale, quantiles, levels, weights=losses.weights)
        return measure(scored, self.task.metric).get(self.task.metric) if len(rows) else None

    def _values(self, rows: pd.DataFrame) -> dict[str, Floats]:
        columns = {"error": "point"} | {name: name for name in self.baselines}
        forecasts = {name: rows[column].to_numpy() for name, column in columns.items()}
        actual = rows["actual"].to_numpy()
        if self.panel.classes:
            return {name: (labels != actual).astype(float) for name, labels in forecasts.items()}
        scale, quantiles = rows["scale"].to_numpy(), self._quantiles(rows)
        return {name: ratio(np.abs(one - actual), scale) for name, one in forecasts.items()} | {
            "bias": ratio(forecasts["error"] - actual, scale),
            "coverage": ((quantiles[:, 0] <= actual) & (actual <= quantiles[:, -1])).astype(float),
        }

    def _quantiles(self, rows: pd.DataFrame) -> Floats:
        return np.column_stack([rows[f"q{level}"].to_numpy() for level in self.task.levels])

    @property
    def _line_count(self) -> int:
        return len(self.panel.ids) * len(self.panel.targets)

    def _by_line(self, losses: Losses) -> Floats:
        errors, equal = {"error": losses.values["error"]}, np.ones(len(losses.lines))
        return _means(errors, equal, losses.lines, self._line_count)["error"]

    def _dates(self, losses: Losses) -> Ints:
        """How many times of each line are scored, and at least one."""
        cells = np.unique(losses.positions * self._line_count + losses.lines)
        return np.bincount(cells % self._line_count, minlength=self._line_count).clip(1)

    def _tested(self, losses: Losses) -> Floats:
        """The errors of the series that the holdout had: a new one has broken no promise."""
        promised = self._by_line(self.promised)
        least = 1.0 if self.panel.classes else pd.Series(promised).median()
        return np.minimum(losses.values["error"], _CAP * np.maximum(promised, least)[losses.lines])

    def _by_origin(self, losses: Losses) -> pd.DataFrame:
        reach = self.task.gap + self.task.horizon
        pairs = losses.at * reach + losses.positions - losses.at
        pairs, groups = np.unique(pairs, return_inverse=True)
        at, ahead = np.divmod(pairs, reach)
        values = losses.values | {"tested": self._tested(losses)}
        means = _means(values, losses.weights, groups, len(pairs))
        weight = np.bincount(groups, losses.weights, len(pairs)).astype(float)
        return pd.DataFrame({"at": at, "position": at + ahead, "weight": weight, **means})

    def _by_step(self, scores: pd.DataFrame) -> pd.DataFrame:
        at, positions = scores["at"].to_numpy(int), scores["position"].to_numpy(int)
        origins, rows = np.unique(at, return_inverse=True)
        errors = np.full((len(origins), self.task.horizon), np.nan)
        errors[rows, positions - at - self.task.gap] = scores["tested"]
        return pd.DataFrame(errors, origins)


def _means(
    values: dict[str, Floats], weights: Floats, groups: Ints, count: int
) -> dict[str, Floats]:
    """Each group's weighted mean of each array, over the entries where that is defined."""

    def mean(one: Floats) -> Floats:
        own = np.isfinite(one) * weights
        total = np.bincount(groups, np.nan_to_num(one) * own, count)
        return ratio(total, np.bincount(groups, own, count))

    return {name: mean(one) for name, one in values.items()}
