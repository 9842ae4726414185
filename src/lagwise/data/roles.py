"""Matching the settings' column names to the table's, and inferring roles with one reading."""

from collections.abc import Iterable
from itertools import chain, combinations

import numpy as np
import pandas as pd

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.cells import as_text, distinct, holds_numbers
from lagwise.data.dates import Stamps, holds_dates
from lagwise.data.table import Table, listing

COVARIATES = ("past_covariates", "future_covariates", "static_covariates")
SINGLE = ("closed", "ignore", "benchmark", "weight")  # roles of one column each
ROLES = ("time", "id", "target", *COVARIATES, *SINGLE)
_COMPATIBLE = {
    ("id", "static_covariates"),
    ("time", "future_covariates"),
    ("future_covariates", "closed"),
    ("past_covariates", "ignore"),
    ("static_covariates", "weight"),
}
TIME_NAMES = {"time", "t", "step", "period", "date", "datetime", "timestamp", "ds", "time_idx"}
TIME_NAMES |= {"year", "quarter", "month", "week", "day"}
HOUR_NAMES = {"hour", "hr", "time", "time of day", "hour of day", "hour_of_day"}
SEARCHED_COLUMNS = 60


def match_names(table: Table, others: list[Table], settings: DataSettings) -> DataSettings:
    """The settings with each column spelled as its header is."""

    def header(name: str, key: str) -> str:
        if key in ("time", "id", "target") or folded(name) in map(folded, settings.id):
            return table.find(name, key)
        holders = [one for one in (table, *others) if one.has(name)]
        if len(holders) > 1:
            raise LagwiseError(
                f"data.{key}: both files have a column {name!r} ({holders[0].name} and "
                f"{holders[1].name}). Rename one."
            )
        return (*holders, table)[0].find(name, key)

    found = {
        key: tuple(dict.fromkeys(header(name, key) for name in settings.columns(key)))
        for key in (*ROLES, "categorical", "known_ahead")
    }
    for one, other in combinations(ROLES, 2):
        if (one, other) not in _COMPATIBLE and (shared := set(found[one]) & set(found[other])):
            raise LagwiseError(
                f"{listing(sorted(shared))} is in both data.{one} and data.{other}. "
                "Give it one role."
            )
    return settings.model_copy(update=found | {key: (*found[key], None)[0] for key in SINGLE})


def match_attributes(
    names: Iterable[str], tables: list[Table], settings: DataSettings
) -> tuple[str, ...]:
    """The headers of those names that are columns. Id parts are attributes in any case."""
    taken = {folded(name) for name in (*settings.id, *settings.target)}
    found = [
        [table.find(name, "path") for table in tables if table.has(name)][:1]
        for name in (*settings.columns("weight"), *names)
        if folded(name) not in taken
    ]
    return tuple(dict.fromkeys(chain(*found)))


def check_optional(settings: DataSettings, by_column: bool, labels: bool) -> None:
    """Refuse optional roles that mean nothing for this kind of data."""
    kinds = (
        (labels, ("closed", "benchmark", "bounds"), "a classifier"),
        (by_column, ("benchmark", "weight"), "a table with a column per series"),
        (len(settings.target) > 1, ("benchmark",), "several targets"),
    )
    for applies, keys, kind in kinds:
        if applies and (given := [key for key in keys if getattr(settings, key)]):
            raise LagwiseError(f"data.{given[0]} does not apply to {kind}. Leave it unset.")


def without_role(table: Table, settings: DataSettings) -> list[str]:
    taken = {folded(name) for key in ROLES for name in settings.columns(key)}
    return [name for name in table.names if folded(name) not in taken]


def infer_time(table: Table, settings: DataSettings) -> tuple[str, ...]:
    free = without_role(table, settings)[:SEARCHED_COLUMNS]
    dated = [name for name in free if holds_dates(table.column(name), settings)]
    names = dated or [name for name in free if folded(name) in TIME_NAMES]
    if len(dated) > 1:  # a timestamp beside its own date or month
        counts = {name: len(distinct(table.column(name))[1]) for name in dated}
        names = [name for name in dated if 2 * counts[name] > max(counts.values())]
    if len(names) != 1:
        choice = f"could be {listing(names)}" if names else f"is not among {listing(table.names)}"
        raise LagwiseError(
            f"The time column of {table.name} {choice}, as far as can be told. Name it with "
            "data.time=NAME, or its parts with data.time=[year,month] or [date,hour]."
        )
    if dated and holds_dates(pd.Series(names), settings):
        raise LagwiseError(f"{table.name} starts with data. Add a header that names the columns.")
    hours = [name for name in free if folded(name) in HOUR_NAMES and name not in dated]
    first = as_text(table.column(names[0]).head(200))
    if dated and len(hours) == 1 and not first.str.contains(r"[1-9]\d?:|:0?[1-9]").any():
        return (names[0], hours[0])
    return (names[0],)


def infer_id(table: Table, stamps: Stamps, settings: DataSettings) -> tuple[str, ...]:
    """The one column that tells apart rows with the same time, if most times are shared."""
    if len(stamps.codes) < 1.3 * len(stamps.written) or settings.aggregate:
        return ()
    most = np.bincount(stamps.codes).max()
    found = []
    for name in without_role(table, settings)[:SEARCHED_COLUMNS]:
        codes, values = distinct(table.column(name))
        few = len(values) <= min(3 * most, len(codes) / 2)
        if few and pd.Index(codes * len(stamps.written) + stamps.codes).is_unique:
            found.append(name)
    if len(found) > 1:
        raise LagwiseError(
            f"{table.name} holds several series, told apart by any of {listing(found)}. "
            "Choose with data.id=NAME."
        )
    return tuple(found)


def infer_target(table: Table, settings: DataSettings) -> tuple[str, ...]:
    free = without_role(table, settings)
    numeric = [name for name in free if holds_numbers(table.column(name))]
    if len(numeric) == 1 or (numeric and settings.layout == "wide"):
        return tuple(numeric)
    if len(free) == 1:
        return tuple(free)
    if not numeric:
        raise LagwiseError(f"{table.name} has no column of numbers left to be data.target.")
    raise LagwiseError(
        f"The target in {table.name} could be {listing(numeric, 20)}. Name it with "
        "data.target=NAME, or set data.layout=wide if each column is a series."
    )
