"""From the command line to `Settings`.

Hydra says which config files apply, and in what order. They are merged by `Layers`, because
Hydra's own merge mixes a range with the choices under it, and reads `${...}` in a column's name.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from lagwise.api.configs import GROUPS, PACKAGED, PRIMARY, find_config, read_config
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
        loader = _loader(folders)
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
        return self.multirun or self._hydra_section().get("mode") == "MULTIRUN"

    def sweep_overrides(self) -> list[Override]:
        """Those of a config's `hydra.sweeper.params`, then the command line's; one for each key."""
        single = self.with_overrides([o for o in self.overrides if len(o.values) < 2])
        params = single._hydra_section().get("sweeper", {}).get("params") or {}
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
        hydra = layers.values.pop("hydra", {})
        for path in self.files:
            layers.add_file(path, without=[o.key for o in self.overrides if o.is_group])
        for override in self.overrides:
            if override.is_group:
                continue
            if override.values:
                layers.add({override.key: override.values[0]})
            else:
                layers.remove(override.key)
        if not self.is_sweep and (self.hydra_words or hydra["run"]["dir"]):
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
        chosen = [o for o in self.overrides if o.key == "experiments" and len(o.values) == 1]
        without = [Override(group, ()) for group in GROUPS]
        words = self.with_overrides([*without, *chosen])._group_words()
        with hydra_faults():
            return self.loader.load_configuration(
                PRIMARY, [*words, *self.hydra_words, *more], RunMode.RUN
            )

    def _layers(self) -> Layers:
        layers = Layers(self.folders)
        for layer in self._configs:
            layers.add(layer)
        return layers

    def _hydra_section(self) -> dict[str, Any]:
        return self._layers().values["hydra"]

    @cached_property
    def _configs(self) -> list[dict[str, Any]]:
        """The content of each config file that applies, under its package."""
        with hydra_faults():
            found = self.loader.compute_defaults_list(PRIMARY, self._group_words(), RunMode.RUN)
        configs = []
        for entry in found.defaults:
            if entry.config_path and not entry.config_path.startswith("hydra/"):
                values = read_config(find_config(entry.config_path, self.folders))
                values.pop("defaults", None)
                configs.append({entry.package: values} if entry.package else values)
        return configs

    def _group_words(self) -> list[str]:
        words = {}
        for override in self.overrides:
            if override.is_group:
                # An experiment sets top-level keys, with or without a `@package` line.
                key = "experiments@_global_" if override.key == "experiments" else override.key
                if not override.values or override.values[0] is None:
                    words[key] = f"~{key}"
                    continue
                name = override.values[-1]
                read_config(find_config(f"{override.key}/{name}", self.folders))
                words[key] = f"{key}='{name}'"
        return list(words.values())


@contextmanager
def hydra_faults() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise LagwiseError(
            "A config lists itself in its defaults. To build on a packaged config, give yours "
            "another name."
        ) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        text = f"{error}\n{error.__cause__ or ''}".partition("Config search path:")[0].strip()
        raise LagwiseError(f"The configs cannot be composed. {text}") from None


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


def _loader(folders: Sequence[Path]) -> ConfigLoader:
    version.setbase("1.3")
    setup_globals()
    search_path = create_config_search_path(None)
    for folder in folders:
        search_path.prepend("lagwise", f"file://{folder}", anchor="schema")
    return ConfigLoaderImpl(search_path)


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
