"""The lag model: direct or recursive forecasts from a table of features, by a head for each group.

A group is all rows if the model is pooled, and otherwise the rows of one target and output.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import (
    Contributions,
    Forecasts,
    Origins,
    Picks,
    State,
    Term,
    Training,
    Trusted,
)
from lagwise.core.functions import own_function
from lagwise.core.history import History, read
from lagwise.core.outcome import LEVEL
from lagwise.core.panel import Panel
from lagwise.core.settings.model import ModelConfig
from lagwise.features import defaults
from lagwise.features.inputs import Inputs, lay_out
from lagwise.features.layout import Lagged
from lagwise.features.rows import FeatureRows
from lagwise.features.scaling import ScalingSpec
from lagwise.features.spec import FeatureTable
from lagwise.models.families import family
from lagwise.models.lag.head import MEDIAN, Head, Share
from lagwise.models.lag.sampling import draw_cells, draw_training_origins
from lagwise.models.lag.size import reduced
from lagwise.models.protocol import Forecaster
from lagwise.models.trust import require_trust
from lagwise.uncertainty.quantiles import with_history_band

_CELLS_AT_ONCE = 4_000_000
_RECURSIVE = (
    "The model forecasts recursively: beyond its first chunk, the most recent values that it reads "
    "are its own earlier forecasts."
)
# Is told of each call of the recursion: where it starts, its rows, its steps and their outputs.
Visitor = Callable[[int, Lagged, Ints, Ints], None]


class LagForecaster(Forecaster):
    def check(self) -> None:
        self._unfitted(self.config, 2).check()
        for name in self.config.features:
            own_function("model.features", name)

    def fit(self, history: History, training: Training) -> Self:
        panel, self.layout = history.panel, lay_out(self.config, history.panel)
        available = int((training.cutoffs - training.first).clip(0).sum())
        config = reduced(self.config, self.layout, available, training.fidelity)
        sample = draw_training_origins(panel, training, config, self.layout, self.task)
        series, origins, limit = sample.series, sample.origins, training.cutoffs[sample.series]

        # A level taken from the whole history must be one constant, or it would only add noise.
        fixed = config.pooled.level == "history" or not self._is_pooled
        lagged = self._inputs(history).rows(series, origins, limit, limit if fixed else origins)
        labels = read(panel.targets.values, series, origins[:, None] + self.layout.steps, limit)
        labels = labels.swapaxes(1, 2).reshape(-1, len(self.layout.steps))
        lines, outputs = draw_cells(labels, config, self.task.seed)
        labels, weights = labels[lines, outputs], sample.weights[lines // self._targets]

        kind = self._unfitted(config, len(panel.classes))
        self.scaler, self.specs = kind.default_features(self.layout, config, labels)
        self.heads: dict[int, Head] = {}
        for group, cells, table in self._tables(lagged, lines, outputs):
            started, head = time.perf_counter(), self._unfitted(config, len(panel.classes))
            self.heads[group] = head.fit(
                table, labels[cells], weights[cells] / weights[cells].mean(), training.bands
            )
            self.fit_seconds += time.perf_counter() - started
        if len(self.heads) < (1 if self._is_pooled else len(self.layout.steps) * self._targets):
            raise ValueError("the training data is too short for these lags and this chunk")
        return self

    def predict(self, history: History, origins: Origins, bands: bool) -> Forecasts:
        # A recursive forecast's errors pile up, which a spread of one chunk knows nothing of.
        piles_up = self._is_recursive and self.config.likelihood != "quantile"
        own_band = bands and self.heads[0].has_quantiles and not piles_up
        inputs = self._inputs(history)
        size = max(1, _CELLS_AT_ONCE // (self.layout.width + 40 * self._n * self._targets))
        batches = (origins[start : start + size] for start in range(0, len(origins), size))
        made = Forecasts.combined(
            [self._recurse(inputs, b, own_band) for b in batches], np.concatenate
        )
        if not (bands and self.task.levels) or (own_band and self.config.likelihood != "quantile"):
            return made
        guessed = with_history_band(
            made.point, history, origins, self.task, self.config.forecasts_mean, follows_last=True
        )
        return replace(guessed, offsets=made.offsets) if own_band else guessed

    def explain(self, history: History, picks: Picks) -> Contributions:
        return self._explain(history, picks, MEDIAN)

    def explain_offset(self, history: History, picks: Picks, level: int) -> Contributions | None:
        if self.config.likelihood != "quantile":
            return None
        quantile = self._explain(history, picks, self.task.levels[level])
        return Contributions.mixed([1, -1], [quantile, self.explain(history, picks)])

    def state(self) -> State:
        return {
            "scaling": self.scaler.model_dump(),
            "features": [spec.saved() for spec in self.specs],
            "heads": [[group, head.state()] for group, head in self.heads.items()],
        }

    def restore(self, state: State, panel: Panel, trusted: Trusted) -> Self:
        require_trust((one["function"] for one in state["features"] if "function" in one), trusted)
        self.layout, self.scaler = lay_out(self.config, panel), ScalingSpec(**state["scaling"])
        self.specs = [defaults.restored(saved) for saved in state["features"]]
        self.heads = {
            group: self._unfitted(self.config, len(panel.classes)).restore(saved, trusted)
            for group, saved in state["heads"]
        }
        return self

    @property
    def _is_pooled(self) -> bool:
        return self.config.multi_models == "pooled"

    @property
    def _is_recursive(self) -> bool:
        return self._n > self.layout.chunk

    @property
    def _targets(self) -> int:
        return len(self.layout.of("target"))

    @property
    def _n(self) -> int:
        """The steps to forecast. Those before the gap's end are made, but not wanted."""
        return self.task.gap - self.config.output_chunk_shift + self.task.horizon

    def _unfitted(self, config: ModelConfig, classes: int) -> Head:
        head: Head = family(config.family).load("head")(config, self.task, classes)
        return head

    def _inputs(self, history: History) -> Inputs:
        return Inputs(history, self.config, self.layout, self._n)

    def _tables(
        self, lagged: Lagged, lines: Ints, outputs: Ints
    ) -> Iterator[tuple[int, Ints, FeatureTable]]:
        """For each group among these cells: its number, which cells they are, and their rows."""
        groups = (outputs * self._targets + lines % self._targets) * (not self._is_pooled)
        for group in np.unique(groups).tolist():
            cells = np.flatnonzero(groups == group)
            rows = FeatureRows(self.layout, self.scaler, lagged, lines[cells], outputs[cells])
            yield group, cells, FeatureTable.build(self.specs, rows)

    def _recurse(
        self, inputs: Inputs, origins: Origins, bands: bool, visit: Visitor | None = None
    ) -> Forecasts:
        """Forecast a chunk at a time. From the origin on, a row holds the forecasts made so far."""
        starts, outputs = np.array(self.layout.calls(self._n)).T
        chunks: list[Forecasts] = []
        for start in np.unique(starts).tolist():
            lagged = inputs.rows(origins.series, origins.at + start, origins.at, origins.at)
            for channel, values in self.layout.pick(lagged, "target") if start > 0 else ():
                ahead, paths = (
                    start + np.array(channel.lags),
                    np.hstack([one.point for one in chunks]),
                )
                values[:, ahead >= 0] = paths[:, ahead[ahead >= 0], channel.column]
            steps = np.flatnonzero(starts == start)
            if visit:
                visit(start, lagged, steps, outputs[steps])
            if not visit or start < starts[-1]:
                chunks.append(self._chunk(lagged, outputs[steps], bands))
        return (
            Forecasts.combined(chunks, np.hstack)[:, -self.task.horizon :]
            if chunks
            else Forecasts.of_points(np.empty(0))
        )

    def _chunk(self, lagged: Lagged, outputs: Ints, bands: bool) -> Forecasts:
        shape = (len(lagged[0]), len(outputs), self._targets)
        origins, steps, targets = np.indices(shape).reshape(3, -1)
        parts, order = [], []
        for group, cells, table in self._tables(
            lagged, origins * shape[2] + targets, outputs[steps]
        ):
            parts.append(self.heads[group].predict(table, bands))
            order.append(cells)
        back = np.argsort(np.concatenate(order))

        def gathered(arrays: list[Floats]) -> Floats:
            joined = np.concatenate(arrays)[back]
            return joined.reshape(*shape[:2], shape[2] * joined.shape[1], *joined.shape[2:])

        return Forecasts.combined(parts, gathered)

    def _explain(self, history: History, picks: Picks, level: float) -> Contributions:
        names = np.array(history.panel.targets.names, dtype=object)
        pairs, rows = np.unique(
            [picks.origins.series, picks.origins.at], axis=1, return_inverse=True
        )
        # A classifier's picks name a class of its one target.
        targets, wanted = picks.targets % len(names), picks.steps + self._n - self.task.horizon
        tables: list[pd.DataFrame] = []
        notes = dict.fromkeys([_RECURSIVE] * self._is_recursive)

        def visit(start: int, lagged: Lagged, steps: Ints, outputs: Ints) -> None:
            served = np.flatnonzero(np.isin(wanted, steps))
            lines, own = (
                rows[served] * len(names) + targets[served],
                outputs[wanted[served] - steps[0]],
            )
            for group, cells, table in self._tables(lagged, lines, own):
                chosen = served[cells]
                shares, said = self.heads[group].contributions(table, picks.targets[chosen], level)
                terms = [
                    _term(one, names[targets[chosen]], table.rows.steps, start > 0)
                    for one in shares
                ]
                tables.append(Contributions.table_of(terms, chosen))
                notes.update(dict.fromkeys(said))

        self._recurse(self._inputs(history), Origins(*pairs), False, visit)
        return Contributions(pd.concat(tables), self.heads[0].method, tuple(notes))


def _term(share: Share, targets: np.ndarray, steps: Ints, on_forecasts: bool) -> Term:
    """Named for the reader. In a later chunk, the latest values are the model's own forecasts."""
    feature, values, contribution = share
    detail, source = feature.detail, feature.source or targets
    if on_forecasts and detail.startswith(LEVEL) and "history" not in detail:
        own = "the model's own previous forecast"
        detail = (
            detail.replace("last value", own)
            if "last value" in detail
            else f"{detail[:-1]}, with the model's own forecasts)"
        )
    name = detail if feature.ours else source + f", {detail}" * bool(detail)
    lag = steps + feature.before_origin if feature.before_origin else feature.lag
    return Term(
        name,
        source,
        feature.driver or source,
        contribution,
        values,
        feature.labels,
        np.nan if lag is None else lag,
    )
