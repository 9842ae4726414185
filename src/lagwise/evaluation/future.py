"""Which series can be forecast into the real future, and what the others lack."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lagwise.core.settings.model import ModelConfig
from lagwise.evaluation.window import EvaluationWindow
from lagwise.models.families import family
from lagwise.models.members import members


def coverage(
    window: EvaluationWindow, values: Mapping[str, Any], beyond: int = 0
) -> tuple[np.ndarray, str | None]:
    """Which origins have their future covariates for long enough, and what the others lack.

    Only covariates that are needed for more than `beyond` steps are looked at.
    """
    panel, origins = window.history.panel, window.origins
    ahead: dict[str, int] = {}
    for config in (ModelConfig(**one) for one in members(values)[1]):
        for name, n in (
            family(config.family).load("space").ahead(config, panel, window.task).items()
        ):
            ahead[name] = max(n, ahead.get(name, n))
    covered, lacks = np.ones(len(origins), dtype=bool), []
    for name, n in ahead.items():
        seen = np.isfinite(panel.future.values[:, :, panel.future.names.index(name)])
        ends = np.where(seen.any(axis=1), seen.shape[1] - seen[:, ::-1].argmax(axis=1), 0)
        # A series that has never had this column was learned without it.
        short = (ends[origins.series] < origins.at + n) & (ends[origins.series] > 0) & (n > beyond)
        if short.any():
            span = [ends[origins.series][short].min(), origins.at[short].max() + n - 1]
            first, last = panel.clock.times(np.array(span)).astype(str)
            lacks.append(f"{name!r} from {first} to {last}")
            covered &= ~short
    if not lacks:
        return covered, None
    ids = [panel.ids[series] for series in np.unique(origins.series[~covered])]
    some = f" for {len(ids)} series ({', '.join(ids[:5])}{', ...' * (len(ids) > 5)})"
    return covered, f"{' and '.join(lacks)}{some if len(panel.ids) > 1 else ''}"
