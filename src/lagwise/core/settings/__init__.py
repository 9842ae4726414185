"""Validated, frozen settings. Importing them loads no numerical library."""

from typing import Any, Literal

from pydantic import Field, field_validator

from lagwise.core.settings.base import Section
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.folds import BacktestSettings, HoldoutSettings
from lagwise.core.settings.model import check_model
from lagwise.core.settings.search import ClusterSettings, SearchSettings


class ExplainSettings(Section):
    """Which forecast `command=explain` breaks down."""

    at: str | None = None
    id: str | None = None
    target: str | None = None
    quantile: float | None = None


class Settings(Section):
    command: Literal["tune", "forecast", "explain", "report"] = "tune"
    run_dir: str | None = None
    out: str | None = None
    horizon: int | None = Field(None, ge=1, le=10_000)
    metric: str = "mase"
    quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)
    seed: int = Field(0, ge=0, lt=2**31)
    workers: int | None = Field(None, ge=1)
    memory_gb: float | None = Field(None, gt=0)
    refit: bool = False
    trusted: tuple[str, ...] = ()
    data: DataSettings = DataSettings()
    model: dict[str, Any]
    search: SearchSettings = SearchSettings()
    backtest: BacktestSettings = BacktestSettings()
    holdout: HoldoutSettings = HoldoutSettings()
    cluster: ClusterSettings = ClusterSettings()
    explain: ExplainSettings = ExplainSettings()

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
