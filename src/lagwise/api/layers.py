"""Settings are built in layers: packaged configs, then a file, then single keys.

OmegaConf does not merge them: it mixes a range with the choices under it, and it refuses or
resolves `${...}` in a column's name.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lagwise.api.configs import GROUPS, PACKAGED, PRIMARY, read_config
from lagwise.api.defaults_list import Choices, defaults_list
from lagwise.core.errors import LagwiseError
from lagwise.core.functions import function_name
from lagwise.core.redaction import is_credential
from lagwise.core.settings import Settings
from lagwise.core.settings.base import flatten
from lagwise.core.settings.model import ModelConfig

_NO_GROUPS = "_groups"
_PLACES = ("path", "dataset", "run_dir", "out", "experiment")
_FORMS = ({"choices"}, {"low", "high", "log", "default"}, {"past", "future"})


class Layers:
    """Plain values on their way to becoming `Settings`. Each addition wins over what is there."""

    def __init__(self, folders: Sequence[Path] = PACKAGED) -> None:
        self.folders = folders
        self.values: dict[str, Any] = {}
        self.hydra: dict[str, Any] = {}  # what the configs say under Hydra's own key

    def add_overlay(self, name: str = PRIMARY, choices: Choices | None = None) -> None:
        """A config and those that it picks. A group that gets a config starts afresh."""
        files = defaults_list(name, choices or {}, self.folders)
        for package, _ in files:
            self.values.pop(package, None)
        for package, path in files:
            values = read_config(path)
            values.pop("defaults", None)
            self.hydra = _lay_over(self.hydra, values.pop("hydra", {}))
            if package:
                self.values = _lay_over(self.values, _plain(_nested(package, values)))
            else:
                self.add(values)

    def add(self, layer: Mapping[str, Any]) -> None:
        """Keys may be dotted, and a group's value may be the name of one of its configs."""
        if experiment := layer.get("experiments"):
            self.add_overlay(_NO_GROUPS, {"experiments": experiment})
        for key, value in layer.items():
            if key == "experiments":
                continue
            if key in GROUPS and isinstance(value, str):
                self.add_overlay(_NO_GROUPS, {key: value})
                continue
            addition = _plain(_nested(str(key), value))
            self._follow_family(addition.get("model"))
            self.values = _lay_over(self.values, addition)

    def add_file(self, path: Path, without: Sequence[str] = ()) -> None:
        """A `model` that names its family, as in best.yaml, is complete: nothing shows through."""
        layer = {key: value for key, value in read_config(path).items() if key not in without}
        if layer.keys() & {"defaults", "hydra"}:
            raise LagwiseError(
                f"{path} has Hydra's `defaults` or `hydra` key. Name configs directly, as in "
                "`model: xgboost`, or move it to DIR/experiments and run with "
                "--config-dir DIR experiments=NAME."
            )
        if isinstance(layer.get("model"), dict) and "family" in layer["model"]:
            self.values.pop("model", None)
        self.add(layer)

    def remove(self, key: str) -> None:
        *parents, name = key.split(".")
        node: Any = self.values
        for parent in parents:
            node = node.get(parent) if isinstance(node, dict) else None
        if not isinstance(node, dict) or name not in node:
            raise LagwiseError(f"{key} cannot be removed, because no config sets it.")
        del node[name]

    def settings(self) -> Settings:
        for key in self.values:
            if key in ModelConfig.model_fields and key not in Settings.model_fields:
                raise LagwiseError(f"{key} is not a setting. Did you mean 'model.{key}'?")
        _refuse_credentials(self.values)
        return Settings.checked(self.values)

    def _follow_family(self, model: Any) -> None:
        """One family's parameters mean nothing to another, so start again from its own config."""
        family = model.get("family") if isinstance(model, dict) else None
        current = self.values.get("model")
        if family and isinstance(current, dict) and current.get("family", family) != family:
            self.add({"model": str(family)})


def _refuse_credentials(values: Mapping[str, Any]) -> None:
    """Only tracking.uri has a use for one, and it is masked wherever it is saved."""
    for key, value in flatten(values):
        if key == "cluster.address" and "://" not in str(value):
            value = value and f"tcp://{value}"  # as Dask reads it
        is_saved = key.startswith(("model.params.", "cluster.")) or key.endswith(_PLACES)
        if is_saved and value and isinstance(value, str) and is_credential(key, value):
            raise LagwiseError(
                f"{key} holds a password or token, which would be saved in the run's folder. "
                "Leave it out: download data to a file first, and let your own estimator read "
                "its secrets from environment variables."
            )


def _nested(key: str, value: Any) -> dict[str, Any]:
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _lay_over(base: Any, top: Any) -> Any:
    """Merge mappings, but let a range or choices replace a value instead of mixing with it."""
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    if _form(base) != _form(top) or {"low", "high"} <= top.keys():
        return top
    return base | {key: _lay_over(base.get(key), value) for key, value in top.items()}


def _form(values: dict[str, Any]) -> set[str] | None:
    return next((form for form in _FORMS if values and values.keys() <= form), None)


def _plain(value: Any, future_lags: bool = False) -> Any:
    """Only what JSON holds. Darts reads a pair of future lags unlike a list of two: keep that."""
    if isinstance(value, Mapping):
        return {
            str(key): _plain(inner, future_lags or key == "lags_future_covariates")
            for key, inner in value.items()
        }
    if future_lags and isinstance(value, tuple) and len(value) == 2:
        return _plain({"past": value[0], "future": value[1]})
    if isinstance(value, list | tuple | range):
        return [_plain(inner, future_lags) for inner in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if callable(value):
        return function_name(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
