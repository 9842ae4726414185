"""Sizes beyond which data is refused before memory is taken for it."""

from lagwise.core.errors import LagwiseError

MAX_TEXT_BYTES = 2_000_000_000
MAX_SERIES = 1_000_000
MAX_COLUMNS = 2_000
MAX_STEPS = 5_000_000
MAX_VALUES = 250_000_000  # series x steps x columns: 2 GB of float64
MAX_PARQUET_CELLS = 2 * MAX_VALUES  # a file also has columns of times, ids and static values


def check_limit(count: float, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise LagwiseError(f"The data has {count:,.0f} {what}; the limit is {limit:,}. {remedy}")


def check_text_size(size: int) -> None:
    check_limit(size, MAX_TEXT_BYTES, "or more bytes of text", "Save it as Parquet.")


def check_grid_size(series: int, steps: int, columns: int) -> None:
    check_limit(
        series * steps * columns,
        MAX_VALUES,
        f"values on its time grid ({series:,} series x {steps:,} steps x {columns:,} columns)",
        "Look for a mistyped date, shorten it with data.start, or set a coarser data.freq.",
    )
