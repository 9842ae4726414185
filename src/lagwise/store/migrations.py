"""Brings an older folder's content to today's format as it is read. The folder is not changed.

A step takes one file's plain content (JSON data, or a table) and the panel that the run was made
on. Steps are frozen: they spell out what their format meant, and use none of today's defaults.
"""

from collections.abc import Callable
from typing import Any

from lagwise.core.outcome import FORMAT
from lagwise.core.panel import Panel

Step = Callable[[Any, Panel], Any]


def migrated(file: str, content: Any, written_as: int, panel: Panel) -> Any:
    for version in range(written_as, FORMAT):
        if step := _STEPS[version].get(file):
            content = step(content, panel)
    return content


def _gap_for_lead(values: dict[str, Any], _: Panel) -> dict[str, Any]:
    return {"gap" if key == "lead" else key: value for key, value in values.items()}


def _model_1(model: dict[str, Any], panel: Panel) -> dict[str, Any]:
    values = model["values"]
    for member in values.get("members") or [values]:
        member |= {"events": False, "repair": False}
    return model | {"task": _gap_for_lead(model["task"], panel)}


# By the format that they start from, and then by file.
_STEPS: dict[int, dict[str, Step]] = {
    1: {"record/plan.json": _gap_for_lead, "model/model.json": _model_1},
}
