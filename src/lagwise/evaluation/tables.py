"""Forecasts and explanations as the long tables that users read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lagwise.core.forecasts import Annotations, Contributions, Picks
from lagwise.core.outcome import Explanation
from lagwise.core.panel import Panel
from lagwise.evaluation.window import EvaluationWindow
from lagwise.uncertainty.quantiles import Final

_TERM_COLUMNS = ["feature", "source", "driver", "value", "label", "lag", "contribution"]


def keys(panel: Panel, gap: int, picks: Picks) -> pd.DataFrame:
    at = picks.origins.at
    targets = 0 * picks.targets if panel.classes else picks.targets
    table = pd.DataFrame(
        {
            "id": pd.array(panel.ids, dtype="str").take(picks.origins.series),
            "target": pd.array(panel.targets.names, dtype="str").take(targets),
            "origin": panel.clock.times(at - 1),
            "timestamp": panel.clock.times(at + gap + picks.steps),
            "step": gap + picks.steps + 1,
        }
    )
    if panel.clock.has_events:
        table["event"] = at + 1
    if panel.classes:
        table["class"] = pd.array(panel.classes, dtype="str").take(picks.targets)
    return table


def long_table(
    window: EvaluationWindow,
    final: Final,
    before: dict[str, np.ndarray],
    after: dict[str, np.ndarray],
) -> pd.DataFrame:
    """A row for each series, target, origin and step. The extra columns are shaped like `point`."""
    by_series = np.argsort(window.origins.series, kind="stable")
    rows, targets = np.nonzero(window.has_history[by_series])
    order = np.lexsort((targets, window.origins.series[by_series][rows]))
    rows, targets = (np.repeat(a[order], window.task.horizon) for a in (by_series[rows], targets))
    steps = np.tile(np.arange(window.task.horizon), len(order))
    rows, targets, steps = (one[window.inside[rows, steps]] for one in (rows, targets, steps))
    levels = {f"q{level}": final.quantiles[..., i] for i, level in enumerate(window.task.levels)}
    columns = before | {"point": final.point} | levels | after | {"mean": final.mean}
    table = keys(window.history.panel, window.task.gap, Picks(window.origins[rows], steps, targets))
    return table.assign(**{name: values[rows, steps, targets] for name, values in columns.items()})


def forecast_table(window: EvaluationWindow, final: Final) -> pd.DataFrame:
    table, last = long_table(window, final, {}, {}), ["origin", "step"]
    return table[[*table.columns.drop(last), *last]]


def explanation(
    panel: Panel, gap: int, picks: Picks, parts: Sequence[tuple[float, Contributions]]
) -> Explanation:
    """The weighted sum of the parts' terms. Those of one name become one."""
    mixed = Contributions.mixed(*zip(*parts, strict=True))
    grouped = mixed.table.groupby(["pick", "feature", "source"], sort=False)
    summed = (
        grouped[["driver", "value", "label", "lag"]]
        .first()
        .assign(contribution=grouped["contribution"].sum())
    )
    summed = summed.reset_index().sort_values("pick", kind="stable", ignore_index=True)
    table = keys(panel, gap, picks).take(summed["pick"]).reset_index(drop=True)
    table[_TERM_COLUMNS] = summed[_TERM_COLUMNS]
    table = table.astype(
        {"feature": "str", "source": "str", "driver": "str", "contribution": float}
    )
    # In pandas 2, astype would write "None" for a missing label.
    table["label"] = pd.Series(table["label"].to_numpy(object), dtype="str")
    return Explanation(table, mixed.method, mixed.notes)


def annotation_table(panel: Panel, annotations: Annotations) -> pd.DataFrame:
    """With ids, targets and times in the place of positions."""
    table = annotations.table
    series, target, start, stop = (
        table[n].to_numpy(int) for n in ("series", "target", "start", "stop")
    )
    return pd.DataFrame(
        {
            "kind": pd.array(table["kind"], dtype="str"),
            "name": pd.array(table["name"], dtype="str"),
            "id": pd.array(panel.ids, dtype="str").take(series),
            "target": pd.array(panel.targets.names, dtype="str").take(target),
            "start": panel.clock.times(start),
            "end": panel.clock.times(stop - 1),
            "effect": table["effect"].to_numpy(float),
        }
    )
