"""A figure, its controls, and the pane of a page that holds them.

Users' text goes only into a chart's rows and titles. Field names and expressions are always ours,
because Vega-Lite reads dots, brackets and quotes in those as syntax.
"""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

Spec = dict[str, Any]
ALL = -1  # the option that stands for every series or step
_EXACT_ROWS = 20_000  # a longer chart keeps seven digits of each number, in half the space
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
    finds_series: bool = False  # whether any other series can be chosen by typing its id


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    spec: Spec  # Vega-Lite, without data or width
    rows: pd.DataFrame
    # Headings by column, for a table under the chart that follows the same controls. It lists the
    # rows that have a value in its last column.
    table: dict[str, str] = field(default_factory=dict)

    def payload(self) -> dict[str, Any]:
        """What the page's script draws from. Columns are much smaller than records."""
        kind = "<f8" if len(self.rows) <= _EXACT_ROWS else "<f4"
        columns = {name: _encode(values, kind) for name, values in self.rows.items()}
        return {"spec": self.spec, "columns": columns, "length": len(self.rows)}

    def first_rows(self, controls: list[Control]) -> pd.DataFrame:
        """The rows shown before any control is touched."""
        kept = np.ones(len(self.rows), dtype=bool)
        for control in (control for control in controls if control.name in self.rows):
            chosen = next(iter(control.options), ALL)
            matching = kept & (self.rows[control.name].to_numpy() == chosen)
            if chosen != ALL or matching.any():
                kept = matching
        return self.rows[kept]

    def first_records(self, controls: list[Control]) -> list[dict[str, Any]]:
        """`first_rows` as Vega-Lite's inline data."""
        rows = self.first_rows(controls).astype(object).map(label)
        return list(json.loads(rows.to_json(orient="records", double_precision=15)))

    def first_table(self, controls: list[Control]) -> list[list[Any]]:
        """The cells of the table, for a reader without JavaScript."""
        rows = self.first_rows(controls)
        cells = zip(*(rows[name].tolist() for name in self.table), strict=True)
        return [list(row) for row in cells if pd.notna(row[-1])]


@dataclass(frozen=True, eq=False)
class Pane:
    """What a section shows for one target. Its template places the charts by name."""

    charts: dict[str, Chart]
    controls: list[Control] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


def label(value: Any) -> Any:
    """A value that is safe as a label in a chart."""
    is_reserved = isinstance(value, str) and _RESERVED.fullmatch(value)
    return value + "\N{ZERO WIDTH SPACE}" if is_reserved else value


def _encode(values: pd.Series, kind: str) -> dict[str, Any]:
    """A column as bytes: its finite numbers and where they go, or codes into its labels."""
    if pd.api.types.is_float_dtype(values):
        numbers = values.to_numpy(float)
        present = np.isfinite(numbers)
        return _packed(numbers[present].astype(kind)) | {"present": _packed(np.packbits(present))}
    codes, labels = pd.factorize(values)
    smallest = np.min_scalar_type(len(labels))
    shown = [None, *map(label, labels.tolist())]
    return _packed((codes + 1).astype(smallest)) | {"labels": shown}


def _packed(array: np.ndarray) -> dict[str, Any]:
    return {"type": array.dtype.name, "bytes": base64.b64encode(array.tobytes()).decode()}
