"""Where a command's tables go."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def beside(out: Path, name: str) -> Path:
    """The file for a further table. Sample paths are too many for any format but Parquet."""
    return out.with_name(f"{out.stem}_{name}{'.parquet' if name == 'paths' else out.suffix}")


def write_tables(tables: Mapping[str, Any], out: Path, others: bool = True) -> dict[str, Path]:
    """The first goes to `out`. The `others` go beside it, unless a workbook can hold them."""
    from lagwise.store import write_table
    from lagwise.store.workbook import write_workbook

    first, *rest = (
        name for index, (name, table) in enumerate(tables.items()) if len(table) or not index
    )
    written = {first: out}
    if out.suffix.lower() == ".xlsx":
        written |= {name: out for name in rest if name != "paths"}
        write_workbook({name: tables[name] for name in written}, out)
    else:
        write_table(tables[first], out)
    for name in (name for name in rest if others and name not in written):
        written[name] = beside(out, name)
        write_table(tables[name], written[name])
    return written
