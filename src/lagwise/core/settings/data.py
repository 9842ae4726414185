"""The `data.*` settings."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from lagwise.core.settings.base import Section


def _listed(value: Any) -> Any:
    if value is None:
        return ()
    return value if isinstance(value, list | tuple) else (value,)


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class DataSettings(Section):
    path: str | None = None
    dataset: str | None = None  # demo, co2 or a Darts dataset's name; the demo if neither is set
    time: Names = ()
    target: Names = ()
    id: Names = ()
    past_covariates: Names = ()
    future_covariates: Names = ()
    static_covariates: Names = ()
    freq: str | None = None
    season: int | tuple[int, ...] | None = None
    timezone: str | None = None
