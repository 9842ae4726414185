"""Reading `key=value` words: Hydra's grammar, except that names and paths stay as typed."""

import json
import re
from dataclasses import dataclass
from typing import Any, get_args, get_origin

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from lagwise.api.configs import GROUPS, parse_yaml
from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings


def _holds_text(annotation: Any) -> bool:
    if get_origin(annotation) is dict:
        return False
    return annotation is str or any(map(_holds_text, get_args(annotation)))


_TEXT_KEYS = {key for key, field in Settings.leaves() if _holds_text(field.annotation)} - {"model"}
_PAIR = re.compile(r"\(\s*(\d+)\s*,\s*(\d+)\s*\)")


@dataclass(frozen=True)
class Override:
    """One key and its values: several in a sweep, and none if `~key` removes it."""

    key: str
    values: tuple[Any, ...]

    @property
    def is_group(self) -> bool:
        return self.key in GROUPS and not any(isinstance(value, dict) for value in self.values)

    def __str__(self) -> str:
        shown = (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for value in self.values
        )
        return f"{self.key}={','.join(shown)}"


def parse_override(word: str, loader: ConfigLoader) -> Override:
    """Any key may be set, so Hydra's `+` and `++` are accepted and change nothing."""
    key, _, text = word.lstrip("+").partition("=")
    if key.startswith("~"):
        return Override(key[1:], ())
    try:
        values = _texts(text) if key in _TEXT_KEYS else _values(key, text, loader)
    except yaml.YAMLError:
        raise LagwiseError(
            f"Cannot read {word}. Check its brackets, and put quotes around a name that holds "
            """signs, as in "data.past_covariates=['T [°C]',wind]"."""
        ) from None
    if not values:
        raise LagwiseError(f"{word} gives no values.")
    return Override(key, tuple(values))


def _texts(text: str) -> list[Any]:
    """Hydra would turn the column `1.50` into 1.5, refuse `T [°C]` and keep JSON's escapes."""
    if text in ("null", ""):
        return [None]
    if not text.startswith(("[", '"', "'")):
        return text.split(",")
    try:
        return json.loads(f"[{text}]", parse_int=str, parse_float=str)
    except json.JSONDecodeError:
        return yaml.load(f"[{text}]", yaml.BaseLoader)


def _values(key: str, text: str, loader: ConfigLoader) -> list[Any]:
    if key.startswith("model.lags_future_covariates"):
        text = _PAIR.sub(r"{past: \1, future: \2}", text)  # Darts' way to write it
    # Only a group's name matters to Hydra (for `glob`), and it refuses many a column's.
    line = f"{key if key in GROUPS else 'key'}={text}"
    try:
        parsed = OverridesParser.create(loader).parse_overrides([line])[0]
    except HydraException:
        # Hydra's grammar has no quoted keys, which JSON and lags by column need.
        return parse_yaml(f"[{text}]")
    if not parsed.is_sweep_override():
        return [parsed.value()]
    if not parsed.is_discrete_sweep():
        raise LagwiseError(f"{key}={text} cannot be swept. To search it, write {{low:1,high:9}}.")
    return [_values(key, one, loader)[0] for one in parsed.sweep_string_iterator()]
