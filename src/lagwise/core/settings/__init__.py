"""Validated, frozen settings. Importing them loads no numerical library."""

import re
from typing import Any, Literal

from pydantic import Field, StrictInt, StrictStr, field_serializer, field_validator, model_validator

from lagwise.core.redaction import redact_url
from lagwise.core.settings.base import Section
from lagwise.core.settings.data import DataSettings, Label, Names
from lagwise.core.settings.folds import CALENDAR_HORIZON, BacktestSettings, HoldoutSettings
from lagwise.core.settings.model import check_model, classifies
from lagwise.core.settings.search import ClusterSettings, SearchSettings
from lagwise.core.settings.totals import TotalsSettings
from lagwise.core.settings.update import UpdateSettings
from lagwise.core.settings.whatif import WhatIfSettings


class ExplainSettings(Section):
    """Which forecast `command=explain` breaks down."""

    at: str | None = Field(default=None, description="The predicted time to explain.")
    id: str | None = Field(default=None, description="The series to explain.")
    target: str | None = Field(default=None, description="The target to explain.")
    label: Label = Field(default=None, description="The class whose probability to explain.")
    event: int | None = Field(
        default=None, ge=1, description="The event to explain, by its number."
    )
    quantile: float | None = Field(
        default=None, gt=0, lt=1, description="Explain this quantile instead of the point forecast."
    )


class TrackingSettings(Section):
    backend: Literal["none", "mlflow"] = Field(
        default="none", description="Where else to log the run."
    )
    uri: str | None = Field(
        default=None,
        repr=False,
        description="The MLflow store; by default MLFLOW_TRACKING_URI, or MLflow's own.",
    )
    experiment: str = Field(default="lagwise", description="The MLflow experiment's name.")

    @field_serializer("uri", when_used="json-unless-none")
    def _without_credentials(self, uri: str) -> str:
        return redact_url(uri)


class Settings(Section):
    command: Literal[
        "tune", "counterfactual", "forecast", "update", "whatif", "explain", "report"
    ] = Field(default="tune", description="What to do; the last five work on a finished run_dir.")
    run_dir: str | None = Field(
        default=None, description="The run's folder; by default a new one. Give it again to resume."
    )
    out: str | None = Field(
        default=None,
        description="The file to write: .csv, .parquet or .xlsx for a table, .html for a page.",
    )
    horizon: StrictInt | StrictStr | None = Field(
        default=None,
        description="Steps to forecast, or a span such as 1D or 3MS; by default from the data.",
    )
    intervention: str | None = Field(
        default=None,
        description="The first time that an event touched, to estimate the event's effect.",
    )
    metric: str = Field(
        default="mase",
        description="The score that picks the winner; rmsse for sparse data, log_loss for labels.",
    )
    quantiles: tuple[float, ...] = Field(
        default=(0.1, 0.5, 0.9), description="The levels of the forecast's quantiles, as a list."
    )
    paths: int = Field(
        default=0, ge=0, le=100_000, description="Joint sample paths to write to paths.parquet."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed gives the same run.")
    workers: int | None = Field(
        default=None, ge=1, description="Fits at once; by default all cores."
    )
    memory_gb: float | None = Field(
        default=None,
        gt=0,
        description="Memory that the workers may share; by default what is free.",
    )
    refit: bool = Field(
        default=False, description="With command=forecast or update, fit the winner again first."
    )
    trusted: Names = Field(
        default=(), description="Your own classes and functions that a run may load."
    )
    data: DataSettings = DataSettings()
    model: dict[str, Any] = Field(description="The model family and its search space.")
    search: SearchSettings = SearchSettings()
    backtest: BacktestSettings = BacktestSettings()
    holdout: HoldoutSettings = HoldoutSettings()
    cluster: ClusterSettings = ClusterSettings()
    explain: ExplainSettings = ExplainSettings()
    totals: TotalsSettings = TotalsSettings()
    whatif: WhatIfSettings = WhatIfSettings()
    update: UpdateSettings = UpdateSettings()
    tracking: TrackingSettings = TrackingSettings()

    @model_validator(mode="before")
    @classmethod
    def _metric_for_classes(cls, values: Any) -> Any:
        model = values.get("model") if isinstance(values, dict) else None
        wanted = isinstance(model, dict) and classifies(model)
        return {"metric": "log_loss"} | values if wanted else values

    @field_validator("horizon", mode="before")
    @classmethod
    def _steps_or_span(cls, horizon: Any) -> Any:
        if isinstance(horizon, str) and horizon.isdecimal():  # the command line leaves it as text
            horizon = int(horizon)
        is_steps = type(horizon) is int and 1 <= horizon <= 10_000
        if not (is_steps or horizon is None or re.fullmatch(CALENDAR_HORIZON, str(horizon))):
            raise ValueError(
                "give a whole number from 1 to 10,000, or a span in h, D, W, MS, QS or YS"
            )
        return horizon

    @property
    def steps(self) -> int | None:
        """The horizon, once a span has been turned into steps."""
        assert not isinstance(self.horizon, str)
        return self.horizon

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str) -> str:
        from lagwise.core.metrics import METRICS  # loads NumPy, so only when a metric is named

        if "." in name:
            return name
        if name.lower() not in METRICS:
            raise ValueError(f"choose from {', '.join(METRICS)}, or name your own, as in mine.cost")
        return name.lower()

    @field_validator("quantiles")
    @classmethod
    def _ordered_levels(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        if len(set(levels)) < 2 or not all(0 < level < 1 for level in levels):
            raise ValueError("give two or more levels between 0 and 1, such as [0.1,0.5,0.9]")
        return tuple(sorted(set(levels)))

    @field_validator("model")
    @classmethod
    def _known_model_keys(cls, model: dict[str, Any]) -> dict[str, Any]:
        check_model(model)
        return model
