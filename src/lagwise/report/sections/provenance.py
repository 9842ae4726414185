"""What it takes to get the same run again."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from lagwise.core.settings import Settings
from lagwise.report.chart import Pane
from lagwise.report.view import View

# These say where and how fast a run happens, not what it computes.
_INCIDENTAL = {"command", "run_dir", "out", "workers", "memory_gb", "refit", "cluster", "explain"}


def build(view: View) -> Pane:
    return Pane(
        {}, facts={"command": " \\\n  ".join(map(shlex.quote, command(view.outcome.settings)))}
    )


def command(settings: Settings) -> list[str]:
    """The arguments of a command line that repeats the run."""
    values = settings.model_dump(mode="json", exclude_defaults=True, exclude=_INCIDENTAL)
    model = values.pop("model")
    chosen = [f"model={model.pop('family')}"]
    if sampler := values.get("search", {}).pop("sampler", None):
        chosen.append(f"search={sampler}")
    # `++` sets a key whether or not the family's config has it.
    pinned = [f"++{override}" for override in _overrides(model, "model.")]
    return ["lagwise", *chosen, *_overrides(values, ""), *pinned]


def _overrides(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, Mapping) and not {"low", "choices"} & set(value):
            yield from _overrides(value, f"{prefix}{name}.")
        elif value != "auto" or not prefix.startswith("model."):
            yield f"{prefix}{name}={_literal(value)}"


def _literal(value: Any) -> str:
    """A value in Hydra's override grammar."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{name}:{_literal(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_literal, value)) + "]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    reserved = value.lower() in ("true", "false", "null", "inf", "nan")
    if re.fullmatch(r"[A-Za-z/][\w./-]*", value, flags=re.ASCII) and not reserved:
        return value
    return '"' + re.sub(r'(\\*)("|$)', lambda m: 2 * m[1] + (m[2] and '\\"'), value) + '"'
