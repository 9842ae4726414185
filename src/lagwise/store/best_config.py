"""best.yaml: a complete config that refits the winner with no search."""

import re
from pathlib import Path
from typing import Any

import yaml

from lagwise.core.outcome import Outcome
from lagwise.core.redaction import MASK


class _Dumper(yaml.SafeDumper):
    """Quotes all text but plain words, since OmegaConf would read a bare 1e3 as a number."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if text.isidentifier() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def best_config(outcome: Outcome) -> str:
    winner = outcome.summary.winner.model_dump(mode="json")["settings"]
    config = outcome.settings.model_dump(mode="json") | {"model": winner}
    config |= {"command": "tune", "run_dir": None, "out": None}
    config["search"] |= {"sampler": "none", "baselines": False, "time_limit": None}
    for name, value in config["data"].items():
        if name.endswith("path") and value:
            config["data"][name] = _absolute(value)
    if MASK in (config["tracking"]["uri"] or ""):  # it cannot log in
        config["tracking"] |= {"backend": "none", "uri": None}
    text = yaml.dump(_literal(config), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    return f"# Refits the winner of this run, with no search.\n{text}"


def _absolute(paths: str | list[str]) -> Any:
    if isinstance(paths, list):
        return [_absolute(path) for path in paths]
    return str(Path(paths).expanduser().absolute())


def _literal(value: Any) -> Any:
    """Escape `${`, which OmegaConf would resolve, and the backslashes just before it."""
    if isinstance(value, dict):
        return {name: _literal(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
