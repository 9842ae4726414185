"""A model's settings as a list of weighted members: one, or those of a blend."""

from collections.abc import Mapping, Sequence
from typing import Any

from lagwise.core.settings.model import Recipe
from lagwise.forecasting.families import family
from lagwise.forecasting.forecaster import Forecaster, Task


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


def forecaster(values: Mapping[str, Any], task: Task) -> Forecaster:
    recipe = Recipe(**values)
    built: Forecaster = family(recipe.family).load("forecaster")(recipe, task)
    return built


def describe(values: Mapping[str, Any]) -> str:
    recipes = [Recipe(**one) for one in members(values)[1]]
    if len(recipes) == 1:
        return str(family(recipes[0].family).load("space").describe(recipes[0]))
    titles = dict.fromkeys(recipe.estimator or family(recipe.family).title for recipe in recipes)
    return f"a blend of {len(recipes)} {' and '.join(titles)} models"
