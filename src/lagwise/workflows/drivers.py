"""Gives every series drivers for its next forecast, where only the largest have features."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lagwise.core.outcome import Outcome
from lagwise.evaluation import tables
from lagwise.evaluation.backtest import Backtest
from lagwise.explain.drivers import EXPLANATIONS, as_contributions, driver_cells, member_drivers
from lagwise.explain.sampling import sampled
from lagwise.models.blend import members
from lagwise.models.families import family
from lagwise.workflows.holdout import Confirmed
from lagwise.workflows.running import Stage

_MOST_LINES, _MOST_SLOW_LINES = 20_000, 100
_SLOW = 0.02  # a family's `work` from which explaining it is slow too, unless it is linear
_AT_ONCE = 2000
_ONE_MEMBER = (
    "With so many series, the drivers of all but the largest are those of the blend's heaviest "
    "member, and the level takes up the difference from the blend's forecast."
)


def with_more_drivers(
    outcome: Outcome, job: Backtest, confirmed: Confirmed, stage: Stage
) -> Outcome:
    panel, window, raw = job.panel, confirmed.future, confirmed.ahead
    weights, configs = members(confirmed.saved.values)
    done = pd.Index(panel.ids).get_indexer(outcome.forecast_shap["id"].unique())
    kinds = [family(config["family"]) for config in configs]
    is_slow = any(kind.work > _SLOW and not kind.is_linear for kind in kinds)
    cells = driver_cells(window, done, len(configs), _MOST_SLOW_LINES if is_slow else _MOST_LINES)
    if panel.classes or not len(cells):
        return outcome
    picks = sampled(window, raw, cells, 0 * window.origins.at).picks
    shares = dict(enumerate(weights))
    if len(cells) * len(configs) > 2 * EXPLANATIONS:
        shares = {int(np.argmax(weights)): 1.0}
    size = _AT_ONCE * len(job.parts)
    pieces = [(member, start) for member in shares for start in range(0, len(cells), size)]
    tasks = [
        (member_drivers, configs[m], confirmed.saved.states[m], picks[start : start + size])
        for m, start in pieces
    ]
    drivers = pd.concat(
        shares[member] * part.set_axis(part.index.set_levels(part.index.levels[0] + start, level=0))
        for (member, start), part in zip(pieces, stage.run("apply", tasks), strict=True)
    )
    columns = (*panel.future.names, *panel.past.names, *panel.static.names)
    terms = as_contributions(drivers, window.bounded(raw.point).flat[cells], columns)
    table = tables.explanation(panel, job.task.gap, picks, [(1.0, terms)]).table
    explained = outcome.summary.explained
    notes = explained.notes + [_ONE_MEMBER] * (len(shares) < len(configs))
    update = {"explained": explained.model_copy(update={"notes": notes})}
    return replace(
        outcome,
        forecast_shap=pd.concat([outcome.forecast_shap, table], ignore_index=True),
        summary=outcome.summary.model_copy(update=update),
    )
