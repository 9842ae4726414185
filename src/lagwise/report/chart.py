"""A figure, its controls, and the pane of a page that holds them.

Users' text goes only into a chart's rows and titles. Field names and expressions are always ours,
because Vega-Lite reads dots, brackets and quotes in those as syntax.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

Spec = dict[str, Any]
ALL = -1  # the option that stands for every series or step
# Vega keys plain objects by label, and fails on the names that every JavaScript object has.
_RESERVED = re.compile(
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf|__\w+__"
)


@dataclass(frozen=True)
class Control:
    """A menu that filters the rows of its pane's charts on the column `name`."""

    name: str
    label: str
    options: dict[int, str]  # the first is chosen at the start


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    spec: Spec  # Vega-Lite, without data or width
    rows: pd.DataFrame

    def payload(self) -> dict[str, Any]:
        """What the page's script draws from. Columns are much smaller than records."""
        columns = {name: _encode(values) for name, values in self.rows.items()}
        return {"spec": self.spec, "columns": columns, "length": len(self.rows)}

    def first_rows(self, controls: list[Control]) -> pd.DataFrame:
        """The rows shown before any control is touched."""
        rows = self.rows
        for control in controls:
            chosen = next(iter(control.options), ALL)
            if control.name in rows and (chosen != ALL or (rows[control.name] == ALL).any()):
                rows = rows[rows[control.name] == chosen]
        return rows

    def first_records(self, controls: list[Control]) -> list[dict[str, Any]]:
        """`first_rows` as Vega-Lite's inline data."""
        rows = self.first_rows(controls).map(lambda v: _label(v) if isinstance(v, str) else v)
        return list(json.loads(rows.to_json(orient="records", double_precision=15)))


@dataclass(frozen=True, eq=False)
class Pane:
    """What a section shows for one target. Its template places the charts by name."""

    charts: dict[str, Chart]
    controls: list[Control] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def _encode(values: pd.Series) -> dict[str, list[Any]]:
    if pd.api.types.is_float_dtype(values):
        finite = np.isfinite(values.to_numpy())
        pairs = zip(values.tolist(), finite.tolist(), strict=True)
        return {"values": [float(f"{value:.8g}") if ok else None for value, ok in pairs]}
    if pd.api.types.is_numeric_dtype(values):
        return {"values": values.tolist()}
    codes, labels = pd.factorize(values)
    return {"values": codes.tolist(), "labels": [_label(str(label)) for label in labels]}


def _label(text: str) -> str:
    return text + "\N{ZERO WIDTH SPACE}" if _RESERVED.fullmatch(text) else text
