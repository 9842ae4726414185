"""Week numbers that are not ISO's."""

import numpy as np
import pandas as pd

from lagwise.core.arrays import Ints
from lagwise.data.cells import as_text
from lagwise.data.table import Table

NUMBERINGS = ("weeknum", "52weeks")  # values of `data.date_format`
_WEEK = r"(?i)^(\d{4})[- ]?W(\d\d?)$"


def check_week_53(table: Table, name: str, codes: Ints, text: pd.Series) -> None:
    last = text[text.str.fullmatch(r"(?i)[12]\d{3}[- ]?W53")]
    lacking = [cell for cell in last if pd.Timestamp(int(cell[:4]), 12, 28).week != 53]
    if lacking:
        raise table.fault(
            name,
            text.isin(lacking).to_numpy(dtype=bool)[codes],
            f"has a week 53, but {lacking[0][:4]} has no ISO week 53",
            "If week 53 is the day or two left at a year's end, set data.date_format=52weeks to "
            "leave it out. If weeks run from Sunday and are cut at New Year, as Excel's WEEKNUM "
            "counts them, set data.date_format=weeknum data.aggregate=sum.",
        )


def from_weeknum(text: pd.Series) -> pd.Series:
    """Each week's Sunday, where week 1 holds 1 January."""
    year, week = (part for _, part in text.str.extract(_WEEK).items())
    new_year = pd.to_datetime(year, format="%Y", errors="coerce")
    days = 7 * (week.astype(float) - 1) - (new_year.dt.dayofweek + 1) % 7
    return as_text((new_year + pd.to_timedelta(days, unit="D")).dt.strftime("%Y-%m-%d"))


def without_week_53(table: Table, name: str) -> Table:
    last = as_text(table.column(name)).str.fullmatch(r"(?i)(\d{4}[- ]?)?W?53").to_numpy(dtype=bool)
    if last.any():
        table.note(f"Rows of week 53 are left out (data.date_format): {np.sum(last):,}.")
    return table.keep(~last)
