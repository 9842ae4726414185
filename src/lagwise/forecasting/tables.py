"""Forecasts and explanations as the long tables that users read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagwise.core.outcome import Explanation
from lagwise.core.panel import Panel
from lagwise.forecasting.forecaster import Picks, Terms
from lagwise.forecasting.scoring import Exam, Final

_TERM_COLUMNS = ["feature", "source", "value", "label", "lag", "contribution"]


def keys(panel: Panel, lead: int, picks: Picks) -> pd.DataFrame:
    at = picks.origins.at
    targets = 0 * picks.targets if panel.classes else picks.targets
    table = pd.DataFrame(
        {
            "id": pd.array(panel.ids, dtype="str").take(picks.origins.series),
            "target": pd.array(panel.targets.names, dtype="str").take(targets),
            "origin": panel.clock.times(at - 1),
            "timestamp": panel.clock.times(at + lead + picks.steps),
            "step": lead + picks.steps + 1,
        }
    )
    if panel.clock.has_events:
        table["event"] = at + 1
    if panel.classes:
        table["class"] = pd.array(panel.classes, dtype="str").take(picks.targets)
    return table


def long_table(
    exam: Exam, final: Final, before: dict[str, np.ndarray], after: dict[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each series, target, origin and step. The extra columns are shaped like `point`."""
    by_series = np.argsort(exam.origins.series, kind="stable")
    rows, targets = np.nonzero(exam.has_history[by_series])
    order = np.lexsort((targets, exam.origins.series[by_series][rows]))
    rows, targets = (np.repeat(a[order], exam.task.horizon) for a in (by_series[rows], targets))
    steps = np.tile(np.arange(exam.task.horizon), len(order))
    levels = {f"q{level}": final.quantiles[..., i] for i, level in enumerate(exam.task.levels)}
    columns = before | {"point": final.point} | levels | after
    table = keys(exam.history.panel, exam.task.lead, Picks(exam.origins[rows], steps, targets))
    return table.assign(**{name: values[rows, steps, targets] for name, values in columns.items()})


def forecast_table(exam: Exam, final: Final) -> pd.DataFrame:
    return long_table(exam, final, {}, {}).drop(columns=["origin", "step"])


def term(name: str, source: str, contributions: np.ndarray) -> Terms:
    """One more term for every pick where it is not zero."""
    picks = np.flatnonzero(contributions)
    table = pd.DataFrame({"pick": picks, "feature": name, "source": source})
    return Terms(
        table.assign(value=np.nan, label=None, lag=np.nan, contribution=contributions[picks]), ""
    )


def explanation(
    panel: Panel, lead: int, picks: Picks, parts: Sequence[tuple[float, Terms]]
) -> Explanation:
    """The weighted sum of the parts' terms. Those of one name become one."""
    tables = [t.table.assign(contribution=w * t.table["contribution"]) for w, t in parts]
    grouped = pd.concat(tables).groupby(["pick", "feature", "source"], sort=False)
    summed = (
        grouped[["value", "label", "lag"]]
        .first()
        .assign(contribution=grouped["contribution"].sum())
    )
    summed = summed.reset_index().sort_values("pick", kind="stable", ignore_index=True)
    table = keys(panel, lead, picks).take(summed["pick"]).reset_index(drop=True)
    table[_TERM_COLUMNS] = summed[_TERM_COLUMNS]
    table = table.astype({"feature": "str", "source": "str", "label": "str", "contribution": float})
    methods = dict.fromkeys(terms.method for _, terms in parts if terms.method)
    notes = dict.fromkeys(note for _, terms in parts for note in terms.notes)
    return Explanation(table, " and ".join(methods), tuple(notes))
