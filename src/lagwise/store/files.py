"""Writes files whole or not at all, and turns file faults into messages."""

import contextlib
import errno
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd

from lagwise.core.errors import LagwiseError

PARTIAL = ".*.partial"  # matches what a killed writer leaves behind
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause, remedy = "the disk is full", "Free some space"
        else:
            cause, remedy = error.strerror or str(error), "Check the path and its permissions"
        raise LagwiseError(
            f"Cannot write {path}: {cause}. {remedy}, then run the command again. "
            "A search resumes if given the same run_dir."
        ) from error


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except LagwiseError:
        raise
    except PermissionError as error:
        raise LagwiseError(f"Cannot read {path}. Check its permissions.") from error
    except Exception as error:  # each parser has its own kinds
        state = "missing" if isinstance(error, FileNotFoundError) else "damaged"
        raise LagwiseError(
            f"{path} is {state}. Copy the run folder again, or repeat the run in a new run_dir."
        ) from error


@contextlib.contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[IO[bytes]]:
    """A stream whose content takes the place of `path` only once it is complete."""
    partial = path.with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as stream:
                yield stream
                if durable:
                    stream.flush()
                    os.fsync(stream.fileno())
            partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_bytes(content: bytes, path: str | Path) -> None:
    with replacing(Path(path)) as stream:
        stream.write(content)


def write_text(text: str, path: str | Path) -> None:
    write_bytes(text.encode(), path)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Parquet keeps text exact. In CSV, text that a spreadsheet would run gets a leading '."""
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise LagwiseError(f"Cannot write a table to {path}. End its name in .csv or .parquet.")
    with replacing(path) as stream:
        if path.suffix.lower() == ".csv":
            # With this line end, text that holds either of its characters is quoted.
            _inert_table(frame).to_csv(stream, index=False, lineterminator="\r\n")
        else:
            frame.to_parquet(stream, index=False)


def _inert_table(frame: pd.DataFrame) -> pd.DataFrame:
    text = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"]
    safe = frame.copy(deep=False)
    for name in text:
        safe[name] = frame[name].astype(object).map(_inert)
    return safe.rename(columns=_inert)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
