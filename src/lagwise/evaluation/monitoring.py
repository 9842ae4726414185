"""Scores of issued forecasts, beside those that the holdout promised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lagwise.core.forecasts import Task
from lagwise.core.history import ratio
from lagwise.core.metrics import Scored, measure
from lagwise.core.outcome import probability_column
from lagwise.core.panel import Panel
from lagwise.evaluation.deterioration import Rise, find_rise
from lagwise.evaluation.issued import KEYS, Cells

_LINE = ["id", "target"]
_CAP = 8  # times a series' promised error: in the test, one wild value counts for no more
_WORSE = 1.5
_SPREAD = 0.9  # of one absolute error, as a share of the mean
_MOST_ORIGINS = 400


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores tables that have the holdout's columns. An error is scaled as in MASE; for a
    classifier it is 1 for a wrong label."""

    panel: Panel
    task: Task
    holdout: pd.DataFrame
    baselines: Sequence[str]

    @property
    def measures(self) -> list[str]:
        return ["error", *self.baselines, *["bias", "coverage"] * (not self.panel.classes)]

    def means(self, rows: pd.DataFrame) -> dict[str, float]:
        means = _weighted(self._losses(rows).assign(all=0), ["all"], self.measures)
        return {
            name: float(means[name].iloc[0]) if len(means) else np.nan for name in self.measures
        }

    def scores(self, rows: pd.DataFrame, earlier: pd.DataFrame | None, since: int) -> pd.DataFrame:
        """Means over the series, by origin and forecast position. The rows must hold all
        forecasts of the positions from `since` on; those of earlier positions are kept."""
        losses = self._losses(rows)
        fresh = self._by_origin(losses[losses["position"] >= since])
        table = (
            fresh if earlier is None else pd.concat([earlier[earlier["position"] < since], fresh])
        )
        kept = table["at"].isin(np.unique(table["at"])[-_MOST_ORIGINS:])
        return table[kept].sort_values(["at", "position"], ignore_index=True)

    def over_time(self, scores: pd.DataFrame) -> pd.DataFrame:
        table = _weighted(scores, ["position"], self.measures)
        times = self.panel.clock.times(table["position"].to_numpy(int))
        return table[self.measures].assign(timestamp=times)

    def rise(self, scores: pd.DataFrame) -> Rise | None:
        promised = self._by_origin(self._losses(self.holdout))
        return find_rise(self._by_step(promised), self._by_step(scores), self.panel.season)

    def worse(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The series whose error is well above the holdout's, by more than chance would give
        any of so many."""
        lately = _by_line(self._losses(rows))
        both = lately.join(self._promised, how="inner", rsuffix="_promised")
        times = ratio(both["error"].to_numpy(), both["error_promised"].to_numpy())
        noise = _SPREAD * np.sqrt(1 / both["dates"] + 1 / both["dates_promised"])
        chance = np.exp(np.sqrt(2 * np.log(5 * max(len(both), 1))) * noise)
        table = pd.DataFrame(
            {"promised": both["error_promised"], "lately": both["error"], "ratio": times}
        )
        table = table[times > np.maximum(chance, _WORSE)]
        return table.sort_values("ratio", ascending=False).reset_index()

    def metric(self, rows: pd.DataFrame) -> float | None:
        """The run's own metric. A user's function is run, so the caller must trust it."""
        rows = _scorable(rows)
        if classes := self.panel.classes:
            codes = pd.Index(classes).get_indexer(rows["actual"]).astype(float)
            rows = rows[list(map(probability_column, classes))]
            scored = Scored.of_classes(codes, rows.to_numpy(float))
        else:
            numbers = (rows[name].to_numpy(float) for name in ("actual", "point", "scale"))
            actual, point, scale = numbers
            quantiles = rows[self._quantiles].to_numpy(float)
            levels, weights = self.task.levels, self._weights(rows)
            scored = Scored(actual, point, scale, quantiles, levels, weights=weights)
        return measure(scored, self.task.metric).get(self.task.metric) if len(rows) else None

    @property
    def _quantiles(self) -> list[str]:
        return [f"q{level}" for level in self.task.levels]

    @cached_property
    def _promised(self) -> pd.DataFrame:
        return _by_line(self._losses(self.holdout))

    def _losses(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = _scorable(rows)
        positions = Cells.of(rows, self.panel, self.task).positions
        table = rows[_LINE].assign(
            position=positions, at=positions - rows["step"] + 1, weight=self._weights(rows)
        )
        forecasts = {"error": "point"} | {name: name for name in self.baselines}
        if self.panel.classes:
            wrong = {n: (rows[c] != rows["actual"]).astype(float) for n, c in forecasts.items()}
            return table.assign(**wrong)
        actual, scale = rows["actual"], rows["scale"].where(rows["scale"] > 0)
        return table.assign(
            **{name: (rows[column] - actual).abs() / scale for name, column in forecasts.items()},
            bias=(rows["point"] - actual) / scale,
            coverage=actual.between(rows[self._quantiles[0]], rows[self._quantiles[-1]]) * 1.0,
        )

    def _weights(self, rows: pd.DataFrame) -> np.ndarray:
        if not self.panel.weight:
            return np.ones(len(rows))
        weights = np.array(self.panel.attribute(self.panel.weight), dtype=float)
        return np.asarray(weights[pd.Index(self.panel.ids).get_indexer(rows["id"])])

    def _by_origin(self, losses: pd.DataFrame) -> pd.DataFrame:
        """`tested` is the error of the series that the holdout had: new ones broke no promise."""
        promised = self._promised["error"]
        own = losses[_LINE].join(promised, on=_LINE)["error"]
        tested = np.minimum(losses["error"], _CAP * own.clip(lower=promised.median()))
        tested = losses["error"].where(own.notna()) if self.panel.classes else tested
        return _weighted(
            losses.assign(tested=tested), ["at", "position"], [*self.measures, "tested"]
        )

    def _by_step(self, scores: pd.DataFrame) -> pd.DataFrame:
        steps = scores.assign(step=scores["position"] - scores["at"] - self.task.gap)
        table = steps.pivot(index="at", columns="step", values="tested")
        return table.reindex(columns=range(self.task.horizon)).astype(float)


def _scorable(rows: pd.DataFrame) -> pd.DataFrame:
    """Of forecasts that were issued again from one origin, the last one counts."""
    return rows[rows["actual"].notna()].drop_duplicates([*KEYS, "origin"], keep="last")


def _weighted(table: pd.DataFrame, by: list[str], names: list[str]) -> pd.DataFrame:
    """The weighted mean of each column where it is defined, and the group's whole weight."""
    groups, weight = [table[key] for key in by], table["weight"]
    sums = table[names].mul(weight, axis=0).groupby(groups).sum()
    weights = table[names].notna().mul(weight, axis=0).groupby(groups).sum()
    means = sums / weights.where(weights > 0)
    return means.assign(weight=weight.groupby(groups).sum()).reset_index()


def _by_line(losses: pd.DataFrame) -> pd.DataFrame:
    return losses.groupby(_LINE).agg(error=("error", "mean"), dates=("position", "nunique"))
