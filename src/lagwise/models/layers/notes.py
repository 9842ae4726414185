"""What the repair layers found, as rows for charts, and as sentences."""

from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools, Ints
from lagwise.core.forecasts import ANNOTATION_COLUMNS, Origins, Task
from lagwise.core.history import History
from lagwise.core.panel import Panel
from lagwise.core.words import first_of
from lagwise.features.extrapolation import Excursion
from lagwise.features.repair.find import Repairs
from lagwise.features.repair.rows import Runs
from lagwise.features.repair.rules import Fault, Rules
from lagwise.uncertainty.closures import closed

_MOST_NAMED = 5
_NAMES = {
    Fault.PLACEHOLDER: "placeholder",
    Fault.BEFORE_LAUNCH: "before launch",
    Fault.OUTAGE: "outage",
    Fault.OUTLIER: "outlier",
    Fault.SLUMP: "slump",
    Fault.UNFINISHED: "unfinished period",
}


def closure_rows(history: History, origins: Origins, task: Task) -> pd.DataFrame:
    """The rows that the user flagged, and the coming ones that are always closed."""
    panel, parts = history.panel, []
    flags = (("closure", "closed", panel.closed), ("repair", "ignored", panel.ignored))
    for target in range(len(panel.targets)):
        for kind, name, role in flags:
            if len(role):
                parts.append(_rows(kind, name, target, Runs.of(role.values[..., 0] == 1)))
        ahead = Runs.of(closed(history, origins, task, flagged=False)[..., target])
        first = origins.at[ahead.row] + task.gap
        runs = Runs(origins.series[ahead.row], first + ahead.start, first + ahead.stop)
        parts.append(_rows("closure", "always closed", target, runs))
    return pd.concat(parts, ignore_index=True)


def repair_rows(panel: Panel, origins: Origins, found: Repairs) -> pd.DataFrame:
    """A row for each run of hidden values. Its effect is their mean excess over the expected."""
    runs = _runs(panel, origins, found)
    rows = runs.assign(kind="repair", effect=runs["actual"] - runs["expected"])
    return rows[ANNOTATION_COLUMNS]


def repair_warnings(panel: Panel, origins: Origins, found: Repairs) -> tuple[str, ...]:
    """A sentence for each recent run of hidden values, or one for them all if they are many."""
    is_recent = found.stop > origins.at[found.origin] - Rules.of(panel).recent
    runs = _runs(panel, origins, found[is_recent & (found.fault != Fault.BEFORE_LAUNCH)])
    if len(runs) > _MOST_NAMED:
        return (_grouped(panel, runs),)
    return tuple(_sentence(panel, run) for run in runs.itertuples())


def range_warning(panel: Panel, origins: Origins, one: Excursion) -> str:
    row, step = np.unravel_index(np.abs(one.excess).argmax(), one.excess.shape)
    ids = list(
        dict.fromkeys(
            repr(panel.ids[series])
            for series in origins.series[one.rows[[row, *range(len(one.rows))]]]
        )
    )
    then = "follows the relation seen inside that range, which may not hold there"
    if not one.along(one.slopes).any():
        then = "can only guess at its effect there"
    return (
        f"The future covariate {panel.future.names[one.column]!r} leaves its past range in series "
        f"{_listed(ids)}: it reaches {one.values[row, step]:,.6g}, and has been between "
        f"{one.low[row]:,.6g} and {one.high[row]:,.6g}. The forecast {then}."
    )


def stray_warnings(history: History, origins: Origins, strays: Bools) -> tuple[str, ...]:
    """`strays` is by origin and target."""
    lines = [
        _line(history.panel, origins.series[row], target) for row, target in np.argwhere(strays)
    ]
    return (
        "The forecast goes well outside the past range, further than growth or a covariate "
        f"explains, for {_listed(list(dict.fromkeys(lines)))}. Check it before relying on it.",
    ) * bool(lines)


def _line(panel: Panel, series: int, target: int) -> str:
    return f"{panel.targets.names[target]!r} of series {panel.ids[series]!r}"


def _listed(names: list[str]) -> str:
    return first_of(names, _MOST_NAMED)


def _dates(panel: Panel, positions: Ints) -> list[str]:
    return list(panel.clock.times(positions).astype(str))


def _sentence(panel: Panel, run: Any) -> str:
    line, when = _line(panel, run.series, run.target), _when(panel, run.start, run.stop)
    return (
        f"{line} is {run.actual:,.6g} {when}, where about {_rounded(run.expected)} was expected. "
        f"It was taken for {'an' if run.name[0] in 'ou' else 'a'} {run.name}, and the forecast "
        "does not follow it. If it is real, set model.repair=false."
    )


def _grouped(panel: Panel, runs: pd.DataFrame) -> str:
    latest = runs.sort_values("stop", ascending=False, kind="stable")
    named = latest.assign(
        date=_dates(panel, latest["stop"].to_numpy() - 1),
        id=[repr(panel.ids[one]) for one in latest["series"]],
    )
    groups = [
        f"{date} ({name}) in {_listed(list(dict.fromkeys(ids)))}"
        for (date, name), ids in named.groupby(["date", "name"], sort=False)["id"]
    ]
    more = len(groups) - _MOST_NAMED
    return (
        f"{(runs['stop'] - runs['start']).sum():,} recent values look wrong, and the forecast does "
        f"not follow them: {'; '.join(groups[:_MOST_NAMED])}{'; and others' * (more > 0)}. "
        "If they are real, set model.repair=false."
    )


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _when(panel: Panel, start: int, stop: int) -> str:
    first, last = _dates(panel, np.array([start, stop - 1]))
    return f"on {first}" if first == last else f"from {first} to {last}"


def _runs(panel: Panel, origins: Origins, found: Repairs) -> pd.DataFrame:
    series = origins.series[found.origin]
    actual = panel.targets.values[series, found.position, found.target]
    cells = pd.DataFrame(vars(found) | {"series": series, "actual": actual})
    runs = cells.groupby(["series", "target", "stop", "fault"], as_index=False).agg(
        start=("position", "min"),
        last=("position", "max"),
        actual=("actual", "mean"),
        expected=("expected", "mean"),
    )
    return runs.assign(stop=runs["last"] + 1, name=runs["fault"].map(_NAMES))


def _rows(kind: str, name: str, target: int, runs: Runs) -> pd.DataFrame:
    columns = (kind, name, runs.row, target, runs.start, runs.stop, np.nan)
    return pd.DataFrame(dict(zip(ANNOTATION_COLUMNS, columns, strict=True)))
