"""The range that a forecast must keep to."""

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History


def limits(history: History, origins: Origins, task: Task) -> tuple[Floats, Floats]:
    """The lowest and highest forecast allowed. Both broadcast to (origin, step, target)."""
    low = np.where(history.never_negative(origins.at), 0.0, -np.inf)[:, None]
    return low, np.full_like(low, np.inf)
