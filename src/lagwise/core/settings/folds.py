"""The `backtest.*` and `holdout.*` settings. What is unset follows from the data's length."""

from typing import Annotated, Literal

from pydantic import Field

from lagwise.core.settings.base import Section

Share = Annotated[float, Field(gt=0, lt=1)]
Size = Annotated[int, Field(ge=1)] | Share
Spacing = Annotated[int, Field(ge=0)] | Share


class BacktestSettings(Section):
    folds: int | None = Field(None, ge=1, le=1000)
    origins: Size | None = None
    stride: Size | None = None
    gap: Spacing = 0
    skip: Spacing | None = None
    window: Size | None = None
    min_train: Size | None = None
    end: str | None = None
    align: Literal["calendar", "end"] = "calendar"


class HoldoutSettings(Section):
    origins: Size | None = None
    refit_every: int | None = Field(None, ge=0)  # in origins; 0 fits once
