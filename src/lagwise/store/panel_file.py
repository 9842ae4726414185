"""A panel as one NumPy archive: an array for each role, and a JSON header for the rest."""

import json
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
from pydantic import TypeAdapter

from lagwise.core.panel import Column, Columns, Panel
from lagwise.store.files import reading, replacing


def roles(panel: Panel) -> dict[str, Columns]:
    parts = {field.name: getattr(panel, field.name) for field in fields(panel)}
    return {name: part for name, part in parts.items() if isinstance(part, Columns)}


def header(panel: Panel) -> dict[str, Any]:
    """All of a panel but its values, as JSON data."""
    parts = {field.name: getattr(panel, field.name) for field in fields(panel)}
    parts |= {name: role.columns for name, role in roles(panel).items()}
    return dict(json.loads(json.dumps(parts, default=_plain)))


def write_panel(panel: Panel, path: Path) -> None:
    arrays: dict[str, Any] = {name: role.values for name, role in roles(panel).items()}
    with replacing(path) as stream:
        text = json.dumps(header(panel)).encode()
        np.savez(stream, header=np.array(text), allow_pickle=False, **arrays)


def read_panel(path: Path) -> Panel:
    types = get_type_hints(Panel)
    with reading(path), path.open("rb") as stream, np.load(stream) as saved:
        parts: dict[str, Any] = {
            name: Columns(TypeAdapter(tuple[Column, ...]).validate_python(plain), saved[name])
            if types[name] is Columns
            else TypeAdapter(types[name]).validate_python(plain)
            for name, plain in json.loads(saved["header"].item()).items()
        }
        return Panel(**parts)


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value.item()
