"""The `model.*` settings of one candidate. `auto` stands for a default taken from the data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, ValidationError

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.settings.base import Section
from lagwise.core.space import Choices, Space, dotted, value_at

AUTO = "auto"
Count = Annotated[StrictInt, Field(ge=1)]


class Span(Section):
    """Lags of a future covariate: `past` before the first forecast step, `future` from it on."""

    past: int = Field(0, ge=0)
    future: int = Field(0, ge=0)


PastLags = Count | Annotated[list[Annotated[StrictInt, Field(lt=0)]], Field(min_length=1)] | None
FutureLags = Span | Annotated[list[StrictInt], Field(min_length=1)] | None


class Pooled(Section):
    """Settings that only `multi_models=pooled` has."""

    level: Literal["season", "last", "window", "history"] = "season"
    linear: float = Field(0.0, ge=0, le=1)
    correct: bool = False


class Recipe(Section):
    family: str
    estimator: str | None = None
    lags: PastLags | dict[str, PastLags] = None
    lags_past_covariates: PastLags | dict[str, PastLags] = None
    lags_future_covariates: FutureLags | dict[str, FutureLags] = None
    output_chunk_length: Count = 1
    output_chunk_shift: int = Field(0, ge=0)
    multi_models: bool | Literal["pooled"] = "pooled"
    likelihood: Literal["quantile", "poisson"] | None = None
    transform: Literal["none", "log1p", "sqrt", "diff", "scale"] = "none"
    encoders: tuple[str, ...] = ()
    holidays: str | None = None
    loss: Literal["absolute", "squared"] = "absolute"
    max_rows: Count = 30_000
    half_life: float | None = Field(None, gt=0)
    pooled: Pooled = Pooled()
    params: dict[str, Any] = {}
    members: tuple[dict[str, Any], ...] = ()


_PAST = "give a count such as 24, negative lags such as [-1,-24], null, or these by column"
_FORMS = {
    "lags": _PAST,
    "lags_past_covariates": _PAST,
    "lags_future_covariates": "give {past: 24, future: 1}, a list of lags, null, or these by column",
    "multi_models": "give true, false or pooled",
}


def classifies(model: Mapping[str, Any]) -> bool:
    return str(model.get("family")).endswith("_classifier")


def check_model(model: Mapping[str, Any]) -> None:
    """Refuse settings under which some choice, or some end of a range, is not a valid recipe."""
    space = Space.parse(model)
    _check(space.fill({}))
    for key, dimension in space.dimensions.items():
        ends = (dimension.at(0), dimension.at(1))
        for value in dimension.values if isinstance(dimension, Choices) else ends:
            _check(space.fill({key: value}))


def _check(values: dict[str, Any]) -> None:
    try:
        Recipe(**_without_auto(values))
    except ValidationError as error:
        fault = error.errors()[0]
        inside = fault["loc"][0] == "pooled" and len(fault["loc"]) > 1
        key = tuple(map(str, fault["loc"][: 1 + inside]))
        known = (Pooled if inside else Recipe).model_fields
        if key[-1] not in known:
            raise LagwiseError(
                f"{dotted(key)} is not a setting.{suggest(key[-1], known)}"
            ) from None
        remedy = _FORMS.get(key[0], fault["msg"])
        raise LagwiseError(f"{dotted(key)}={value_at(values, key)!r}: {remedy}.") from None
    for member in values.get("members", ()):
        if not isinstance(member.get("weight"), int | float) or member["weight"] <= 0:
            raise LagwiseError("model.members: each member needs a weight above 0.")
        _check({name: value for name, value in member.items() if name != "weight"})


def _without_auto(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _without_auto(value) if name == "pooled" and isinstance(value, Mapping) else value
        for name, value in values.items()
        if value != AUTO
    }
