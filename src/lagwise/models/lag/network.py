"""The neural part beside a pooled model's trees: a mixture of experts (Jacobs et al., 1991).

The experts are the features that are forecasts in themselves, such as the last value or the usual
value at this hour. One hidden layer decides how far to trust each, and adds a correction. Trees
can only copy such a feature in steps, so they fall short of peaks that the mixture follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lagwise.core.arrays import Floats, ratio
from lagwise.core.forecasts import State, Trusted
from lagwise.features.windows import mean, quantiles
from lagwise.models.estimators.base import Learner, Spec, TrainingRows

_HIDDEN, _SHARPNESS = 48, 4  # the gate learns so much faster than the correction
_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _WARM_UP = 256, 10, 80, 400, 20
_RATE, _DECAY, _DROPOUT = 6e-3, 3.0, 0.15
_CORNER = 0.5  # where the absolute loss is rounded off, in typical errors
_FARTHEST = 10  # typical errors, beyond which an expert's distance teaches nothing more
_PATH = (np.arange(8) + 0.5) / 8  # from the typical row to the one explained
_KEPT = ("_bounds", "_centres", "_sizes", "_typical", "_unit", "_weights")


@dataclass(frozen=True)
class _Pass:
    """What the network works out on the way to its forecast."""

    layer: Floats  # the inputs, a constant and the hidden units, side by side
    trust: Floats  # in each expert; each row sums to one
    experts: Floats
    mixed: Floats
    forecast: Floats


class Network(Learner):
    """`experts` are those features' columns. The level that they are measured from is one more."""

    method = "Aumann-Shapley values"

    def __init__(self, spec: Spec, experts: Sequence[int] = ()) -> None:
        super().__init__(spec)
        self._experts = list(experts)

    def check(self) -> None:
        """It has no parameters."""

    def fit(self, rows: TrainingRows) -> Self:
        self._standardise(rows.sample(1000, self.spec.seed))
        inputs, experts = (part.astype(np.float32, order="C") for part in self._read(rows.features))
        self._train(inputs, experts, (rows.labels / self._unit).astype(np.float32), rows.weights)
        if self.spec.loss == "squared":
            # Adam's strides are bounded, so rare large values pull less than a mean needs.
            errors = rows.labels / self._unit - self._forward(inputs, experts).forecast
            self._layers(self._weights)[1][-_HIDDEN - 1, 0] += np.average(
                errors, weights=rows.weights
            )
        return self

    def predict(self, features: Floats) -> Floats:
        # Single precision hides that a matrix product's rounding depends on its number of rows.
        forecast = self._forward(*self._read(features)).forecast
        return np.asarray(self._unit * forecast.astype(np.float32).astype(float))

    def contributions(self, features: Floats) -> Floats:
        """Integrated gradients (Sundararajan et al., 2017), from the typical training row."""
        (inputs, experts), width = self._read(features), features.shape[1]
        shares, moves = np.zeros(features.shape), experts - self._typical
        first, second = self._layers(self._weights)
        for along in _PATH:
            made = self._forward(along * inputs, self._typical + along * moves)
            outer, hidden = self._backward(made, np.ones(len(inputs)))
            shares += (outer @ second[:width].T + hidden @ first[:width].T) * inputs
            shares[:, self._experts] += (made.trust * moves)[:, 1:]
        shares *= self._unit / len(_PATH)
        base = self._unit * self._forward(np.zeros((1, width)), self._typical[None]).forecast
        # The little that so few points of the path miss is shared out in proportion.
        missed, sizes = self.predict(features) - base - shares.sum(axis=1), np.abs(shares)
        shares += sizes * np.nan_to_num(ratio(missed, sizes.sum(axis=1)))[:, None]
        return np.column_stack([shares, np.resize(base, len(shares))])

    def state(self) -> State:
        kept = {name.lstrip("_"): np.asarray(getattr(self, name)).tolist() for name in _KEPT}
        return kept | {"experts": self._experts}

    def restore(self, state: State, trusted: Trusted) -> Self:
        for name in _KEPT:
            setattr(self, name, np.array(state[name.lstrip("_")], dtype=np.float32))
        self._experts = list(state["experts"])
        return self

    def _standardise(self, rows: TrainingRows) -> None:
        """Features have long tails, so each is bounded, standardised, squashed and standardised."""
        low, median, high = np.nan_to_num(quantiles(rows.features.T, 0.002, 0.5, 0.998))
        apart = rows.features.clip(low, high) - median
        size = np.nan_to_num(mean(np.abs(apart).T))
        # What varies by rounding alone is constant, and must not be blown up.
        size = np.where(size > 1e-6 * np.abs(median) + 1e-30, size, np.finfo(np.float32).max)
        squashed = np.arcsinh(apart / size).T
        centre = np.nan_to_num(mean(squashed))
        spread = np.sqrt(np.nan_to_num(mean((squashed - centre[:, None]) ** 2))) + 1e-6
        self._bounds, self._centres, self._sizes = (
            np.array(pair, dtype=np.float32)
            for pair in ((low, high), (median, centre), (size, spread))
        )
        self._unit = np.float32(1)
        experts = self._read(rows.features)[1]
        errors = np.abs(rows.labels - experts.mean(axis=1))
        self._unit = np.float32(errors.clip(0, np.quantile(errors, 0.99)).mean() + 1e-6)
        self._typical = np.median(experts / self._unit, axis=0).astype(np.float32)

    def _read(self, features: Floats) -> tuple[Floats, Floats]:
        """The inputs, and the experts' forecasts. A missing expert sides with the others."""
        inputs = np.arcsinh((features.clip(*self._bounds) - self._centres[0]) / self._sizes[0])
        inputs = (inputs - self._centres[1]) / self._sizes[1]
        inputs[np.isnan(inputs)] = 0
        experts = np.column_stack([np.zeros(len(features)), features[:, self._experts]])
        experts = np.where(np.isfinite(experts), experts, mean(experts)[:, None])
        return inputs, experts / self._unit

    def _layers(self, weights: Floats) -> tuple[Floats, Floats]:
        """Views of one flat array. The second layer reads the inputs too."""
        width = self._bounds.shape[1] + 1
        first, second = weights[: width * _HIDDEN], weights[width * _HIDDEN :]
        return first.reshape(width, _HIDDEN), second.reshape(width + _HIDDEN, -1)

    def _forward(self, inputs: Floats, experts: Floats) -> _Pass:
        (first, second), width = self._layers(self._weights), inputs.shape[1] + 1
        layer = np.empty((len(inputs), width + _HIDDEN), dtype=experts.dtype)
        layer[:, : width - 1], layer[:, width - 1] = inputs, 1
        np.maximum(layer[:, :width] @ first, 0, out=layer[:, width:])
        outputs = layer @ second
        trust = np.exp((_SHARPNESS * outputs[:, 1:]).clip(-30, 30))
        trust /= np.einsum("ij->i", trust)[:, None]
        mixed = np.einsum("ij,ij->i", trust, experts)
        return _Pass(layer, trust, experts, mixed, mixed + outputs[:, 0])

    def _backward(
        self, made: _Pass, slopes: Floats, farthest: float = np.inf
    ) -> tuple[Floats, Floats]:
        """The gradients at the outputs and at the hidden units, from those at the forecast."""
        apart = (made.experts - made.mixed[:, None]).clip(-farthest, farthest)
        outer = np.column_stack([slopes, _SHARPNESS * slopes[:, None] * made.trust * apart])
        second = self._layers(self._weights)[1]
        return outer, outer @ second[-_HIDDEN:].T * (made.layer[:, -_HIDDEN:] > 0)

    def _slopes(self, errors: Floats) -> Floats:
        if self.spec.loss == "squared":
            return errors
        if self.spec.loss == "quantile":
            return np.asarray((errors > 0) - np.float32(self.spec.level))
        return (errors / _CORNER).clip(-1, 1)

    def _train(self, inputs: Floats, experts: Floats, labels: Floats, weights: Floats) -> None:
        """AdamW with a falling rate, on batches drawn by weight. It starts from an even mixture."""
        rng, width = np.random.default_rng(self.spec.seed), inputs.shape[1] + 1
        steps = int(np.clip(_EPOCHS * len(labels) / _BATCH, _FEWEST_STEPS, _MOST_STEPS))
        size = width * _HIDDEN + (width + _HIDDEN) * (experts.shape[1] + 1)
        self._weights, gradient, momentum, square, decay = np.zeros((5, size), dtype=np.float32)
        self._layers(self._weights)[0][:-1] = rng.normal(size=(width - 1, _HIDDEN)) / width**0.5
        for layer in self._layers(decay):
            layer[np.arange(len(layer)) != width - 1] = _DECAY  # not the constant's weights
        first, second = self._layers(gradient)
        kept = (rng.random((8 * _BATCH, width - 1)) > _DROPOUT) / np.float32(1 - _DROPOUT)
        batches = rng.choice(len(labels), (steps, _BATCH), p=weights / weights.sum())
        for step, (rows, start) in enumerate(
            zip(batches, rng.integers(7 * _BATCH, size=steps), strict=True)
        ):
            made = self._forward(inputs[rows] * kept[start : start + _BATCH], experts[rows])
            slopes = self._slopes(made.forecast - labels[rows])
            outer, hidden = self._backward(made, slopes, _FARTHEST)
            first[:], second[:] = made.layer[:, :width].T @ hidden, made.layer.T @ outer
            momentum += 0.1 * (gradient - momentum)
            square += 0.02 * (gradient**2 - square)
            stride = momentum / (np.sqrt(square / (1 - 0.98 ** (step + 1))) + 1e-6)
            rate = _RATE * min(1, (step + 1) / _WARM_UP) * (1 - step / steps)
            self._weights -= rate * (stride + decay * self._weights)
