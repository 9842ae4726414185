"""A trend, Fourier seasons and covariates, then a small network on the latest residuals."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from sklearn import config_context
from sklearn.neural_network import MLPRegressor

from lagwise.core.arrays import Floats, Ints
from lagwise.core.forecasts import Term
from lagwise.core.outcome import BASE, LEVEL_DRIVER, RECENT
from lagwise.features.windows import carried
from lagwise.models.fidelity import fewer_rounds
from lagwise.models.statistical.curves import Regression, Trend, ridge, seasons, total
from lagwise.models.statistical.lines import Line
from lagwise.models.statistical.local import Local, LocalModels
from lagwise.models.statistical.params import NET_ROWS, NET_WIDTH, NetParams

_KNOTS = np.linspace(0, 0.8, 11)[1:]  # as shares of the training span
_BEND_PENALTY, _WEIGHT_PENALTY = 0.1, 1.0
_FEWEST_LABELS = 5  # of a step ahead; with fewer, the network adds nothing to it


class FittedNet(Local):
    trend: Trend
    regression: Regression
    size: float = 1.0  # of a residual, which is the network's unit
    weights: list[list[list[float]]] = Field(default_factory=list)  # by layer: (input, output)
    biases: list[list[float]] = Field(default_factory=list)

    def predict(self, line: Line, at: Ints, ahead: Ints) -> Floats:
        outputs, _ = self._forward(self._recent(line, at)[0])
        return self.curve(line, at + ahead) + self.size * np.take_along_axis(outputs, ahead, 1)

    def terms(self, line: Line, at: Ints, ahead: Ints) -> list[Term]:
        inputs, values = self._recent(line, at)
        outputs, active = self._forward(inputs)
        # With its inactive units left out, a ReLU network is linear in its inputs.
        slopes = np.array(self.weights[-1]).T[ahead]
        for weights, on in zip(self.weights[-2::-1], reversed(active), strict=True):
            slopes = (slopes * on[:, None]) @ np.array(weights).T
        shares = self.size * slopes * inputs[:, None]
        base = self.size * np.take_along_axis(outputs, ahead, 1) - shares.sum(axis=2)
        terms = [*self._components(line, at + ahead), Term(BASE, BASE, LEVEL_DRIVER, base)]
        for back in range(1, inputs.shape[1] + 1):
            when = f"{line.timeline.words.span(back - 1)} before the last" if back > 1 else "last"
            name, value = f"{line.name}, {when} value", values[:, -back, None]
            terms.append(Term(name, line.name, RECENT, shares[..., -back], value, lag=ahead + back))
        return terms

    def curve(self, line: Line, positions: Ints) -> Floats:
        return total(self._components(line, positions), positions.shape)

    def _components(self, line: Line, positions: Ints) -> list[Term]:
        return self.trend.terms(line, positions) + self.regression.terms(line, positions)

    def _recent(self, line: Line, at: Ints) -> tuple[Floats, Floats]:
        """The residuals before each origin, oldest first, and the target's values there."""
        positions, values = line.before(int(at.max()), int(at.max()))
        lags = len(self.weights[0])
        padded = np.full((2, lags + int(at.max())), np.nan)
        padded[:, lags + positions] = (values - self.curve(line, positions)) / self.size, values
        windows = at + np.arange(lags)
        return np.nan_to_num(carried(padded[0]))[windows], padded[1][windows]

    def _forward(self, values: Floats) -> tuple[Floats, list[np.ndarray]]:
        """The outputs, and which units of each hidden layer were active."""
        active = []
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = np.maximum(values @ np.array(weights) + biases, 0)
            active.append(values > 0)
        return values @ np.array(self.weights[-1]) + self.biases[-1], active


class ArNet(LocalModels):
    kind = FittedNet
    has_fixed_horizon = True
    method = "the model's own additive terms"
    note = (
        "The trend, seasons and covariates are the model's own terms. The network reads how far "
        "recent values lay from those, and each value's term is that distance times its weight "
        "in this forecast. They add up exactly, but are not SHAP values."
    )

    def learn(self, line: Line, positions: Ints, values: Floats, fidelity: float) -> FittedNet:
        fitted, params = _curve(line, positions, values), NetParams(**self.config.params)
        residuals = values - fitted.curve(line, positions)
        fitted.size = float(np.nanstd(residuals)) or 1.0
        lags = min(params.lags, len(values) // 3)
        inputs, labels = _windows(residuals / fitted.size, lags, line.timeline.reach)
        network = _trained(inputs, labels, params, fidelity, self.task.seed)
        unlearned = np.isfinite(labels).sum(axis=0) < _FEWEST_LABELS
        network.coefs_[-1][:, unlearned] = network.intercepts_[-1][unlearned] = 0
        fitted.weights = [layer.tolist() for layer in network.coefs_]
        fitted.biases = [layer.tolist() for layer in network.intercepts_]
        return fitted


def _curve(line: Line, positions: Ints, values: Floats) -> FittedNet:
    cycles = list(seasons(line.timeline, len(values)).values())
    positions, values = positions[np.isfinite(values)], values[np.isfinite(values)]
    regression, ticks = Regression.laid_out(line, positions, cycles), line.timeline.ticks[positions]
    span, others = np.ptp(ticks), regression.columns(line, positions)
    shares = (ticks - ticks.min()) / span
    bends = np.maximum(_KNOTS - shares[:, None], 0)
    columns = np.column_stack([np.ones(len(ticks)), shares - 1, bends, others])
    penalties = np.repeat([0, _BEND_PENALTY, _WEIGHT_PENALTY], [2, len(_KNOTS), others.shape[1]])
    (level, slope), bends, weights = np.split(
        ridge(columns, values, penalties), [2, 2 + len(_KNOTS)]
    )
    trend = Trend(
        end=ticks.max(),
        level=level,
        slope=slope / span,
        knots=(ticks.min() + span * _KNOTS).tolist(),
        bends=(bends / span).tolist(),
    )
    return FittedNet(trend=trend, regression=regression.weighted(weights))


def _windows(residuals: Floats, lags: int, steps: int) -> tuple[Floats, Floats]:
    """The newest rows of `lags` inputs and the `steps` labels after them, which may be missing."""
    inputs = sliding_window_view(carried(residuals)[:-1], lags)
    padded = np.append(residuals[lags:], np.full(steps - 1, np.nan))
    labels = sliding_window_view(padded, steps)
    rows = np.flatnonzero(np.isfinite(labels).any(axis=1))[-NET_ROWS:]
    return inputs[rows], labels[rows]


@config_context(assume_finite=True, skip_parameter_validation=True)  # or it checks at each epoch
def _trained(
    inputs: Floats, labels: Floats, params: NetParams, fidelity: float, seed: int
) -> MLPRegressor:
    network = MLPRegressor(
        hidden_layer_sizes=(NET_WIDTH,) * params.hidden_layers,
        learning_rate_init=params.learning_rate,
        batch_size=min(params.batch_size, len(inputs)),
        shuffle=False,  # its own shuffling takes a quarter of a fit
        random_state=seed,
    )
    rng = np.random.default_rng(seed)
    missing, known = np.isnan(labels), np.nan_to_num(labels)
    gappy = missing.any(axis=1)
    for _ in range(fewer_rounds(params.epochs, fidelity)):
        order = rng.permutation(len(inputs))
        network.partial_fit(inputs[order], known[order] if known.shape[1] > 1 else known[order, 0])
        if gappy.any():
            # scikit-learn cannot mask a label. The network's own output teaches it nothing.
            known[missing] = network.predict(inputs[gappy]).reshape(gappy.sum(), -1)[missing[gappy]]
    return network
