"""Reading a delivery against the kept history, and checking it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats
from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Panel, folded
from lagwise.core.settings.data import DataSettings
from lagwise.data.arrival import check_arrival, describe_arrival, missed_steps
from lagwise.data.conform import KEYS
from lagwise.data.delivery import Delivery
from lagwise.evaluation.issued import Cells
from lagwise.workflows.prepare import read
from lagwise.workflows.update.standing import Standing


@dataclass(frozen=True, eq=False)
class Intake:
    panel: Panel  # all that is known now
    first_change: int  # the first position whose actual may differ from before
    notes: tuple[str, ...] = ()
    attention: tuple[str, ...] = ()
    waived: tuple[str, ...] = ()  # the checks that it failed and was accepted in spite of
    is_whole: bool = False  # whether the delivery went back to the run's first time


def read_delivery(before: Standing, data: DataSettings, table: Any) -> Panel:
    """A column under a new name, given in the old one's setting, is taken as the old one."""
    kept, own = before.outcome.panel, before.outcome.settings.data
    renamed = {
        old: new
        for key in KEYS.values()
        for old, new in _renamed(own.columns(key), data.columns(key))
    }
    try:
        panel = read(data, table, like=_with_names(kept, renamed))[0]
    except LagwiseError as error:
        if "no column" not in str(error):
            raise
        raise LagwiseError(
            f"{error} Nothing was stored. If the column was renamed, give the new name in its "
            "setting, as in data.target=NAME."
        ) from None
    return _with_names(panel, {new: old for old, new in renamed.items()})


def take_in(
    new: Panel, before: Standing, forecast: pd.DataFrame, accepted: Collection[str]
) -> Intake:
    """`forecast` is the one that stands."""
    delivery, horizon = Delivery(new, before.outcome.panel), before.saved.task.horizon
    waived = check_arrival(delivery, horizon, _expected(delivery, before, forecast), accepted)
    notes = (
        *describe_arrival(delivery),
        *(f"The check {name!r} was waived. It found: {found}" for name, found in waived.items()),
    )
    missed, is_whole = tuple(missed_steps(delivery)), delivery.offset <= 0
    return Intake(delivery.merged, delivery.first_change, notes, missed, tuple(waived), is_whole)


def _expected(delivery: Delivery, before: Standing, forecast: pd.DataFrame) -> Floats:
    values = np.full_like(delivery.given(), np.nan)
    if len(forecast) and not delivery.kept.classes:
        cells = Cells.of(forecast, delivery.kept, before.saved.task)
        rows = cells.positions < values.shape[1]
        where = cells.series[rows], cells.positions[rows], cells.targets[rows]
        values[where] = forecast["point"].to_numpy()[rows]
    return values


def _renamed(old: tuple[str, ...], new: tuple[str, ...]) -> list[tuple[str, str]]:
    gone = [name for name in old if folded(name) not in map(folded, new)]
    come = [name for name in new if folded(name) not in map(folded, old)]
    return list(zip(gone, come, strict=True)) if len(gone) == len(come) else []


def _with_names(panel: Panel, names: dict[str, str]) -> Panel:
    roles: dict[str, Any] = {}
    for role, part in ((role, getattr(panel, role)) for role in KEYS):
        columns = (replace(one, name=names.get(one.name, one.name)) for one in part.columns)
        roles[role] = replace(part, columns=tuple(columns))
    return replace(panel, **roles)
