"""Finding and reading config files. They are plain data: nothing in them is resolved or run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from lagwise.core.errors import LagwiseError, suggest

PRIMARY = "lagwise"
GROUPS = ("model", "search", "data", "tracking", "experiments")

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parents[1]
# A wheel holds conf/ and experiments/ inside the package; a checkout has them at its top.
PACKAGED = (_PACKAGE / "conf",) if (_PACKAGE / "conf").is_dir() else (_CHECKOUT / "conf", _CHECKOUT)


class _Loader(yaml.SafeLoader):
    """YAML 1.2's scalars: `NO` (Norway), `007` and `2024-03-01` are text; `1e-3` is a number."""


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _text(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> str:
    """Configs that Hydra can read too, such as best.yaml, put a backslash before `${`."""
    return re.sub(r"(\\*)\1\\\$\{", r"\1${", loader.construct_scalar(node))


_Loader.add_constructor("tag:yaml.org,2002:str", _text)


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def read_config(path: Path) -> dict[str, Any]:
    try:
        values = parse_yaml(path.read_bytes()) or {}
    except OSError as error:
        raise LagwiseError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise LagwiseError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise LagwiseError(f"{path} must hold `key: value` lines, such as `horizon: 24`.")
    return values


def options(group: str, folders: Sequence[Path] = PACKAGED) -> list[str]:
    """The names that `group=` accepts."""
    names = {path.stem for folder in folders for path in (folder / group).glob("*.yaml")}
    return sorted(name for name in names if not name.startswith("_"))


def find_config(name: str, folders: Sequence[Path] = PACKAGED) -> Path:
    """The file for a name such as `model/lgbm`, from the first folder that has it."""
    for folder in folders:
        if (path := folder / f"{name.removesuffix('.yaml')}.yaml").is_file():
            return path
    group, _, option = name.partition("/")
    known = options(group, folders)
    hint = suggest(option, known)
    if group == "data" and not hint:
        hint = " A file is given as data.path=FILE, and a Darts dataset as data.dataset=NAME."
    raise LagwiseError(
        f"There is no {group} config named {option!r}.{hint} Choose from: {', '.join(known)}."
    )
