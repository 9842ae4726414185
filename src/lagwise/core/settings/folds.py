"""The `backtest.*` and `holdout.*` settings. What is unset follows from the data's length."""

from typing import Annotated, Literal

from pydantic import Field

from lagwise.core.settings.base import Section

CALENDAR_UNITS = {
    "min": ("minutes", 1), "h": ("hours", 1), "D": ("days", 1), "W": ("weeks", 1),
    **dict.fromkeys(("MS", "ME", "M"), ("months", 1)),
    **dict.fromkeys(("QS", "QE", "Q"), ("months", 3)),
    **dict.fromkeys(("YS", "YE", "Y"), ("years", 1)),
}  # fmt: skip
CALENDAR_HORIZON = f"([1-9][0-9]{{0,4}})?({'|'.join(CALENDAR_UNITS)})"
Share = Annotated[float, Field(gt=0, lt=1)]
Size = Annotated[int, Field(ge=1)] | Share
Spacing = Annotated[int, Field(ge=0)] | Share


class BacktestSettings(Section):
    folds: int | None = Field(
        default=None, ge=1, le=1000, description="Fits of each candidate; up to 3."
    )
    origins: Size | None = Field(
        default=None, description="Forecasts in each fold, or the share of the data that they span."
    )
    stride: Size | None = Field(
        default=None, description="Steps between origins; a horizon, or less on short data."
    )
    gap: Spacing = Field(
        default=0, description="Steps between the last value seen and the first forecast."
    )
    skip: Spacing | None = Field(
        default=None, description="Steps left out between one fold and the next."
    )
    window: Size | None = Field(
        default=None,
        description="Learn from only the last so many steps (sliding); by default from all.",
    )
    min_train: Size | None = Field(
        default=None, description="Steps that the first fold must learn from."
    )
    end: str | None = Field(default=None, description="The last time that the search may see.")
    align: Literal["calendar", "end"] = Field(
        default="calendar",
        description="One cutoff for all series, or counted back from each one's end.",
    )


class HoldoutSettings(Section):
    origins: Size | None = Field(
        default=None,
        description="Back-to-back horizons kept from the search, or their share of the data.",
    )
    refit_every: int | None = Field(
        default=None,
        ge=0,
        description="Origins between refits; 0 fits once. By default, what is affordable.",
    )
