"""The `model.*` settings of one candidate. `auto` stands for a default taken from the data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, ValidationError

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.settings.base import Section
from lagwise.core.space import Choices, Space

AUTO = "auto"
Count = Annotated[StrictInt, Field(ge=1)]


class Span(Section):
    """Lags of a future covariate: `past` before the first forecast step, `future` from it on."""

    past: int = Field(0, ge=0)
    future: int = Field(0, ge=0)


PastLags = Count | Annotated[list[Annotated[StrictInt, Field(lt=0)]], Field(min_length=1)] | None
FutureLags = Span | Annotated[list[StrictInt], Field(min_length=1)] | None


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
    pooled: dict[str, Any] = {}
    params: dict[str, Any] = {}
    members: tuple[dict[str, Any], ...] = ()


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
        name = str(fault["loc"][0])
        if name not in Recipe.model_fields:
            hint = suggest(name, Recipe.model_fields)
            raise LagwiseError(f"model.{name} is not a setting.{hint}") from None
        raise LagwiseError(f"model.{name}={values.get(name)!r}: {fault['msg']}.") from None


def _without_auto(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _without_auto(value) if name == "pooled" and isinstance(value, Mapping) else value
        for name, value in values.items()
        if value != AUTO
    }
