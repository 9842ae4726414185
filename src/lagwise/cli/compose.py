"""From the command line to `Settings`."""

import argparse
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self

from hydra import version
from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import setup_globals
from hydra.types import RunMode
from omegaconf import DictConfig

from lagwise.api.configs import GROUPS, PACKAGED, PRIMARY
from lagwise.api.defaults_list import Choices, choice_words, config_loader, hydra_faults
from lagwise.api.layers import Layers
from lagwise.api.outputs import keep_files
from lagwise.cli.overrides import Override, parse_override
from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings
from lagwise.core.settings.base import flatten


@dataclass(frozen=True)
class Request:
    """What was asked for: one run, or a sweep."""

    loader: ConfigLoader
    folders: tuple[Path, ...]  # the user's configs come first, so that theirs win
    files: tuple[Path, ...]
    overrides: tuple[Override, ...]
    hydra_words: tuple[str, ...]  # such as hydra/launcher=joblib
    multirun: bool

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        own = [folder for folder in (arguments.config_dir, arguments.config_path) if folder]
        for folder in own:
            if not folder.is_dir():
                raise LagwiseError(f"The config folder {folder} does not exist.")
        folders = (*(folder.absolute() for folder in own), *PACKAGED)
        version.setbase("1.3")
        setup_globals()
        loader = config_loader(folders)
        pairs = [word for word in arguments.words if _is_pair(word)]
        files = [_config_file(word) for word in arguments.words if word not in pairs]
        if name := arguments.config_name:
            files.insert(0, Path(*own[-1:], f"{name.removesuffix('.yaml')}.yaml"))
        hydra = [word for word in pairs if word.lstrip("+~").startswith(("hydra.", "hydra/"))]
        overrides = [parse_override(word, loader) for word in pairs if word not in hydra]
        multirun = arguments.multirun or "hydra.mode=MULTIRUN" in hydra
        return cls(loader, folders, tuple(files), tuple(overrides), tuple(hydra), multirun)

    @property
    def is_sweep(self) -> bool:
        return self.multirun or self._hydra_section.get("mode") == "MULTIRUN"

    def sweep_overrides(self) -> list[Override]:
        """Those of a config's `hydra.sweeper.params`, then the command line's; one for each key."""
        single = self.with_overrides([o for o in self.overrides if len(o.values) < 2])
        params = single._hydra_section.get("sweeper", {}).get("params") or {}
        listed = [parse_override(f"{key}={text}", self.loader) for key, text in params.items()]
        return list({override.key: override for override in (*listed, *self.overrides)}.values())

    def with_overrides(self, overrides: Sequence[Override]) -> Self:
        return replace(self, overrides=tuple(overrides))

    def settings(self) -> Settings:
        for override in self.overrides:
            if len(override.values) > 1:
                raise LagwiseError(
                    f"{override} gives several values. Add -m to run each, put them in [brackets] "
                    "for a list, or in quotes for one text."
                )
        layers = self._layers()
        for path in self.files:
            layers.add_file(path, without=[o.key for o in self.overrides if o.is_group])
        for override in self.overrides:
            if override.is_group:
                continue
            if override.values:
                layers.add({override.key: override.values[0]})
            else:
                layers.remove(override.key)
        if (self.hydra_words or layers.hydra["run"]["dir"]) and not self.is_sweep:
            folder = self.hydra_folder("run")
            layers.add({"run_dir": layers.values.get("run_dir") or folder})
        _find_own_modules(layers.values)
        settings = layers.settings()
        if settings.out:  # a command checks the rest, but knows nothing of config files
            keep_files(Path(settings.out).expanduser(), self.files)
        return settings

    def hydra_folder(self, kind: str) -> str | None:
        """`hydra.run.dir` and `hydra.sweep.dir` are other names for `run_dir`."""
        with hydra_faults():
            return self.hydra().hydra[kind].dir or None

    def hydra(self, *more: str) -> DictConfig:
        """Hydra's own config, which its launchers need. An experiment may set it too."""
        chosen = {o.key: o.values[0] for o in self.overrides if len(o.values) == 1}
        choices = dict.fromkeys(GROUPS) | {"experiments": chosen.get("experiments")}
        words = choice_words(choices, self.folders)
        with hydra_faults():
            return self.loader.load_configuration(
                PRIMARY, [*words, *self.hydra_words, *more], RunMode.RUN
            )

    def _choices(self) -> Choices:
        groups = (override for override in self.overrides if override.is_group)
        return {o.key: o.values[-1] if o.values else None for o in groups}

    def _layers(self) -> Layers:
        layers = Layers(self.folders)
        layers.add_overlay(PRIMARY, self._choices())
        return layers

    @cached_property
    def _hydra_section(self) -> dict[str, Any]:
        return self._layers().hydra


def _find_own_modules(values: dict[str, Any]) -> None:
    """Let a name such as `mine.Mine` come from the working folder, as under `python -m`.

    Only if a setting names a module there: a folder that was sent to the user may hold any code.
    """
    code = {key: values.get(key) for key in ("model", "metric", "trusted")}
    dotted = (re.fullmatch(r"(\w+)[.:][\w.:]+", str(value)) for _, value in flatten(code))
    here = [str(Path.cwd())]
    is_named = any(name and PathFinder.find_spec(name[1], here) for name in dotted)
    if is_named and here[0] not in sys.path:
        sys.path += here  # last, so that no file there hides a library


def _is_pair(word: str) -> bool:
    return ("=" in word or word.startswith("~")) and not Path(word[:255]).is_file()


def _config_file(word: str) -> Path:
    if word.endswith((".yaml", ".yml")):
        return Path(word)
    hint = f" For a data file, write data.path={word}." if Path(word).suffix else ""
    raise LagwiseError(
        f"{word!r} is neither KEY=VALUE nor a .yaml file.{hint} "
        "Put quotes around a value that holds spaces."
    )
