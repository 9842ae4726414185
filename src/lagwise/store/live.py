"""A run's `live` folder: what updates have added. docs/daily.md describes its files."""

import contextlib
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from pydantic import BaseModel

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel
from lagwise.store.files import reading, replacing, write_table, write_text, writing
from lagwise.store.panel_file import read_panel, write_panel
from lagwise.store.transaction import latest, recover, transaction

MONITOR, LOG = "monitor.html", "forecasts.parquet"
PART_ROWS = 250_000  # a part of the log with so many takes no more forecasts
PATIENCE = 60.0  # seconds that one update waits for another
_FORMAT = 1
_STATE, _PANEL, _BANDS = "record/state.json", "record/panel.npz", "record/bands.npz"
_MODEL, _FITTED = "record/model.zip", "record/fitted.npz"


class State(BaseModel):
    format: int = _FORMAT
    updates: int = 0
    received: list[str]  # a digest of each delivery that was taken in
    fitted_in: int = 0  # the update that last fitted the model; 0 is the run itself
    fitted_to: int  # the position that the data then ended before
    factors: list[list[float]]  # the calibration, by step and level
    parts: list[int] = []  # for each part of the log, the last position that it forecasts
    whole_file: str | None = None  # the last delivery, if it held the whole history
    attention: list[str] = []


class LiveFolder:
    def __init__(self, run: Path) -> None:
        self.path, self._lock = run / "live", FileLock(run / ".lock")

    @property
    def exists(self) -> bool:
        return self._file(_STATE).is_file()

    @contextlib.contextmanager
    def locked(self, to_write: bool = True) -> Iterator[None]:
        """The system holds the lock, so that it goes with a process that is killed. A reader
        does without it in a folder that it may not write to."""
        with writing(self.path), contextlib.suppress(*[OSError] * (not to_write)):
            try:
                self._lock.acquire(timeout=PATIENCE)
            except Timeout:
                raise LagwiseError(
                    f"Another update is still writing to {self.path}. Try again when it is done."
                ) from None
        try:
            if to_write:
                recover(self.path)
            yield
        finally:
            self._lock.release()

    @contextlib.contextmanager
    def changing(self) -> Iterator["Changes"]:
        """All that is written inside takes effect together. Call it while locked."""
        with transaction(self.path) as staged:
            yield Changes(staged)

    def state(self) -> State:
        with reading(path := self._file(_STATE)):
            state = State.model_validate_json(path.read_bytes())
        if state.format > _FORMAT:
            raise LagwiseError(f"{self.path} was written by a newer Lagwise. Upgrade Lagwise.")
        return state

    def panel(self) -> Panel:
        return read_panel(self._file(_PANEL))

    def model(self) -> tuple[dict[str, bytes], Panel]:
        """The last refit's files, and the data that it was fitted on."""
        with reading(path := self._file(_MODEL)), zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        return files, read_panel(self._file(_FITTED))

    def table(self, name: str) -> pd.DataFrame:
        with reading(path := self._file(_table_name(name))):
            return pd.read_parquet(path)

    def bands(self) -> dict[str, np.ndarray]:
        with reading(path := self._file(_BANDS)), np.load(path) as saved:
            return dict(saved)

    def log(self, state: State, since: int) -> dict[int, pd.DataFrame]:
        """By number: the last part, and every other that forecasts a position from `since` on."""
        count, parts = len(state.parts), {}
        for number, last in enumerate(state.parts):
            if last >= since or number == count - 1:
                with reading(path := self._file(_part_name(number, count))):
                    parts[number] = pd.read_parquet(path)
        return parts

    def _file(self, name: str) -> Path:
        return latest(self.path, name)


class Changes:
    """The files of one update."""

    def __init__(self, staged: Path) -> None:
        self._staged = staged

    def state(self, state: State, panel: Panel) -> None:
        write_text(state.model_dump_json(indent=2), self._staged / _STATE)
        write_panel(panel, self._staged / _PANEL)

    def model(self, files: Mapping[str, bytes], fitted_on: Panel) -> None:
        with replacing(self._staged / _MODEL) as stream, zipfile.ZipFile(stream, "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content)  # with no time of writing
        write_panel(fitted_on, self._staged / _FITTED)

    def table(self, name: str, table: pd.DataFrame, public: bool = False) -> None:
        write_table(table, self._staged / _table_name(name))
        if public:
            write_table(table, self._staged / f"{name}.csv")

    def bands(self, arrays: Mapping[str, np.ndarray]) -> None:
        with replacing(self._staged / _BANDS) as stream:
            np.savez(stream, allow_pickle=False, **arrays)

    def log(self, parts: Mapping[int, pd.DataFrame]) -> None:
        """The last part must be among them."""
        for number, rows in parts.items():
            write_table(rows, self._staged / _part_name(number, max(parts) + 1))

    def monitor(self, html: str) -> None:
        write_text(html, self._staged / MONITOR)


def appended(parts: Mapping[int, pd.DataFrame], rows: pd.DataFrame) -> dict[int, pd.DataFrame]:
    """The log's parts, with the rows in the last one, or in a new one if that is full."""
    last = max(parts)
    if len(parts[last]) >= PART_ROWS and len(rows):
        return {**parts, last + 1: rows}
    return {**parts, last: pd.concat([parts[last], rows], ignore_index=True)}


def _part_name(number: int, count: int) -> str:
    """A long log is a folder of parts, which Parquet's readers take as one table. So no update
    has to write it all again."""
    return LOG if count == 1 else f"{LOG}/{number:06}.parquet"


def _table_name(name: str) -> str:
    return f"record/{name}.parquet"
