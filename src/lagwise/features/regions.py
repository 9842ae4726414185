"""Public holidays by region, from the `holidays` package."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from lagwise.core.arrays import Ints
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel

# These remarks change from year to year, and the holiday does not.
_REMARK = re.compile(r" \((estimated|substituted from[^)]*)\)|, estimated")


def is_region(code: str) -> bool:
    return _resolved(code) is not None


def regions_of(panel: Panel, setting: str | None) -> list[str | None]:
    """Each series' region, where `model.holidays` is a code or names a column of codes."""
    if setting is None:
        return [None] * len(panel.ids)
    column = panel.attribute(setting)
    codes = [None if code is None else str(code) for code in column or [setting] * len(panel.ids)]
    for code in dict.fromkeys(codes):
        if code is not None and not is_region(code):
            holds = f" holds {code!r}, which" if column else ""
            raise LagwiseError(
                f"model.holidays={setting}{holds} is not a known country or region. "
                "Give an ISO code, such as US, DE or AU-VIC, or a static column of such codes."
            )
    return codes


@lru_cache(maxsize=256)
def holiday_dates(region: str, years: range) -> Mapping[str, Ints]:
    """Each holiday's days since 1970, by its name."""
    listed, named = _listed(*_resolved(region) or ("", None), years), dict[str, list[Any]]()
    for date in sorted(listed):
        for name in listed.get_list(date):
            named.setdefault(_REMARK.sub("", name), []).append(date)
    return {
        name: np.unique(np.array(dates, dtype="datetime64[D]").astype(np.int64))
        for name, dates in named.items()
    }


@lru_cache(maxsize=256)
def region_note(region: str, year: int) -> str | None:
    """Says so if a country's own list lacks holidays that most of its regions keep."""
    country, part = _resolved(region) or ("", None)
    if part is not None:
        return None
    national = _listed(country, None, year)
    lists = {code: _listed(country, code, year) for code in national.subdivisions}
    extra = Counter((day, one[day]) for one in lists.values() for day in one if day not in national)
    lacking = sorted(key for key, count in extra.items() if 2 * count > len(lists))
    if not lacking:
        return None
    example = next(code for code, one in lists.items() if lacking[0][0] in one)
    return (
        f"The holidays of {country} depend on the region, and its national list lacks "
        f"{' and '.join(dict.fromkeys(name for _, name in lacking))}. "
        f"Name the region in model.holidays, such as {country}-{example}."
    )


def _listed(country: str, part: str | None, years: range | int) -> Any:
    import holidays

    # Without a language, the names would follow the machine's locale.
    return holidays.country_holidays(country, subdiv=part, years=years, language="en_US")


@lru_cache(maxsize=1024)
def _resolved(code: str) -> tuple[str, str | None] | None:
    """The country and its subdivision as the package spells them, from any letter case."""
    country, _, part = code.strip().partition("-")
    try:
        national = _listed(country.upper(), None, range(0))
    except (NotImplementedError, TypeError):
        return None
    names = (*national.subdivisions, *national.subdivisions_aliases)
    spelled = {name.casefold(): name for name in names}.get(part.casefold(), part.upper()) or None
    try:
        _listed(country.upper(), spelled, range(0))
    except NotImplementedError:
        return None
    return country.upper(), spelled
