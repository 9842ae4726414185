"""A winner as a weighted mean of members of any families. Most winners have several."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from lagwise.core.forecasts import (
    Annotations,
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Task,
    Training,
    Trusted,
)
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.models.families import family
from lagwise.models.layers import layered
from lagwise.models.protocol import Layer
from lagwise.models.trust import require_trust


def members(values: Mapping[str, Any]) -> tuple[list[float], list[dict[str, Any]]]:
    """The weights, which sum to one, and each member's settings."""
    listed = values.get("members") or [{"weight": 1, **values}]
    total = sum(member["weight"] for member in listed)
    settings = [{k: v for k, v in member.items() if k != "weight"} for member in listed]
    return [member["weight"] / total for member in listed], settings


def blended(weights: Sequence[float], settings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    if len(settings) == 1:
        return dict(settings[0])
    listed = [{"weight": w, **values} for w, values in zip(weights, settings, strict=True)]
    return {"family": settings[0]["family"], "members": listed}


def forecaster(values: Mapping[str, Any], task: Task) -> Layer:
    config = ModelConfig(**values)
    return layered(family(config.family).load("forecaster")(config, task))


def describe(values: Mapping[str, Any]) -> str:
    configs = [ModelConfig(**one) for one in members(values)[1]]
    if len(configs) == 1:
        return str(family(configs[0].family).load("space").describe(configs[0]))
    titles = Counter(config.estimator or family(config.family).title for config in configs)
    named = [f"{count} {title} models" if count > 1 else title for title, count in titles.items()]
    return f"a blend of {' and '.join(filter(None, [', '.join(named[:-1]), named[-1]]))}"


def mix(weights: Sequence[float], parts: Sequence[Forecasts]) -> Forecasts:
    """The weighted mean of the members' forecasts. The weights sum to one."""
    return Forecasts.combined(parts, lambda arrays: sum(map(operator.mul, weights, arrays)))


class Members:
    """The forecasters of one model's settings, used as one."""

    def __init__(self, values: Mapping[str, Any], task: Task, trusted: Trusted = None) -> None:
        self.values, self.task, self._trusted = values, task, trusted
        self.weights, settings = members(values)
        named = (
            name for one in settings for name in (one.get("estimator"), *one.get("features", ()))
        )
        require_trust(filter(None, named), trusted)
        self.models = [forecaster(one, task) for one in settings]

    @property
    def fit_seconds(self) -> float:
        return sum(model.core.fit_seconds for model in self.models)

    def fit(self, history: History, training: Training) -> Self:
        for model in self.models:
            model.fit(history, training)
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        if not len(origins):
            shape = (0, self.task.horizon, len(history.panel.classes or history.panel.targets))
            return Forecasts(np.empty(shape), np.empty((*shape, len(self.task.levels) * bands)))
        return mix(self.weights, [model.predict(history, origins, bands) for model in self.models])

    def explain(self, history: History, picks: Picks) -> Contributions:
        return Contributions.mixed(self.weights, [m.explain(history, picks) for m in self.models])

    def explain_offsets(
        self, history: History, picks: Picks, level: int
    ) -> list[tuple[float, Contributions]]:
        """Of those members that have a fit for this quantile, with their weights."""
        found = (model.explain_offset(history, picks, level) for model in self.models)
        return [(w, terms) for w, terms in zip(self.weights, found, strict=True) if terms]

    def annotate(self, history: History, origins: Origins) -> Annotations:
        return sum((model.annotate(history, origins) for model in self.models), Annotations())

    def states(self) -> list[State]:
        return [model.state() for model in self.models]

    def restore(self, states: Sequence[State], panel: Panel) -> Self:
        for model, state in zip(self.models, states, strict=True):
            model.restore(state, panel, self._trusted)
        return self
