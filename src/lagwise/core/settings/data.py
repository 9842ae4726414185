"""The `data.*` settings."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from lagwise.core.settings.base import Section


def as_list(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


def _ordered(bounds: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    low, high = bounds
    if low is not None and high is not None and low >= high:
        raise ValueError("the low bound must be below the high one")
    return bounds


Bounds = Annotated[tuple[float | None, float | None], AfterValidator(_ordered)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Label = Annotated[str | None, BeforeValidator(lambda v: str(v) if isinstance(v, bool) else v)]
Aggregation = Literal["sum", "mean", "median", "min", "max", "first", "last"]


class DataSettings(Section):
    path: str | None = Field(default=None, description="A CSV, TSV, Parquet or Excel file.")
    dataset: str | None = Field(
        default=None, description="demo, co2 or a Darts dataset's name; used when there is no path."
    )
    time: Names = Field(
        default=(), description="The time column, or its parts, such as [date,hour]."
    )
    target: Names = Field(default=(), description="The column or columns to forecast.")
    id: Names = Field(default=(), description="The column or columns that tell series apart.")
    past_covariates: Names = Field(default=(), description="Columns known only up to the present.")
    future_covariates: Names = Field(default=(), description="Columns known ahead of time.")
    static_covariates: Names = Field(default=(), description="Columns with one value per series.")
    categorical: Names = Field(default=(), description="Covariates whose numbers are labels.")
    known_ahead: Names = Field(
        default=(), description="Future covariates to accept although they reproduce the target."
    )
    closed: str | None = Field(
        default=None, description="A flag column, known ahead: the forecast there is exactly 0."
    )
    ignore: str | None = Field(
        default=None, description="A flag column for rows to neither learn nor score."
    )
    benchmark: str | None = Field(
        default=None, description="A column with your present forecast, to score beside the rest."
    )
    weight: str | None = Field(
        default=None, description="A static column: how much each series counts in the metric."
    )
    bounds: Bounds | None = Field(
        default=None, description="The limits of a forecast, as [low,high]; either may be null."
    )
    covariates_path: str | tuple[str, ...] | None = Field(
        default=None, description="One or more files of covariates, joined by time, id or both."
    )
    calendar_path: str | None = Field(
        default=None, description="A file of named days or periods, and where each applies."
    )
    layout: Literal["long", "wide", "events"] = Field(
        default="long",
        description="wide: a column per series, or per date. events: uneven rows to classify.",
    )
    positive: Label = Field(
        default=None, description="Of a classifier's two labels, the one that F1 is about."
    )
    freq: str | None = Field(
        default=None,
        description="The step, such as 15min, h, D, B, W or MS. A coarser one resamples.",
    )
    aggregate: Aggregation | None = Field(
        default=None,
        description="How targets that share a step combine. Resampling defaults to mean.",
    )
    aggregate_covariates: Aggregation = Field(
        default="mean", description="How numeric covariates that share a step combine."
    )
    partial_periods: bool = Field(
        default=False, description="When resampling, keep periods that the rows cover only in part."
    )
    season: PositiveInt | tuple[PositiveInt, ...] | None = Field(
        default=None, description="Cycle lengths in steps, such as [24,168]; 1 for none."
    )
    timezone: str | None = Field(
        default=None, description="The local time zone, such as Europe/Zurich."
    )
    file_timezone: str | None = Field(
        default=None, description="The zone of times written with no offset, if not data.timezone."
    )
    start: str | None = Field(default=None, description="Leave out rows before this time.")
    end: str | None = Field(
        default=None, description="Leave out rows after this time, day or month."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="How to read dates such as 01/02/2024."
    )
    date_format: str | None = Field(
        default=None,
        description="A strptime pattern, or excel, unix, integer, retail, 52weeks or weeknum.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where numbers such as 1,234 leave it open."
    )
    encoding: str | None = Field(
        default=None, description="A text file's encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    sheet: str | None = Field(
        default=None, description="The workbook's sheet; else the first visible table."
    )

    def columns(self, key: str) -> tuple[str, ...]:
        """The columns that a setting names, whether it takes one or several."""
        return tuple(as_list(getattr(self, key)))

    @property
    def covariates_paths(self) -> tuple[str, ...]:
        return tuple(filter(None, as_list(self.covariates_path)))
