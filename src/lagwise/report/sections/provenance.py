"""What it takes to get the same run again."""

import json
import re
import shlex
from typing import Any

from lagwise.core.settings import Settings
from lagwise.core.settings.model import AUTO
from lagwise.report.chart import Pane
from lagwise.report.view import View

# These say where and how fast a run happens, not what it computes.
_INCIDENTAL = {"command", "run_dir", "out", "workers", "memory_gb", "cluster", "tracking"}


def build(view: View) -> Pane:
    return Pane(
        {}, facts={"command": " \\\n  ".join(map(shlex.quote, command(view.outcome.settings)))}
    )


def command(settings: Settings) -> list[str]:
    """The words of a command line that repeats the run."""
    values = settings.model_dump(mode="json", exclude_defaults=True, exclude=_INCIDENTAL)
    model = {name: value for name, value in values.pop("model").items() if value != AUTO}
    pairs = {"model": model.pop("family")}
    for name, value in (values | {"model": model}).items():
        is_group = isinstance(value, dict)
        pairs |= {f"{name}.{key}": v for key, v in value.items()} if is_group else {name: value}
    return ["lagwise", *(f"{key}={_literal(value)}" for key, value in pairs.items())]


def argument(key: str, value: Any) -> str:
    """One setting, as it is typed in a shell: in any shell, unless it holds unusual signs."""
    if (
        isinstance(value, str)
        and re.fullmatch(r"[\w .,:/|()&+-]+", value)
        and _literal(value) != value
    ):
        return f"\"{key}='{value}'\""
    return shlex.quote(f"{key}={_literal(value)}")


def _literal(value: Any) -> str:
    """JSON, but for a plain word that could not be read as anything else."""
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./-]*", value, flags=re.ASCII)
    if plain and value.lower() not in ("true", "false", "null", "inf", "nan"):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
