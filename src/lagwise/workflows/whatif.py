"""What a finished run forecasts with other values of its future covariates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lagwise.core.arrays import Bools
from lagwise.core.errors import LagwiseError
from lagwise.core.history import History
from lagwise.core.outcome import probability_column
from lagwise.core.panel import Panel
from lagwise.core.settings.data import DataSettings
from lagwise.core.settings.whatif import WhatIfSettings
from lagwise.data.files import from_frame, read_file
from lagwise.evaluation.future import coming_origins
from lagwise.workflows.forecast import forecast, issue
from lagwise.workflows.scenario import with_asked, with_rows
from lagwise.workflows.winner import SavedWinner

NO_CAUSE = (
    "The change is what the model learned from how these columns and the target moved together in "
    "the past. It need not be what changing them would cause."
)


def whatif(
    winner: SavedWinner, asked: WhatIfSettings, data: DataSettings | None, table: Any
) -> pd.DataFrame:
    """The run's forecast (`base`) beside the scenario's (`point` and its quantiles), with no refit.

    `data` or `table` holds future rows, to which `asked` is then applied. A classifier's table has
    a row for each class, with its probabilities. What a reader must know is in `attrs["notes"]`.
    """
    own, has_rows = winner.history.panel, table is not None or bool(data and data.path)
    _check(own, asked, has_rows)
    origins = coming_origins(own, winner.saved.task, winner.outcome.splits.align)
    ahead = np.arange(own.future.values.shape[1]) >= origins.at[:, None]
    panel, notes = own, list[str]()
    if has_rows:
        data = data or winner.outcome.settings.data
        rows = read_file(str(data.path), data) if table is None else from_frame(table, "the table")
        panel, notes = with_rows(panel, rows, data, ahead)
    panel = with_asked(panel, asked, ahead)

    base, scenario = forecast(winner).table, issue(winner, winner.models, History(panel), []).table
    found = _compared(*(_by_class(one, own) for one in (base, scenario)))
    reach = origins.at[:, None] + winner.saved.task.gap + winner.saved.task.horizon
    ranges = _beyond_the_data(own, panel, ahead, np.arange(ahead.shape[1]) < reach)
    found.attrs["notes"] = [
        _described(asked, has_rows),
        *ranges,
        *notes,
        *base.attrs["notes"],
        NO_CAUSE,
    ]
    return found


def _described(asked: WhatIfSettings, has_rows: bool) -> str:
    changes = ["the given future rows"] * has_rows
    changes += [
        f"{name} set to {value:g}" if isinstance(value, float) else f"{name} set to {value}"
        for name, value in asked.set.items()
    ]
    changes += [f"{name} times {factor:g}" for name, factor in asked.scale.items()]
    return f"The scenario: {', and '.join(changes)}."


def _check(panel: Panel, asked: WhatIfSettings, has_rows: bool) -> None:
    if not len(panel.future):
        raise LagwiseError(
            "This run has no future covariate to change. Tune one with data.future_covariates."
        )
    if not (asked.set or asked.scale or has_rows):
        raise LagwiseError(
            "Say what changes, with whatif.set.COLUMN=VALUE, whatif.scale.COLUMN=FACTOR or a "
            "data.path of future rows."
        )


def _keys(table: pd.DataFrame) -> list[str]:
    return [name for name in ("id", "target", "timestamp", "event", "class") if name in table]


def _by_class(table: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    if not panel.classes:
        return table
    names = {probability_column(label): label for label in panel.classes}
    parts = [table[_keys(table)].assign(**{"class": names[n], "point": table[n]}) for n in names]
    return pd.concat(parts).sort_index(kind="stable")


def _compared(base: pd.DataFrame, scenario: pd.DataFrame) -> pd.DataFrame:
    keys, levels = _keys(base), [name for name in scenario if name.startswith("q")]
    both = base[keys].assign(base=base["point"]).merge(scenario, on=keys)
    both["change"] = both["point"] - both["base"]
    return both[[*keys, "base", "point", "change", *levels]]


def _beyond_the_data(own: Panel, panel: Panel, ahead: Bools, reached: Bools) -> Iterator[str]:
    """A sentence for each column that the scenario takes outside what the model learned from."""
    for at, column in enumerate(own.future.columns):
        before, after = own.future.values[..., at], panel.future.values[..., at]
        seen = before[~ahead & np.isfinite(before)]
        changed = after[ahead & reached & np.isfinite(after) & (after != before)]
        if column.labels is not None:
            for code in np.setdiff1d(changed, seen):
                yield (
                    f"The scenario leaves the range of the data: {column.name!r} has never been "
                    f"{column.shown(code)!r} in the history, so the model knows nothing of it."
                )
        elif len(seen) and len(out := changed[(changed < seen.min()) | (changed > seen.max())]):
            yield (
                f"The scenario leaves the range of the data: {column.name!r} reaches "
                f"{out[np.abs(out - seen.mean()).argmax()]:g}, and the history has only "
                f"{seen.min():g} to {seen.max():g}. The model can only guess there."
            )
