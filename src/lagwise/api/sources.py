"""What a caller may pass as data: a path, a frame or Darts series."""

import os
from collections.abc import Mapping
from typing import Any

from lagwise.core.errors import LagwiseError
from lagwise.core.settings import DataSettings

_COVARIATES = ("past_covariates", "future_covariates")


def resolve_source(data: Any, roles: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The frame to read, if there is one, and the `data.*` settings that go with it."""
    given = {role: value for role, value in roles.items() if value is not None}
    if _is_darts(data):
        return _from_darts(data, given)
    for role in _COVARIATES:
        if _is_darts(given.get(role)):
            raise LagwiseError(f"{role} may be Darts series only if the data is. Name columns.")
    if data is None:
        return None, given
    if isinstance(data, str | os.PathLike):
        return None, given | {"path": os.fspath(data), "dataset": None}
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    if not hasattr(data, "columns"):
        raise LagwiseError(
            f"Cannot read a {type(data).__name__} as data. Give a pandas or polars frame, "
            "a file's path, or Darts series."
        )
    return data, given | {"path": None, "dataset": None}


def for_newer_data(saved: DataSettings, given: Mapping[str, Any], table: Any) -> DataSettings:
    """Newer data is read as the run's was, but is not cut where the run's was."""
    is_new = table is not None or given.get("path") or given.get("dataset")
    dropped = {"path", "dataset", "end"} if is_new else set()
    settings = DataSettings.checked(saved.model_dump(exclude=dropped) | dict(given))
    if not (is_new or settings.path or settings.dataset):
        raise LagwiseError("The run was made from a table in memory. Give the data to read.")
    return settings


def _is_darts(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else value
    return any(kind.__module__.startswith("darts.") for kind in type(first).__mro__)


def _from_darts(series: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    from lagwise.models.datasets import series_table

    covariates = {role: given.pop(role) for role in _COVARIATES if _is_darts(given.get(role))}
    table, settings = series_table(series, **covariates)
    return table, settings.model_dump(exclude_defaults=True) | given | {
        "path": None,
        "dataset": None,
    }
