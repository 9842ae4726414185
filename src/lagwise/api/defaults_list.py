"""Which config files apply, and in what order, as Hydra works it out from their `defaults`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from lagwise.api.configs import find_config, read_config
from lagwise.core.errors import LagwiseError

Choices = Mapping[str, str | None]  # the name of a config for some groups; None for no config


def defaults_list(name: str, choices: Choices, folders: Sequence[Path]) -> list[tuple[str, Path]]:
    """The files that a config and the choices stand for, each with the key that it goes under."""
    return _computed(name, tuple(choice_words(choices, folders)), tuple(folders))


@cache  # the jobs of a sweep ask for the same lists
def _computed(
    name: str, words: tuple[str, ...], folders: tuple[Path, ...]
) -> list[tuple[str, Path]]:
    with hydra_faults():
        found = config_loader(folders).compute_defaults_list(name, list(words), RunMode.RUN)
    return [
        (entry.package or "", find_config(entry.config_path, folders))
        for entry in found.defaults
        if entry.config_path and not entry.config_path.startswith("hydra/")
    ]


def choice_words(choices: Choices, folders: Sequence[Path]) -> list[str]:
    """The choices as Hydra's overrides."""
    words = []
    for group, name in choices.items():
        # An experiment sets top-level keys, with or without a `@package` line.
        key = "experiments@_global_" if group == "experiments" else group
        if name is not None:
            read_config(find_config(f"{group}/{name}", folders))  # for its plainer messages
        words.append(f"~{key}" if name is None else f"{key}='{name}'")
    return words


def config_loader(folders: Sequence[Path]) -> ConfigLoader:
    """Hydra's public `compose` has global state, which a caller's own Hydra app may be using."""
    search_path = create_config_search_path(None)
    for folder in folders:
        search_path.prepend("lagwise", f"file://{folder}", anchor="schema")
    return ConfigLoaderImpl(search_path)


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
