"""Brings an older folder's content to today's format as it is read. The folder is not changed.

A step takes one file's plain content: JSON data, or a table. Steps are frozen. They spell out what
their format meant, and use none of today's defaults.
"""

from collections.abc import Callable
from typing import Any

from lagwise.core.outcome import FORMAT
from lagwise.store import format1
from lagwise.store.schema import Record

# By the format that they start from, and then by file.
_STEPS: dict[int, dict[str, Callable[[Any, Record], Any]]] = {
    1: {
        "record/plan.json": format1.with_gap,
        "model/model.json": format1.model,
        "shap.parquet": format1.with_drivers,
        "record/forecast_shap.parquet": format1.with_drivers,
    },
}


def migrated(file: str, content: Any, written_as: int, record: Record) -> Any:
    for version in range(written_as, FORMAT):
        if step := _STEPS[version].get(file):
            content = step(content, record)
    return content
