"""Scores saved as they arrive, one small file each, so that a stopped run loses none."""

import hashlib
import json
from dataclasses import fields
from functools import cached_property
from pathlib import Path

import numpy as np

from lagwise.core.trial import Score
from lagwise.store.files import replacing
from lagwise.store.versions import library_versions


class Journal:
    """A score is found only under the library versions that computed it, so none are mixed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __len__(self) -> int:
        return sum(1 for _ in self.folder.glob("*.npz"))

    def get(self, key: str) -> Score | None:
        try:
            with self._path(key).open("rb") as stream, np.load(stream) as saved:
                plain = json.loads(saved["score"].item())
                arrays = {name: saved[f"arr_{i}"] for i, name in enumerate(plain.pop("arrays"))}
                return Score(**plain, arrays=arrays)
        except Exception:  # absent, or torn by a power cut: either way it is computed again
            return None

    def put(self, key: str, score: Score) -> None:
        plain = {field.name: getattr(score, field.name) for field in fields(score)}
        plain |= {"metrics": dict(score.metrics), "arrays": list(score.arrays)}
        text = json.dumps(plain, default=float).encode()
        # The archive has checksums, so there is no need to wait for the disk.
        with replacing(self._path(key), durable=False) as stream:
            np.savez(stream, *score.arrays.values(), score=np.array(text), allow_pickle=False)

    def _path(self, key: str) -> Path:
        digest = hashlib.sha256(f"{key} {self._versions}".encode()).hexdigest()
        return self.folder / f"{digest[:24]}.npz"

    @cached_property
    def _versions(self) -> str:
        return json.dumps(library_versions())
