"""A lag model's settings on given data: what `auto` means, and which samples need repair."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lagwise.core.forecasts import Task
from lagwise.core.metrics import METRICS
from lagwise.core.panel import Panel
from lagwise.core.settings.model import AUTO, ModelConfig
from lagwise.core.settings.params import has_log_link
from lagwise.core.space import Space
from lagwise.core.words import DAY
from lagwise.features.inputs import lay_out, listed
from lagwise.features.layout import Layout
from lagwise.models.families import family
from lagwise.models.lag.size import work
from lagwise.models.space import FamilySpace

_LONGEST_WINDOW = 2400
_AFFORDABLE = 3  # times the pooled model's work, for a mode to enter the default space


class LagSpace(FamilySpace):
    @cached_property
    def _has_negatives(self) -> bool:
        values, stops = self.panel.targets.values, self.splits.holdout_start(self.panel)
        return bool((values < 0)[np.arange(values.shape[1]) < stops[:, None]].any())

    def searched(self) -> dict[str, Any]:
        model, n = dict(self.asked), self.task.gap + self.task.horizon
        stepwise = model.get("multi_models") in (True, False)
        if model.get("transform") == AUTO:
            model["transform"] = _one_of(self._transforms(stepwise))
        if model.get("pooled", {}).get("level") == AUTO:
            model["pooled"] = {**model["pooled"], "level": _one_of(self._levels)}
        if model.get("params", {}).get("extra_trees") == AUTO:
            # Random thresholds cannot chase noise, but need more trees to learn a clear pattern.
            is_noisy = self.task.metric == "rmsse" or not self._network_share
            model["params"] = {**model["params"], "extra_trees": is_noisy}
        if self._tries_tweedie:
            model["likelihood"] = _one_of([None, "tweedie"])
        if model.get("multi_models") == AUTO:
            modes = self._affordable_modes(model)
            model["multi_models"] = _one_of(["pooled"] * (6 * len(modes) or 1) + modes)
        if model.get("output_chunk_length") == AUTO and model.get("multi_models") != "pooled":
            model["output_chunk_length"] = _one_of(sorted({n, 1}, reverse=True))
        if stepwise:
            model.pop("pooled", None)
        return model

    def repair(self, values: Mapping[str, Any]) -> dict[str, Any] | str:
        values = self._completed(dict(values))
        kind, likelihood = family(values["family"]), values.get("likelihood")
        if likelihood and likelihood not in kind.likelihoods:
            return f"{kind.title} has no {likelihood} likelihood; set model.likelihood=null"
        config = ModelConfig(**values)
        if config.has_log_link and self._has_negatives:
            return f"the {config.objective} loss needs a target that is never negative"
        layout = lay_out(config, self.panel)
        return lag_fault(layout, self.length, _LONGEST_WINDOW) or values

    def cost(self, config: ModelConfig) -> float:
        layout = lay_out(config, self.panel)
        return work(config, layout, int(self.lengths.sum()), len(self.task.levels))

    @staticmethod
    def describe(config: ModelConfig) -> str:
        modes = {
            "pooled": "one model pooled over all steps",
            True: "a model for each step",
            False: "one model on shifted lags",
        }
        recursive = config.output_chunk_length == 1 and config.multi_models != "pooled"
        mode = "one step at a time" if recursive else modes[config.multi_models]
        return f"{config.estimator or family(config.family).title}, {mode}"

    @staticmethod
    def ahead(config: ModelConfig, panel: Panel, task: Task) -> dict[str, int]:
        layout, n = lay_out(config, panel), task.gap + task.horizon
        starts = [start for start, _ in layout.calls(n - layout.shift)]
        unused = max(0, layout.shift + layout.chunk - n)  # a chunk may overshoot the horizon
        overshoot = 0 if layout.last_step_only else unused
        return {c.name: max(starts) + c.lags[-1] + 1 - overshoot for c in layout.of("future")}

    def _transforms(self, stepwise: bool) -> list[str]:
        plain = ["diff", "scale", "none"] if stepwise else ["none"]
        if self._has_negatives or _has_log_link(self.asked):
            return plain
        # A curve leaves a median as it is, but pulls a mean down. RMSLE asks for just that.
        if METRICS[self.task.metric].wants_mean and self.task.metric != "rmsle":
            return plain
        if stepwise or self._wants_means:
            return [*plain, "sqrt", "log1p"]
        return ["sqrt", "none", "log1p", "sqrt", "none"]

    @property
    def _tries_tweedie(self) -> bool:
        """Sparse data is scored by RMSSE. The loss must have been left to the search."""
        asked = self.asked
        is_free = asked.get("loss") == AUTO and not asked.get("likelihood")
        return (
            self.task.metric == "rmsse"
            and is_free
            and "objective" not in asked.get("params", {})
            and isinstance(asked["family"], str)
            and "tweedie" in family(asked["family"]).likelihoods
            and not self._has_negatives
        )

    @property
    def _wants_means(self) -> bool:
        loss = self.asked.get("loss", AUTO)
        return METRICS[self.task.metric].wants_mean if loss in (AUTO, None) else loss == "squared"

    def _completed(self, values: dict[str, Any]) -> dict[str, Any]:
        pooled = values.get("multi_models", "pooled") == "pooled"
        shift = values.get("output_chunk_shift", 0)
        n = self.task.gap - shift + self.task.horizon
        chunk = values.get("output_chunk_length", AUTO)
        if chunk == AUTO or (pooled and self.asked.get("output_chunk_length") == AUTO):
            chunk = n
        # As in Darts, there is no recursion across a shift.
        chunk = values["output_chunk_length"] = max(chunk, n) if shift else chunk
        if not pooled:
            values.pop("pooled", None)
            if self.asked.get("transform") == AUTO and self.asked.get("multi_models") == AUTO:
                values["transform"] = "diff"
        defaults = self._pooled_defaults() if pooled else self._stepwise_defaults(values, chunk)
        values |= {name: value for name, value in defaults.items() if values.get(name) == AUTO}
        for name, value in (("level", self._levels[0]), ("network", self._network_share)):
            if values.get("pooled", {}).get(name) == AUTO:
                values["pooled"] = {**values["pooled"], name: value}
        values["lags_past_covariates"] = _before(values.get("lags_past_covariates"), chunk - n - 1)
        if _has_log_link(values):
            values |= _for_counts(values)
        elif pooled and values.get("transform") == "diff":
            values["pooled"] = {**values.get("pooled", {}), "level": "last"}
        return values

    @property
    def _levels(self) -> list[str]:
        """The mean of the last day or week is fresh and less noisy than the last value, but that of
        the last year is stale. Of sparse data, the last value is mostly chance."""
        if self.task.metric == "rmsse":
            return ["window", "history", "season"]
        if self.panel.seasons and 0 < (self.panel.clock.step_seconds or 0) <= DAY:
            return ["season", "history", "last", "history", "window"]
        return ["last", "season", "history", "season", "last", "window"]

    @property
    def _network_share(self) -> float:
        """A network needs more values than trees do. With few, it learns their noise."""
        values = self.lengths.sum() * len(self.panel.targets)
        return round(float(np.interp(np.log(values), np.log([1000, 5000]), [0, 0.55])), 2)

    def _common_defaults(self, cyclic: bool) -> dict[str, Any]:
        return {
            "encoders": [f"cyclic_{name}" if cyclic else name for name in self.calendar_fields()],
            "loss": "squared" if self._wants_means else "absolute",
            "max_rows": ModelConfig.model_fields["max_rows"].default,
        }

    def _pooled_defaults(self) -> dict[str, Any]:
        panel, window = self.panel, self._window()
        known = min(window, max(24, 14 * panel.season))
        return self._common_defaults(cyclic=False) | {
            "lags": window,
            "lags_past_covariates": min(window, 24) if len(panel.past) else None,
            "lags_future_covariates": {"past": known, "future": 1} if len(panel.future) else None,
        }

    def _stepwise_defaults(self, values: Mapping[str, Any], chunk: int) -> dict[str, Any]:
        panel, reach = self.panel, max(1, self.length // 3)
        recent = min(max(panel.season, 6), 24, reach)
        lags = set(range(-recent, 0))
        # Lags count from a chunk's first step, so each later step needs its own seasonal lag.
        steps = [chunk - 1] if values.get("multi_models") is False else range(chunk)
        for season in (season for season in panel.seasons if 2 * season <= self.length):
            lags |= {step % season - season for step in steps}
        ahead = sorted({0, *steps})
        return self._common_defaults(family(values["family"]).is_linear) | {
            "lags": sorted(lags),
            "lags_past_covariates": min(3, reach) if len(panel.past) else None,
            "lags_future_covariates": [-2, -1, *ahead] if len(panel.future) else None,
        }

    def _window(self) -> int:
        """A few of the longest season; for daily data, just over one year."""
        seasons = self.panel.seasons
        if not seasons:
            return max(4, min(max(24, 2 * self.task.horizon), self.length))
        longest, shortest = seasons[-1], seasons[0]
        if longest <= 12:
            window = 12 * longest if longest in (5, 7) else 5 * longest
        elif longest >= 30 * shortest:
            window = longest + 2 * shortest + 1
        else:
            window = 5 * longest + shortest if shortest < longest else 3 * longest + longest // 4
        window = min(window, max(_LONGEST_WINDOW - 96, longest + 1))
        return max(4, min(window, max(self.length, 5 * shortest)))

    def _affordable_modes(self, model: Mapping[str, Any]) -> list[bool]:
        # Their lags may take half of a fold's data, and the rest must hold a whole horizon.
        shortest = self.length + self.splits.folds[0].cutoff - self.splits.holdout[0].cutoff
        if shortest <= 2 * (self.task.gap + self.task.horizon + 1):
            return []
        default = Space.parse(model).fill({})

        def cost(mode: bool | str) -> float:
            return self.cost(ModelConfig(**self._completed(default | {"multi_models": mode})))

        return [mode for mode in (True, False) if cost(mode) <= _AFFORDABLE * cost("pooled")]


def lag_fault(layout: Layout, length: int, slack: int) -> str | None:
    """Why these lags cannot be learned from `length` steps, which they may pass by `slack`."""
    if not any(c.asked or c.role in ("calendar", "static") for c in layout.channels):
        return "it has no lags and no covariates to learn from"
    if max(max(-c.lags[0], c.lags[-1]) for c in layout.channels) > length + slack:
        return f"its lags reach far beyond the {length} steps of training data"
    return None


def _one_of(choices: list[Any]) -> Any:
    return {"choices": choices} if len(choices) > 1 else choices[0]


def _before(lags: Any, latest: int) -> Any:
    """Move past covariates' lags back until no recursive step reads past the origin."""
    if isinstance(lags, Mapping):
        return {name: _before(own, latest) for name, own in lags.items()}
    each = listed(lags)
    return lags if not each or each[-1] <= latest else [lag + latest - each[-1] for lag in each]


def _has_log_link(values: Mapping[str, Any]) -> bool:
    """Also where only some of a searched key's choices have one."""
    return has_log_link([values.get("likelihood"), values.get("params", {}).get("objective")])


def _for_counts(values: Mapping[str, Any]) -> dict[str, Any]:
    """A log link needs labels that stay positive, and works in logarithms of its own."""
    changes = {
        "transform": "scale"
        if values.get("transform") == "diff"
        else values.get("transform", "none")
    }
    if "pooled" in values:
        changes["pooled"] = {**values["pooled"], "linear": 0.0, "network": 0.0}
    return changes
