"""Where a run or a sweep goes when the user names no folder."""

import itertools
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

OUTPUTS = Path("outputs")


@contextmanager
def folder_for(given: str | None, label: str) -> Iterator[Path]:
    """The given folder, or a new one, which is removed again if nothing is written to it."""
    if given:
        yield Path(given).expanduser()
        return
    had_outputs = OUTPUTS.exists()
    folder = _reserve(f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{safe_name(label)}")
    try:
        yield folder
    finally:
        if not holds_work(folder):
            with suppress(OSError):
                shutil.rmtree(folder)
                if not had_outputs:
                    OUTPUTS.rmdir()  # refused if another run is using it


def holds_work(folder: Path) -> bool:
    """A hidden file, such as a lock, is not work."""
    return any(folder.glob("[!.]*"))


def safe_name(text: str) -> str:
    """A short file name that needs no quotes in a shell, a link or an override."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text)[:80].strip("-.")


def _reserve(name: str) -> Path:
    """Making a folder is atomic, so runs that start in the same second get one each."""
    OUTPUTS.mkdir(exist_ok=True)
    numbers = itertools.count(2)
    folder = OUTPUTS / name
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = OUTPUTS / f"{name}_{next(numbers)}"
        else:
            return folder
