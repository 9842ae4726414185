"""One run's data and folds, and the work that the search and its workers do on them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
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
from lagwise.core.settings.params import with_our_names
from lagwise.core.sharing import share_out
from lagwise.core.splits import Fold, Splits
from lagwise.core.trial import Candidate, Score
from lagwise.evaluation.amounts import Amounts
from lagwise.evaluation.future import with_assumed_covariates
from lagwise.evaluation.kinds import kind_of
from lagwise.evaluation.window import EvaluationWindow
from lagwise.models.blend import Members, blended, forecaster, members, mix
from lagwise.models.families import family
from lagwise.models.parted import (
    joined_annotations,
    joined_forecasts,
    joined_states,
    restore_members,
)
from lagwise.models.parts import Share, deal
from lagwise.models.space import FamilySpace

# Of a larger fold, every candidate is scored on the same seeded sample of this many forecasts.
MOST_SCORED = 2000
_FEWEST_LOCAL = 4  # series of a cheap round, for a family with a model for each


@dataclass(frozen=True)
class Fitted:
    """A model fitted once, and its forecasts from some origins."""

    states: list[State]  # of each member
    forecasts: Forecasts
    annotations: Annotations
    fit_seconds: float

    @classmethod
    def blended(cls, weights: Sequence[float], parts: Sequence["Fitted"]) -> "Fitted":
        return cls(
            [state for part in parts for state in part.states],
            mix(weights, [part.forecasts for part in parts]),
            sum((part.annotations for part in parts), Annotations()),
            sum(part.fit_seconds for part in parts),
        )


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
        return History(
            with_assumed_covariates(self.panel, self.task), keeps_sums=len(self.parts) == 1
        )

    @cached_property
    def parts(self) -> list[Ints]:
        """The series that are fitted together. Only a large panel has several such parts."""
        return deal(self.panel)

    @property
    def sample(self) -> "Backtest":
        """The job that settings are chosen on: that of the first part."""
        return self if len(self.parts) == 1 else self._first_part

    @cached_property
    def _first_part(self) -> "Backtest":
        return replace(self, panel=self.panel.take(self.parts[0]))

    @property
    def kind(self) -> Amounts:
        return kind_of(self.panel)

    @cached_property
    def baselines(self) -> tuple[str, ...]:
        return self.kind.baselines(self.panel, self.splits)

    def space(self, name: str) -> FamilySpace:
        """The settings that the user gave belong to the searched family alone."""
        if name not in self._spaces:
            own = {k: v for k, v in self.model.items() if k not in ("also", "members")}
            if "params" in own:
                own["params"] = with_our_names(name, own["params"])
            asked = own if name == own["family"] else {"family": name}
            self._spaces[name] = family(name).load("space")(
                asked, self.panel, self.splits, self.task
            )
        return self._spaces[name]

    @cached_property
    def _spaces(self) -> dict[str, FamilySpace]:
        return {}

    def searched(self) -> Mapping[str, Any]:
        """The model's settings, with the default search space filled in."""
        if not self.model.get("members"):
            return self.space(self.model["family"]).searched()
        return blended(_given_weights(self.model), members(self.model)[1])

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        repaired = [self.space(one["family"]).repair(one) for one in members(values)[1]]
        if faults := [one for one in repaired if isinstance(one, str)]:
            return faults[0]
        return blended(_given_weights(values), [one for one in repaired if isinstance(one, dict)])

    def cost(self, candidate: Candidate) -> float:
        configs = (ModelConfig(**one) for one in members(candidate.values)[1])
        each = sum(self.sample.space(config.family).cost(config) for config in configs)
        return len(self.parts) * each

    def before(self, fold: Fold) -> "Backtest":
        """`cost` is for the data before the holdout. This job's is for the data before `fold`."""
        return replace(self, splits=replace(self.splits, holdout=(fold,)))

    def window(self, folds: Sequence[Fold]) -> EvaluationWindow:
        """Every series that has begun, from each of these folds' origins."""
        offsets = np.array([origin for fold in folds for origin in fold.origins])
        at = self.splits.anchors(self.panel) + offsets[:, None]
        which, series = np.nonzero(at > self.panel.start)
        origins = Origins(series, at[which, series])
        return self.kind.window(self.history, self.task, origins, offsets[which], folds[0].stop)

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
        models = Members(candidate.values, self.task).fit(self.history, training)
        forecasts = _backtest(models, self.history, window.origins, bands)
        metrics = measure(window.scored(window.calibrated(forecasts)), self.task.metric)
        value = metrics.get(self.task.metric)
        return Score(
            loss=None if value is None else metric.loss(value, self.task.levels),
            metrics=metrics,
            seconds=time.perf_counter() - started,
            fit_seconds=models.fit_seconds,
            arrays=forecasts.arrays,
        )

    def fit(self, values: Mapping[str, Any], fold: Fold, origins: Origins) -> Fitted:
        """A part is fitted and forecast in one go, since both read the same events and repairs."""
        fit = partial(_fitted, values, self.task, fold == self.splits.final)
        panel, training = self.history.panel, self.training(fold)
        if len(self.parts) == 1:
            return fit(self.history, training, origins)
        shares = [Share.of(series, origins) for series in self.parts]
        tasks = ((History(panel.take(s.series)), training[s.series], s.origins) for s in shares)
        done = share_out(fit, tasks)
        return Fitted(
            joined_states(panel, self.parts, [part.states for part in done]),
            joined_forecasts(shares, [part.forecasts for part in done]),
            joined_annotations(shares, [part.annotations for part in done]),
            sum(part.fit_seconds for part in done),
        )

    def explain(
        self, values: Mapping[str, Any], states: Sequence[State], picks: Picks
    ) -> Contributions:
        return restore_members(values, self.task, states, self.panel).explain(self.history, picks)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Lets a later stage run its own function of this backtest on a worker."""
        return function(self, *arguments)


def _fitted(
    values: Mapping[str, Any],
    task: Task,
    is_final: bool,
    history: History,
    training: Training,
    origins: Origins,
) -> Fitted:
    models = Members(values, task).fit(history, training)
    forecasts = _backtest(models, history, origins, True)
    annotations = models.annotate(history, origins) if is_final else Annotations()
    return Fitted(models.states(), forecasts, annotations, models.fit_seconds)


def _backtest(models: Members, history: History, origins: Origins, bands: bool) -> Forecasts:
    from lagwise.models.darts_api.blend import backtest  # only workers pay for importing Darts

    return backtest(models, history, origins, bands)


def _given_weights(values: Mapping[str, Any]) -> list[float]:
    return [member["weight"] for member in values.get("members", ())]
