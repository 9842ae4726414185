"""Cuts the data at an intervention, so that nothing after it can reach a model."""

from dataclasses import replace

import numpy as np

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Columns, Panel
from lagwise.core.settings import Settings
from lagwise.core.settings.data import DataSettings
from lagwise.core.typed_time import compare_times
from lagwise.data.seasons import infer_seasons
from lagwise.data.table import listing
from lagwise.evaluation.placebos import observed_after, usual_history

_FEWEST_STEPS = 12
# Steps of history for each step assessed. With fewer, too few placebos fit to size an interval.
_USUAL_RATIO, _LEAST_RATIO = 4, 3


def interrupt(
    settings: Settings, panel: Panel, data: DataSettings
) -> tuple[Settings, Panel, DataSettings]:
    """The run as it would have been made on the eve of `settings.intervention`."""
    if settings.backtest.align != "calendar":
        raise LagwiseError("intervention is a date, so it needs backtest.align=calendar.")
    if panel.classes:
        raise LagwiseError("intervention needs a numeric target: labels have no excess.")
    at = _position(panel, str(settings.intervention))
    before = _cut(panel, at)
    if settings.data.season is None and (seasons := infer_seasons(before)) != panel.seasons:
        note = f"Seasons that the data before the intervention shows: {list(seasons) or 'none'}."
        before = replace(before, seasons=seasons, notes=(*before.notes, note))
        data = data.model_copy(update={"season": seasons or 1})
    # Squared error aims at the mean, and only means add up to a total.
    metric = settings.metric if "metric" in settings.model_fields_set else "rmse"
    update = {"horizon": _horizon(settings, before), "metric": metric}
    return settings.model_copy(update=update), before, data


def _position(panel: Panel, asked: str) -> int:
    """The first step that the intervention touched."""
    times = panel.clock.times(np.arange(panel.end.max()))
    first, last = times[[panel.start.min(), -1]].astype(str)
    side = compare_times(times, asked, "intervention")
    at = int(np.argmax(side >= 0))
    if at <= panel.start.min():
        raise LagwiseError(
            f"intervention={asked} needs target values both before it and from it on. The data "
            f"runs from {first} to {last}."
        )
    if side[at]:
        # Which of the two holds the date depends on whether steps are named by start or end.
        earlier, later = times[[at - 1, at]].astype(str)
        raise LagwiseError(
            f"intervention={asked} falls between the steps {earlier} and {later}. Give the first "
            "step whose value it could have changed."
        )
    return at


def _cut(panel: Panel, at: int) -> Panel:
    """Targets and past covariates from `at` on move to `withheld`. Future covariates stay."""
    kept, notes = panel.start < at, panel.notes
    ids = np.array(panel.ids, dtype=object)
    if not kept.all():
        notes += (f"Series that begin after the intervention are left out: {listing(ids[~kept])}.",)
    panel = panel.take(np.flatnonzero(kept))
    later = np.concatenate([role.values[:, at:] for role in (panel.targets, panel.past)], axis=2)
    return replace(
        panel,
        targets=_until(panel.targets, at),
        past=_until(panel.past, at),
        ignored=_until(panel.ignored, at),
        withheld=Columns((*panel.targets.columns, *panel.past.columns), later),
        notes=notes,
    )


def _until(role: Columns, at: int) -> Columns:
    """Labels first seen later go too, since their number shapes a model's features."""
    values = role.values.copy()
    values[:, at:] = np.nan
    counts = np.nan_to_num(values, nan=0).max(axis=(0, 1), initial=0) + 1
    columns = (
        replace(column, labels=column.labels[: int(count)]) if column.labels else column
        for column, count in zip(role.columns, counts, strict=True)
    )
    return Columns(tuple(columns), values)


def _horizon(settings: Settings, before: Panel) -> int:
    """The period after the date, or as much of it as the history can speak for."""
    seen = np.asarray(observed_after(before).any(axis=0))
    history, date = usual_history(before), f"intervention={settings.intervention}"
    if history < _FEWEST_STEPS:
        raise LagwiseError(
            f"{date} has {history} steps of history before it, and {_FEWEST_STEPS} are the least "
            "that can show what is usual. Add earlier data, or check the date."
        )
    longest = settings.steps or history // _USUAL_RATIO
    if not seen[:longest].any():
        raise LagwiseError(
            f"No series with a history has a target value in the {longest} steps from {date}. "
            "Check the date, and the data after it."
        )
    horizon = int(np.flatnonzero(seen[:longest])[-1]) + 1
    if horizon > history // _LEAST_RATIO:
        raise LagwiseError(
            f"horizon={settings.horizon} is too long for the {history} steps before {date}: the "
            f"error of so long a forecast cannot be measured. Use horizon={history // _LEAST_RATIO}"
            " or less, or add earlier data."
        )
    return horizon
