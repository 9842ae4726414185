"""Resizes a run's intervals from the errors of the forecasts that it has since issued."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from lagwise.core.arrays import Floats
from lagwise.core.forecasts import Forecasts, Origins, Task
from lagwise.uncertainty.calibration import PRIOR, Block, Calibration

_CELLS_EACH = 2000  # kept of one forecast
_HORIZONS_KEPT, _FEWEST_STEPS_KEPT = 12, 90
_PER_HORIZON = 7  # origins that are closer than this allows would repeat each other's errors


@dataclass(frozen=True, eq=False)
class IssuedBands:
    """A bounded sample of recent forecasts, as they were before calibration."""

    origins: Origins
    forecasts: Forecasts

    @classmethod
    def read(cls, arrays: dict[str, np.ndarray]) -> "IssuedBands":
        forecasts = {name: one for name, one in arrays.items() if name not in ("series", "at")}
        return cls(Origins(arrays["series"], arrays["at"]), Forecasts(**forecasts))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"series": self.origins.series, "at": self.origins.at, **self.forecasts.arrays}

    def __getitem__(self, rows: np.ndarray) -> "IssuedBands":
        return IssuedBands(self.origins[rows], self.forecasts[rows])

    def after(self, earlier: "IssuedBands | None", task: Task) -> "IssuedBands":
        """A sample of this new forecast, behind the earlier ones that are still recent."""
        now = int(self.origins.at.max())
        count = max(1, _CELLS_EACH // self.forecasts.point[0].size)
        drawn = self[np.random.default_rng(now).permutation(len(self.origins))[:count]]
        if earlier is None:
            return drawn
        if now - earlier.origins.at.max() < ceil(task.horizon / _PER_HORIZON):
            return earlier
        reach = task.gap + max(_HORIZONS_KEPT * task.horizon, _FEWEST_STEPS_KEPT)
        kept = earlier[earlier.origins.at >= now - reach].arrays
        return self.read({n: np.concatenate([kept[n], one]) for n, one in drawn.arrays.items()})


def recalibrated(factors: Floats, live: Block, task: Task) -> Floats:
    """The run's `factors`, moved toward those that suit the live errors as far as these are many.

    `live.at` holds each origin's position. Origins within one horizon forecast the same dates,
    so they count as one.
    """
    if not task.levels:
        return factors
    # A calibration starts from PRIOR, so these offsets make it start from the run's factors.
    start = np.where(np.asarray(task.levels) == 0.5, factors, factors / PRIOR)
    forecasts = replace(live.forecasts, offsets=live.forecasts.offsets * start[:, None])
    block = replace(live, at=live.at // task.horizon, forecasts=forecasts)
    all_known = int(block.at.max()) + task.gap + task.horizon
    return np.asarray(start * Calibration([block], task.gap, task.levels).factors(all_known))
