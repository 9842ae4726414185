"""One run's data and folds, and the work that the search and its workers do on them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Training,
)
from lagwise.core.history import History
from lagwise.core.metrics import METRICS, measure
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.core.splits import Fold, Splits
from lagwise.core.trial import Candidate, Score
from lagwise.evaluation.amounts import Amounts
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.window import EvaluationWindow, mix
from lagwise.models.families import family
from lagwise.models.members import blended, forecaster, members

# Of a larger fold, every candidate is scored on the same seeded sample of this many forecasts.
MOST_SCORED = 2000
_FEWEST_LOCAL = 4  # series of a cheap round, for a family with a model for each


@dataclass(frozen=True)
class Fitted:
    """One member, fitted once."""

    state: State
    forecasts: Forecasts | None
    annotations: Annotations
    fit_seconds: float


@dataclass(frozen=True, eq=False)
class Backtest:
    panel: Panel
    splits: Splits
    task: Task
    model: Mapping[str, Any]  # as the user gave it

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers work out what is cached faster than it could be sent."""
        return Backtest, (self.panel, self.splits, self.task, self.model)

    @cached_property
    def history(self) -> History:
        return History(self.panel)

    @property
    def kind(self) -> Amounts:
        return kind_of(self.panel)

    @cached_property
    def _space(self) -> Any:
        kind = family(self.model["family"]).load("space")
        return kind(self.model, self.panel, self.splits, self.task)

    def searched(self) -> Mapping[str, Any]:
        """The model's settings, with the default search space filled in."""
        if not self.model.get("members"):
            return dict(self._space.searched())
        return blended(_given_weights(self.model), members(self.model)[1])

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        repaired = [self._space.repair(one) for one in members(values)[1]]
        weights = _given_weights(values)
        return next((r for r in repaired if isinstance(r, str)), None) or blended(weights, repaired)

    def cost(self, candidate: Candidate) -> float:
        return sum(self._space.cost(ModelConfig(**one)) for one in members(candidate.values)[1])

    def before(self, fold: Fold) -> "Backtest":
        """`cost` is for the data before the holdout. This job's is for the data before `fold`."""
        return replace(self, splits=replace(self.splits, holdout=(fold,)))

    def window(self, folds: Sequence[Fold]) -> EvaluationWindow:
        """Every series that has begun, from each of these folds' origins."""
        offsets = np.array([origin for fold in folds for origin in fold.origins])
        at = self.splits.anchors(self.panel) + offsets[:, None]
        which, series = np.nonzero(at > self.panel.start)
        origins = Origins(series, at[which, series])
        return self.kind.window(self.history, self.task, origins, offsets[which])

    def fold_window(self, fold: int, fidelity: float = 1.0) -> EvaluationWindow:
        """The forecasts that a fold scores. A cheap round has fewer series, or fewer origins."""
        window = self.window([self.splits.folds[fold]])
        rows = np.flatnonzero(np.isfinite(window.actual).any(axis=(1, 2)))
        fewest = -(-self.kind.fewest_scored // (self.task.horizon * len(self.panel.targets)))
        count = max(fewest, int(min(len(rows), MOST_SCORED) * fidelity**0.6))
        ranks = np.random.default_rng(fold).permutation(len(self.panel.ids))
        order = np.lexsort((-window.offsets[rows], ranks[window.origins.series[rows]]))
        rows = rows[order[:count]]
        if family(self.model["family"]).is_local:  # so each series scored is one more fit
            series = pd.unique(window.origins.series[rows])
            most = max(_FEWEST_LOCAL, round(fidelity * len(self.panel.ids)))
            rows = rows[np.isin(window.origins.series[rows], series[:most])]
        return window[np.sort(rows)]

    def training(self, fold: Fold, fidelity: float = 1.0, bands: bool = True) -> Training:
        cutoffs = self.splits.anchors(self.panel) + fold.cutoff
        first = self.panel.start
        if fold.window is not None:
            first = np.maximum(first, cutoffs - fold.window)
        return Training(first, np.minimum(cutoffs, self.panel.end), fidelity, bands)

    def check(self, values: Mapping[str, Any]) -> None:
        """Refuse what the family's library does not know. It imports that library."""
        for one in members(values)[1]:
            forecaster(one, self.task).check()

    def evaluate(self, candidate: Candidate, fold: int, fidelity: float) -> Score:
        started, metric = time.perf_counter(), METRICS[self.task.metric]
        window, bands = self.fold_window(fold, fidelity), fidelity == 1 or metric.needs_quantiles
        if not len(window.origins):
            return Score()
        training = self.training(self.splits.folds[fold], fidelity, bands)
        weights, settings = members(candidate.values)
        models = [forecaster(one, self.task).fit(self.history, training) for one in settings]
        forecasts = mix(weights, [m.predict(self.history, window.origins, bands) for m in models])
        metrics = measure(window.scored(window.calibrated(forecasts)))
        value = metrics.get(self.task.metric)
        return Score(
            loss=None if value is None else metric.loss(value, self.task.levels),
            metrics=metrics,
            seconds=time.perf_counter() - started,
            fit_seconds=sum(model.core.fit_seconds for model in models),
            arrays=vars(forecasts),
        )

    def fit(self, values: Mapping[str, Any], fold: Fold, origins: Origins) -> Fitted:
        model = forecaster(values, self.task).fit(self.history, self.training(fold))
        forecasts = model.predict(self.history, origins, bands=True) if len(origins) else None
        return Fitted(
            model.state(), forecasts, model.annotate(self.history, origins), model.core.fit_seconds
        )

    def explain(self, values: Mapping[str, Any], state: State, picks: Picks) -> Contributions:
        # This state is the run's own, so whatever classes it holds are trusted.
        model = forecaster(values, self.task).restore(state, self.panel, trusted=None)
        return model.explain(self.history, picks)


def _given_weights(values: Mapping[str, Any]) -> list[float]:
    return [member["weight"] for member in values.get("members", ())]
