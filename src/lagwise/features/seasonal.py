"""Features of a target at the same point of earlier seasons."""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import RECENT
from lagwise.features.rows import FeatureRows
from lagwise.features.spec import Columns, Feature, FeatureSpec
from lagwise.features.windows import mean, quantiles


class Seasonal(FeatureSpec):
    """The latest values at the predicted point of the season, their statistics and smoothed
    copies, and how the series now stands against them. Each season back weighs `decay` as much."""

    season: int
    decay: float = 0.75
    most_cycles: int = 14

    def columns(self, rows: FeatureRows) -> Columns:
        window, season = rows.window, self.season
        cycles = np.arange(min(-(-window.length // season), self.most_cycles))
        positions = (window.length - season + rows.steps % season)[:, None] - season * cycles
        same = window.at(rows.lines[:, None], positions)
        for cycle in range(min(len(cycles), 2)):
            yield self._lag(rows, cycle), same[:, cycle]

        usual = mean(same, self.decay**cycles)
        levels = self._statistics(same, usual) | self._smoothed(rows, positions)
        point, driver = rows.layout.words.same_point(season), rows.layout.words.cycle(season)
        for name, values in levels.items():
            unit = "change" if name == "spread" else "level"
            yield Feature(None, f"{name} at the {point}", unit, driver), values  # type: ignore[arg-type]

        for n in sorted({1, max(1, season // 6), season}):
            gap, over = (
                self._against_usual(rows, n, cycles),
                f"the last {rows.layout.words.span(n)}",
            )
            yield Feature(None, f"{over} against the usual at the {point}", "change", RECENT), gap
            adjusted = (levels.get("smoothed mean", usual) if n == 1 else usual) + gap
            yield (
                Feature(None, f"usual for the {point}, adjusted to {over}", "level", driver),
                adjusted,
            )

    def _lag(self, rows: FeatureRows, cycle: int) -> Feature:
        layout, lag = rows.layout, self.season * (cycle + 1)
        point, driver = layout.words.same_point(self.season), layout.words.cycle(self.season)
        if layout.shift + layout.chunk > self.season:  # the distance differs from step to step
            return Feature(
                None, f"{('latest', 'second latest')[cycle]} known {point}", "level", driver
            )
        return Feature(None, f"{point} {layout.words.offset(lag)}", "level", driver, lag)

    @staticmethod
    def _statistics(same: Floats, usual: Floats) -> dict[str, Floats]:
        if same.shape[1] == 1:
            return {}
        low, median, high = quantiles(same, 0.1, 0.5, 0.9)
        found = {"recent mean": usual, "median": median, "low": low, "high": high}
        found["spread"] = mean(np.abs(same - median[:, None]))
        if same.shape[1] > 7:
            found["median of the last 5"] = quantiles(same[:, :5], 0.5)[0]
        return found

    def _smoothed(self, rows: FeatureRows, positions: Ints) -> dict[str, Floats]:
        if self.season <= 7:
            return {}
        lines, decay = rows.lines[:, None], self.decay ** np.arange(positions.shape[1])
        near, broad = (
            rows.window.between(lines, positions - reach, positions + reach + 1)
            for reach in (min(max(1, self.season // 24), 12), max(2, self.season // 8))
        )
        return {
            "smoothed mean": mean(near, decay),
            "broadly smoothed mean": mean(broad, decay),
            "latest broadly smoothed value": broad[:, 0],
            "recent mean just before": mean(rows.window.at(lines, positions - 1), decay),
        }

    def _against_usual(self, rows: FeatureRows, n: int, cycles: Ints) -> Floats:
        """The last `n` values against the same stretch of earlier seasons."""
        window = rows.window
        every, stops = (
            np.arange(len(window.values))[:, None],
            window.length - self.season * (cycles + 1),
        )
        then = mean(window.between(every, stops - n, stops), self.decay**cycles)
        return np.asarray((window.recent(n) - then)[rows.lines])
