"""A model's settings as a list of weighted members: one, or those of a blend."""

from collections.abc import Mapping, Sequence
from typing import Any

from lagwise.core.forecasts import Task
from lagwise.core.settings.model import ModelConfig
from lagwise.models.families import family
from lagwise.models.layers import layered
from lagwise.models.protocol import Layer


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
    titles = dict.fromkeys(config.estimator or family(config.family).title for config in configs)
    return f"a blend of {len(configs)} {' and '.join(titles)} models"
