"""Changes to several files of a folder that happen together or not at all (a redo log).

New files are written to a staging folder. Renaming that folder commits them, and they are then
moved into place. Whoever comes next finishes the moves of a process that was killed.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lagwise.store.files import writing

_STAGED, _COMMITTED = ".staged", ".committed"


@contextlib.contextmanager
def transaction(folder: Path) -> Iterator[Path]:
    """A folder whose files replace their namesakes in `folder`. The caller holds the lock."""
    staged = folder / _STAGED
    try:
        yield staged
        with writing(folder):
            _sync_folders(staged)
            staged.replace(folder / _COMMITTED)
            _sync_folders(folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    recover(folder)


def recover(folder: Path) -> None:
    """Finish what was committed, and drop what was not."""
    committed = folder / _COMMITTED
    shutil.rmtree(folder / _STAGED, ignore_errors=True)
    if not committed.exists():
        return
    for file in sorted(path for path in committed.rglob("*") if path.is_file()):
        with writing(place := folder / file.relative_to(committed)):
            if place.parent.is_file():  # a file that has become a folder of parts
                place.parent.unlink()
            place.parent.mkdir(exist_ok=True)
            file.replace(place)
    with writing(folder):
        _sync_folders(folder)
        shutil.rmtree(committed)


def latest(folder: Path, name: str) -> Path:
    """Where a file's committed content is, for a reader that may not write."""
    waiting = folder / _COMMITTED / name
    return waiting if waiting.is_file() else folder / name


def _sync_folders(top: Path) -> None:
    """So that renames reach the disk in order. Windows and some shares cannot do this."""
    for folder, _, _ in os.walk(top):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
