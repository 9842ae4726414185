"""The check that an output replaces no input and no file of a run."""

import json
import os
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lagwise.api.configs import read_config
from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings
from lagwise.core.settings.base import flatten


def check_output(out: Path, settings: Settings) -> None:
    """Refuse to write `out` over a file that these settings or their run read, or a run's own.

    Every setting whose name ends in `path` is an input.
    """
    from lagwise.store.schema import BEST, MARKER, OWN_FILES  # loads pandas, so only if needed

    runs = [folder for folder in _real(out).parents if (folder / MARKER).is_file()]
    runs += [Path(settings.run_dir).expanduser()] if settings.run_dir else []
    kept = _inputs(settings.model_dump())
    for folder in runs:
        kept += [folder / name for name in OWN_FILES]
        # The marker has each path as it was typed, and best.yaml where it then led.
        with suppress(OSError, ValueError):  # opening the run reports a missing or damaged one
            kept += _inputs(json.loads((folder / MARKER).read_bytes()))
        with suppress(LagwiseError):
            kept += _inputs(read_config(folder / BEST))
    keep_files(out, kept)


def keep_files(out: Path, kept: Iterable[Path]) -> None:
    """Refuse an `out` that is one of these files, or is in one of these folders, by any name."""
    for path in kept:
        if _is_within(_real(out), _real(path)):
            raise LagwiseError(
                f"Writing {out} would overwrite {path}, which is an input or a part of a run. "
                "Give another name."
            )


def _inputs(values: Mapping[str, Any]) -> list[Path]:
    paths = (text for key, text in flatten(values) if key.endswith("path") and text)
    return [Path(str(text)).expanduser() for text in paths]


def _is_within(target: Path, kept: Path) -> bool:
    if _folded(target).is_relative_to(_folded(kept)):
        return True
    files = (kept, *kept.rglob("*")) if target.exists() else ()
    return any(file.exists() and file.samefile(target) for file in files)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _folded(path: Path) -> Path:
    """macOS and Windows ignore letter case, and macOS also how an accent is encoded."""
    return Path(unicodedata.normalize("NFC", str(path)).casefold())
