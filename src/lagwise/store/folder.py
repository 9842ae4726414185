"""One run's folder. docs/run-folder.md describes its files."""

import contextlib
import hashlib
import io
import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from lagwise.core.errors import LagwiseError
from lagwise.core.outcome import FORMAT, Outcome
from lagwise.core.panel import Panel
from lagwise.core.settings import Settings
from lagwise.store.best_config import best_config
from lagwise.store.files import PARTIAL, reading, write_bytes, write_table, write_text, writing
from lagwise.store.identity import changed_data, changed_settings, fingerprint
from lagwise.store.journal import Journal
from lagwise.store.migrations import migrated
from lagwise.store.panel_file import read_panel, write_panel
from lagwise.store.schema import BEST, MARKER, PARTS, REPORT, SUMMARY, Part, csv_tables

_PANEL = "record/panel.npz"
_CHECKSUMS = "record/checksums.json"
_MODEL = "model/"
_MODEL_INDEX = "model.json"
_CHANGES_SHOWN = 8


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.journal = Journal(self.path / "journal")

    @property
    def finished(self) -> bool:
        return (self.path / MARKER).is_file() and (self.path / SUMMARY).is_file()

    @contextlib.contextmanager
    def claim(self, settings: Settings, panel: Panel) -> Iterator["RunFolder"]:
        """Begin or resume a run here, as its only writer. Refuses other data or settings."""
        if self.finished:  # needs no lock, so the folder may be read-only
            self._check_same(settings, panel)
            yield self
            return
        self._check_ours()
        with self._locked():
            is_new = not (self.path / MARKER).exists()
            try:
                self._begin(settings, panel, is_new)
                yield self
            except LagwiseError:
                # With nothing to resume, the corrected command should not be refused.
                if is_new and not self.finished and not len(self.journal):
                    self._abandon()
                raise

    def save(self, outcome: Outcome, model_files: Mapping[str, bytes], report_html: str) -> None:
        """Finish the run. Call it while the folder is claimed."""
        files = {p.file: _encode(getattr(outcome, name), p.kind) for name, p in PARTS.items()}
        files |= {_MODEL + name: content for name, content in model_files.items()}
        summary = files.pop(SUMMARY)
        for name, content in files.items():
            write_bytes(content, self._inside(name))
        checksums = {name: _checksum(content) for name, content in files.items()}
        write_text(json.dumps(checksums, indent=2), self.path / _CHECKSUMS)
        for name, table in csv_tables(outcome).items():
            write_table(table, self.path / name)
        write_text(best_config(outcome), self.path / BEST)
        self.write_report(report_html)
        write_bytes(summary, self.path / SUMMARY)
        shutil.rmtree(self.journal.folder, ignore_errors=True)

    def write_report(self, html: str) -> Path:
        write_text(html, self.path / REPORT)
        return self.path / REPORT

    def load(self) -> Outcome:
        self._checksums()  # refuses a run that has not finished
        written_as = self._marker()["format"]
        present = {name: part for name, part in PARTS.items() if part.since <= written_as}
        parts = {name: self._load_part(part) for name, part in present.items()}
        return Outcome(panel=self.load_panel(), **parts)

    def load_panel(self) -> Panel:
        self._marker()
        return read_panel(self.path / _PANEL)

    def load_table(self, file: str) -> pd.DataFrame:
        """One of the record's, as it was written."""
        return pd.read_parquet(io.BytesIO(self._verified(file, self._checksums())))

    def model_files(self) -> dict[str, bytes]:
        checksums = self._checksums()
        names = [name for name in checksums if name.startswith(_MODEL)]
        files = {name.removeprefix(_MODEL): self._verified(name, checksums) for name in names}
        if self._marker()["format"] < FORMAT:
            index = self._migrated(_MODEL + _MODEL_INDEX, json.loads(files[_MODEL_INDEX]))
            files[_MODEL_INDEX] = json.dumps(index).encode()
        return files

    def _check_ours(self) -> None:
        """Hidden files and logs are let be, since launchers put theirs here first."""
        with writing(self.path):
            names = [entry.name for entry in self.path.iterdir()] if self.path.exists() else []
        others = sorted(n for n in names if not n.startswith(".") and not n.endswith(".log"))
        if others and MARKER not in names:
            raise LagwiseError(
                f"run_dir {self.path} holds other files, such as {others[0]}, and is not a run. "
                "Choose a new or empty folder."
            )

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """The system holds the lock, so that it goes with a process that is killed."""
        lock = FileLock(self.path / ".lock")
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise LagwiseError(
                    f"Another run is writing to {self.path}. Wait for it, or use another run_dir."
                ) from None
        try:
            yield
        finally:
            lock.release()

    def _begin(self, settings: Settings, panel: Panel, is_new: bool) -> None:
        if is_new:
            begun = {
                "fingerprint": fingerprint(panel),
                "settings": settings.model_dump(mode="json"),
            }
            write_text(json.dumps({"format": FORMAT, **begun}, indent=2), self.path / MARKER)
        else:
            self._check_same(settings, panel)
            with writing(self.path):
                for leftover in self.path.rglob(PARTIAL):
                    leftover.unlink()
        write_panel(panel, self.path / _PANEL)  # on resuming too: its source may have moved

    def _abandon(self) -> None:
        """Undo `_begin`, unless more was written."""
        with contextlib.suppress(OSError):
            (self.path / _PANEL).unlink(missing_ok=True)
            for folder in filter(Path.exists, (self.journal.folder, (self.path / _PANEL).parent)):
                folder.rmdir()
            (self.path / MARKER).unlink()

    def _check_same(self, settings: Settings, panel: Panel) -> None:
        marker = self._marker()
        with reading(self.path / MARKER):
            # Validated, so that a setting added since then has its default on both sides.
            before = Settings.model_validate(marker["settings"]).model_dump(mode="json")
            same_data = marker["fingerprint"] == fingerprint(panel)
        changes = changed_settings(before, settings.model_dump(mode="json"))
        if not same_data:
            saved = (self.path / _PANEL).exists()
            changes[:0] = (saved and changed_data(self.load_panel(), panel)) or ["the data changed"]
        if changes:
            listed = "".join(f"\n  {change}" for change in changes[:_CHANGES_SHOWN])
            raise LagwiseError(
                f"{self.path} holds a different run:{listed}\n"
                "Nothing was overwritten. Undo the change to resume, or use a new run_dir."
            )

    def _marker(self) -> dict[str, Any]:
        path = self.path / MARKER
        if not path.is_file():
            state = f"has no {MARKER}, so it is not a run" if self.path.exists() else "is not there"
            raise LagwiseError(f"run_dir {self.path} {state}. Give the folder that a search wrote.")
        with reading(path):
            marker = dict(json.loads(path.read_bytes()))
            if marker["format"] > FORMAT:
                raise LagwiseError(
                    f"{self.path} has format {marker['format']}, from a newer Lagwise; this one "
                    f"reads format {FORMAT}. Upgrade Lagwise."
                )
        return marker

    def _checksums(self) -> dict[str, str]:
        self._marker()
        if not self.finished:
            raise LagwiseError(
                f"The run in {self.path} has not finished (it has no {SUMMARY}). "
                "To resume it, repeat its command with this run_dir."
            )
        with reading(self.path / _CHECKSUMS):
            return dict(json.loads((self.path / _CHECKSUMS).read_bytes()))

    def _load_part(self, part: Part) -> Any:
        with reading(self.path / part.file):
            if part.kind is pd.DataFrame:
                return self._migrated(part.file, self.load_table(part.file))
            plain = self._migrated(part.file, json.loads((self.path / part.file).read_bytes()))
            return TypeAdapter(part.kind).validate_python(plain)

    def _migrated(self, file: str, content: Any) -> Any:
        return migrated(file, content, self._marker()["format"], self)

    def _verified(self, name: str, checksums: Mapping[str, str]) -> bytes:
        with reading(self.path / name):
            content = self._inside(name).read_bytes()
            if _checksum(content) != checksums[name]:
                raise ValueError("its checksum differs")
        return content

    def _inside(self, name: str) -> Path:
        parsed = PureWindowsPath(name)  # which knows both kinds of slash
        if parsed.anchor or ".." in parsed.parts:
            raise ValueError(f"{name} lies outside the run folder")
        return self.path / name


def _encode(value: Any, kind: Any) -> bytes:
    if kind is pd.DataFrame:
        return bytes(value.to_parquet(index=False))
    return TypeAdapter(kind).dump_json(value, indent=2)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
