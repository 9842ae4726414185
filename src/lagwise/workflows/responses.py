"""After the final fit: each covariate's response, and the drivers of every series."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.outcome import Outcome
from lagwise.evaluation.backtest import Backtest
from lagwise.explain import dependence, sentences
from lagwise.explain.probing import Cases, Covariate
from lagwise.explain.responses import VARIANTS, Grid, no_response, response, strongest_interaction
from lagwise.features.events.given import flag_columns
from lagwise.models.blend import Members, members
from lagwise.models.families import family
from lagwise.models.parted import part_states
from lagwise.models.serialization import Saved
from lagwise.workflows.drivers import with_more_drivers
from lagwise.workflows.holdout import Confirmed
from lagwise.workflows.running import Stage, assign

_MOST_TRACED, _MOST_PAIRED, _MOST_DROPPED = 12, 6, 5
_WIDE, _MOST_IF_WIDE = (
    30,
    3,
)  # covariates from which each forecast is slow; the most paired or dropped
_FORECAST_STEPS = 36_000  # of all members, for all responses
_FEWEST_CASES, _MOST_CASES, _SLOW_CASES = 4, 16, 3
_TRIALS_PER_DROP = 5  # so that the check stays a small part of a run, however small that is
_NEGLIGIBLE = 0.03  # of the target's usual change


def with_responses(outcome: Outcome, job: Backtest, confirmed: Confirmed, stage: Stage) -> Outcome:
    began = time.monotonic()
    outcome = with_more_drivers(outcome, job, confirmed, stage)
    assign(job.sample, stage.workers)
    saved = replace(confirmed.saved, states=part_states(confirmed.saved.states, 0))
    table, said = _Tracing(outcome, job.sample, saved, stage).traced()
    seconds = outcome.summary.seconds
    update = {
        "explained": outcome.summary.explained.model_copy(update={"responses": said}),
        "seconds": seconds | {"total": seconds["total"] + time.monotonic() - began},
    }
    return replace(outcome, responses=table, summary=outcome.summary.model_copy(update=update))


@dataclass(frozen=True)
class _Tracing:
    outcome: Outcome
    job: Backtest
    saved: Saved
    stage: Stage

    def traced(self) -> tuple[pd.DataFrame, list[str]]:
        panel, ranked = self.job.panel, self._ranked
        grids = list(filter(None, (Grid.of(one, panel) for one in ranked[:_MOST_TRACED])))
        if not grids:
            return self.outcome.responses, []
        read = [grid for grid in grids if self._weight(grid.covariate) != 0]
        paired = [grid for grid in read if grid.covariate.role == "future"][
            : self._most(_MOST_PAIRED)
        ]
        count = self._cases(len(read))
        tasks: list[tuple[Any, ...]] = [(count, response, grid) for grid in read]
        tasks += [(min(count, _FEWEST_CASES), strongest_interaction, paired)] * (len(paired) > 1)
        done = self.stage.run("apply", [(_on_cases, self.saved, *task) for task in tasks])
        tables = done[: len(read)] + [no_response(panel, grid) for grid in grids[len(read) :]]

        words = sentences.Sentences(panel, _NEGLIGIBLE * self._usual_change)
        said = [s for pair in zip(grids, tables, strict=True) for s in words.of_response(*pair)]
        said += sentences.of_untraced([one.column(panel).name for one in ranked[_MOST_TRACED:]])
        said += [s for found in done[len(read) :] if found for s in words.of_interaction(found)]
        leading = [grid.covariate for grid in read]
        said += [sentences.of_twins(*pair) for pair in dependence.twins(panel, leading, ranked)]
        return pd.concat(tables, ignore_index=True), said + self._of_dropping(leading)

    @cached_property
    def _weights(self) -> pd.Series:
        """Each driver's total size in the explained forecasts."""
        table = pd.concat([self.outcome.shap, self.outcome.forecast_shap])
        return table["contribution"].abs().groupby(table["driver"]).sum()

    def _weight(self, covariate: Covariate) -> float:
        """It is zero only if the model makes no use of the column."""
        name = covariate.column(self.job.panel).name
        is_event = name in self._event_columns
        return float(self._weights.get(name, 0.0)) + 1e-30 * is_event

    @cached_property
    def _event_columns(self) -> set[str]:
        """A rare flag may be raised in none of the explained forecasts."""
        panel = self.job.panel
        return set(flag_columns(panel, np.asarray(np.isfinite(panel.targets.values).any(axis=2))))

    @cached_property
    def _ranked(self) -> list[Covariate]:
        panel = self.job.panel
        every = [Covariate("future", index) for index in range(len(panel.future))]
        every += [Covariate("past", index) for index in range(len(panel.past))]
        return sorted(every, key=self._weight, reverse=True)

    @cached_property
    def _usual_change(self) -> float:
        panel = self.job.panel
        if panel.classes:
            return 0.1
        changes = self.job.history.scale(np.arange(len(panel.ids)), panel.end, 0)
        return float(np.nan_to_num(changes).mean())

    def _most(self, usual: int) -> int:
        return usual if len(self._ranked) < _WIDE else _MOST_IF_WIDE

    def _cases(self, columns: int) -> int:
        configs, task = members(self.saved.values)[1], self.job.task
        kinds = [family(config["family"]) for config in configs]
        if any(kind.is_local or (kind.work and not kind.learner) for kind in kinds):
            return _SLOW_CASES  # statistical and Darts models forecast one origin at a time
        each = max(1, columns) * VARIANTS * len(configs) * len(self.job.panel.targets)
        steps = max(task.gap + task.horizon, 12)  # an origin costs as much as several steps
        return int(np.clip(_FORECAST_STEPS // (each * steps), _FEWEST_CASES, _MOST_CASES))

    def _of_dropping(self, leading: Sequence[Covariate]) -> list[str]:
        """Of the winner's heaviest member. A time limit has left no room for it."""
        panel, limit = self.job.panel, self.outcome.settings.search.time_limit
        dropped = leading[
            : min(self._most(_MOST_DROPPED), len(self.outcome.trials) // _TRIALS_PER_DROP)
        ]
        is_late = limit is not None and self.outcome.summary.seconds["total"] > 0.9 * limit
        if not dropped or panel.classes or is_late:
            return []
        weights, configs = members(self.saved.values)
        values = configs[int(np.argmax(weights))]
        tasks = [(dependence.errors_without, values, one) for one in (None, *dropped)]
        errors, *without = self.stage.run("apply", tasks)
        names = (one.column(panel).name for one in dropped)
        harms = (dependence.harm(errors, one) for one in without)
        return sentences.of_dropping(dict(zip(names, harms, strict=True))) * (len(errors) > 1)


def _on_cases(
    job: Backtest, saved: Saved, count: int, trace: Callable[[Cases, Any], Any], what: Any
) -> Any:
    models = Members(saved.values, saved.task).restore(saved.states, job.panel)
    return trace(Cases.of(job, models, count, VARIANTS), what)
