"""Tuned, explained and honestly scored Darts forecasts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lagwise.core.errors import LagwiseError

if TYPE_CHECKING:
    from lagwise.api.lag_model import LagModel
    from lagwise.api.run import Run, load
    from lagwise.api.tuning import counterfactual, tune

__all__ = ["LagModel", "LagwiseError", "Run", "counterfactual", "load", "tune"]

# Imported on first use, so that `--help` and worker processes start quickly.
_HOMES = {"Run": "lagwise.api.run", "load": "lagwise.api.run", "tune": "lagwise.api.tuning"}
_HOMES |= {"counterfactual": _HOMES["tune"], "LagModel": "lagwise.api.lag_model"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lagwise' has no attribute {name!r}")
    from lagwise.api.quiet import quiet

    with quiet():
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
