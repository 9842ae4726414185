"""The `model.*` settings of one candidate. `auto` stands for a default taken from the data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, ValidationError, ValidationInfo, field_validator

from lagwise.core.errors import LagwiseError, suggest
from lagwise.core.settings.base import Section
from lagwise.core.settings.params import fits_amounts, fits_median, has_log_link, with_our_names
from lagwise.core.space import Choices, Space, dotted, value_at

AUTO = "auto"
Count = Annotated[StrictInt, Field(ge=1)]
_FARTHEST = 1_000_000  # lag; listing more would fill the memory before anything refused them
Lag = Annotated[StrictInt, Field(ge=-_FARTHEST, le=_FARTHEST)]


class Span(Section):
    """Lags of a future covariate: `past` before the first forecast step, `future` from it on."""

    past: int = Field(default=0, ge=0, le=_FARTHEST)
    future: int = Field(default=0, ge=0, le=_FARTHEST)


PastLags = (
    Annotated[Lag, Field(ge=1)]
    | Annotated[list[Annotated[Lag, Field(lt=0)]], Field(min_length=1)]
    | None
)
FutureLags = Span | Annotated[list[Lag], Field(min_length=1)] | None


class Pooled(Section):
    """Settings that only `multi_models=pooled` has."""

    level: Literal["season", "last", "window", "history"] = Field(
        default="season",
        description="The level that changes are forecast from: last, season, window or history.",
    )
    linear: float = Field(
        default=0.0, ge=0, le=1, description="A ridge model's share of the forecast."
    )
    network: float = Field(
        default=0.0, ge=0, le=1, description="A small neural network's share of the rest."
    )


class ModelConfig(Section):
    family: str = Field(description="Set by model=NAME.")
    estimator: str | None = Field(
        default=None, description="With model=sklearn or model=darts, a class's name."
    )
    lags: PastLags | dict[str, PastLags] = Field(
        default=None, description="The target's lags: a count, a list, null, or these by column."
    )
    lags_past_covariates: PastLags | dict[str, PastLags] = Field(
        default=None, description="Past covariates' lags, in the same forms."
    )
    lags_future_covariates: FutureLags | dict[str, FutureLags] = Field(
        default=None,
        description="Future covariates' lags: {past, future}, a list, null, or by column.",
    )
    output_chunk_length: Count = Field(
        default=1,
        le=20_000,
        description="Steps forecast at once; fewer than the horizon is recursive.",
    )
    output_chunk_shift: int = Field(
        default=0, ge=0, description="Steps left out before the first forecast."
    )
    multi_models: bool | Literal["pooled"] = Field(
        default="pooled",
        description="true: a model for each step; false: one on shifted lags; or pooled.",
    )
    likelihood: Literal["quantile", "poisson", "tweedie"] | None = Field(
        default=None, description="quantile (a fit for each level), poisson, tweedie or null."
    )
    transform: Literal["none", "log1p", "sqrt", "diff", "scale"] = Field(
        default="none", description="Of the target: none, log1p, sqrt, diff or scale."
    )
    encoders: tuple[str, ...] = Field(
        default=(), description="Calendar fields, such as [hour,cyclic_month]."
    )
    holidays: str | None = Field(
        default=None,
        description="A country or region, such as US or AU-VIC, or a static column of them.",
    )
    features: tuple[str, ...] = Field(
        default=(), description="Your own feature functions, by their full names."
    )
    events: bool = Field(
        default=True, description="Find recurring days, and forecast their effects."
    )
    repair: bool = Field(
        default=True, description="Hide bad values and ended shocks from the model."
    )
    loss: Literal["absolute", "squared"] | None = Field(
        default=None, description="absolute forecasts the median, and squared the mean."
    )
    max_rows: Count = Field(default=20_000, description="The most rows that one fit learns from.")
    half_life: float | None = Field(
        default=None, gt=0, description="The share of the history over which a row's weight halves."
    )
    pooled: Pooled = Pooled()
    params: dict[str, Any] = Field(default={}, description="The estimator's own parameters.")
    also: tuple[dict[str, Any], ...] = Field(
        default=(), description="Other families to score and blend with, each with its settings."
    )
    members: tuple[dict[str, Any], ...] = Field(
        default=(), description="A blend, as in best.yaml: each member's settings and weight."
    )

    @field_validator("params")
    @classmethod
    def _our_names(cls, params: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return with_our_names(info.data.get("family", ""), params)

    @property
    def objective(self) -> str:
        """What the estimator minimises: its own parameter, the likelihood or the loss."""
        own = None if self.estimator else self.params.get("objective")
        return str(own or self.likelihood or self.loss or "squared")

    @property
    def has_log_link(self) -> bool:
        """Whether the estimator works on the logarithm of the mean."""
        return has_log_link(self.objective)

    @property
    def forecasts_mean(self) -> bool:
        """Whether its point is a mean. Undoing a logarithm or a root leaves nearer a median."""
        return not fits_median(self.objective) and self.transform not in ("log1p", "sqrt")


_FROM_THE_DATA = (
    *("lags", "lags_past_covariates", "lags_future_covariates", "output_chunk_length"),
    *("multi_models", "transform", "encoders", "loss", "max_rows", "level", "network"),
)
_PAST = "give a count such as 24, negative lags such as [-1,-24], null, or these by column"
_FORMS = {
    "lags": _PAST,
    "lags_past_covariates": _PAST,
    "lags_future_covariates": "give {past: 24, future: 1}, a list, null, or these by column",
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
            if value == AUTO and key in (("multi_models",), ("transform",)):
                raise LagwiseError(f"{dotted(key)}: auto is a search itself, so not a choice.")
            _check(space.fill({key: value}))


def _check(values: dict[str, Any]) -> None:
    try:
        config = ModelConfig(**_without_auto(values))
    except ValidationError as error:
        fault = error.errors()[0]
        inside = fault["loc"][0] == "pooled" and len(fault["loc"]) > 1
        key = tuple(map(str, fault["loc"][: 1 + inside]))
        known = (Pooled if inside else ModelConfig).model_fields
        if key[-1] not in known:
            raise LagwiseError(
                f"{dotted(key)} is not a setting.{suggest(key[-1], known)}"
            ) from None
        remedy = _FORMS.get(key[0], fault["msg"])
        raise LagwiseError(f"{dotted(key)}={value_at(values, key)!r}: {remedy}.") from None
    trees = config.params.get("n_estimators", 1)  # work is counted from it
    if type(trees) is not int or trees < 1:
        raise LagwiseError(f"model.params.n_estimators={trees!r}: give a whole number above 0.")
    if not (classifies(values) or fits_amounts(config.objective)):
        raise LagwiseError(
            f"model.params.objective={config.objective} does not forecast an amount. Use a "
            "regression objective, such as the library's Poisson or Tweedie."
        )
    if values.get("estimator") and values["family"] not in ("sklearn", "darts"):
        raise LagwiseError("model.estimator names a class: add model=sklearn or model=darts.")
    for member in values.get("members", ()):
        if AUTO in member.values():
            raise LagwiseError("model.members: give each member's settings in full, with no auto.")
        if not isinstance(member.get("weight"), int | float) or member["weight"] <= 0:
            raise LagwiseError("model.members: each member needs a weight above 0.")
        _check({name: value for name, value in member.items() if name != "weight"})


def _without_auto(values: Mapping[str, Any]) -> dict[str, Any]:
    given = {k: value for k, value in values.items() if value != AUTO or k not in _FROM_THE_DATA}
    if isinstance(pooled := given.get("pooled"), Mapping):
        given["pooled"] = _without_auto(pooled)
    return given
