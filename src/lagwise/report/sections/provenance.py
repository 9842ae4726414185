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
_PLAIN = re.compile(r"[\w./:=+-]+", re.ASCII)
# Within double quotes, bash or PowerShell would still act on these.
_SPECIAL = re.compile(r'["“”„$`!]|\\[\\\']')


def build(view: View) -> Pane:
    return Pane({}, facts={"command": command(view.outcome.settings)})


def command(settings: Settings) -> str:
    """A command that repeats the run. It is one line, since shells differ on continuing one."""
    values = settings.model_dump(mode="json", exclude_defaults=True, exclude=_INCIDENTAL)
    model = {name: value for name, value in values.pop("model").items() if value != AUTO}
    pairs = {"model": model.pop("family")}
    for name, value in (values | {"model": model}).items():
        is_group = isinstance(value, dict)
        pairs |= {f"{name}.{key}": v for key, v in value.items()} if is_group else {name: value}
    return " ".join(["lagwise", *(argument(key, value) for key, value in pairs.items())])


def argument(key: str, value: Any) -> str:
    """One setting, as bash, PowerShell and cmd.exe all take it, or else as bash does."""
    word = f"{key}={value if _is_word(value) else _literal(value)}"
    if _PLAIN.fullmatch(word):
        return word
    if word.isprintable() and not _SPECIAL.search(word):
        return f'"{word}"'
    return shlex.quote(f"{key}={json.dumps(value, ensure_ascii=False)}")


def _is_word(value: Any) -> bool:
    """Whether it is text that could not be read as anything else."""
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./-]*", value, flags=re.ASCII)
    return bool(plain) and value.lower() not in ("true", "false", "null", "inf", "nan")


def _literal(value: Any) -> str:
    """Like JSON, but with YAML's single quotes around text."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_literal(k)}:{_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else json.dumps(value)
