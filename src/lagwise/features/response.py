"""What the known covariates imply, by how the target answered to them inside each window.

Each window gets a small regression of its own, so the pooled model can follow a response that
changes with the season (heating, then cooling) or differs from series to series.
"""

import numpy as np

from lagwise.core.arrays import Floats, Ints
from lagwise.core.outcome import RECENT
from lagwise.features.rows import FeatureRows
from lagwise.features.spec import FEW_LAGS, Columns, Feature, FeatureSpec
from lagwise.features.windows import Window, mean

# Beyond these, a window has too few values for so many terms.
_MOST_BENT, _MOST_COVARIATES = 5, 16
_FADING = 0.9  # a season's weight against the next one's


class WindowRegression(FeatureSpec):
    """Each covariate's effect by a straight and a curved fit, what those fits leave, and the
    target's usual value with the effects added."""

    def columns(self, rows: FeatureRows) -> Columns:
        layout, season, last = rows.layout, rows.layout.season, rows.layout.steps[-1]
        known = [
            (c, v) for c, v in rows.pick("future") if c.labels is None and len(c.asked) > FEW_LAGS
        ]
        cycles = min([layout.window, *(-channel.lags[0] for channel, _ in known)]) // season
        if not 0 < len(known) <= _MOST_COVARIATES or cycles < 3:
            return
        n = cycles * season
        spans = [values[:, -c.lags[0] - n : -c.lags[0] + last + 1] for c, values in known]
        if len({span.shape for span in spans}) > 1 or spans[0].shape[1] <= n + last:
            return  # the lags stop short of the predicted time
        bases = np.stack([_basis(span, n, season) for span in spans], axis=1)
        y = rows.window.values[:, -n:].reshape(len(bases), -1, cycles, season)
        for shape, size in (("straight", 1), ("curved", 3))[: 1 + (len(known) <= _MOST_BENT)]:
            terms = bases[:, :, :size].reshape(len(bases), len(known) * size, -1)
            effects, usual, left = _regress(terms, y, rows.lines, rows.steps)
            effects = effects.reshape(len(rows.lines), len(known), size).sum(axis=2)
            parts = tuple(
                Feature(c.name, f"effect by its recent {shape} response", "change")
                for c, _ in known
            )
            yield from zip(parts, effects.T, strict=True)
            yield (
                Feature(None, f"recent excess that a {shape} response leaves", "change", RECENT),
                left,
            )
            driver = layout.words.cycle(season) if layout.seasons else "level"
            summed = Feature(
                None, f"usual value (with the {shape} response)", "level", driver, includes=parts
            )
            yield summed, usual + np.nansum(effects, axis=1)


def _basis(values: Floats, n: int, season: int) -> Floats:
    """A covariate standardised on its first `n` positions, a bend in it, and a smoothed copy."""
    centred = values - mean(values[:, :n])[:, None]
    standard = (centred / (np.sqrt(mean(centred[:, :n] ** 2))[:, None] + 1e-9)).astype(np.float32)
    smoothed = Window(standard).trailing(max(2, season // 2))
    return np.stack([standard, np.sqrt(1 + standard**2), smoothed], axis=1, dtype=np.float32)


def _regress(terms: Floats, y: Floats, lines: Ints, steps: Ints) -> tuple[Floats, Floats, Floats]:
    """Regress departures from the seasonal profile on the terms' departures from theirs.

    `terms` is (origin, term, position) and `y` is (origin, target, cycle, phase). Returns, for
    each row: the terms' effects, the target's profile, and the last season's mean residual.
    """
    origins, targets, cycles, season = y.shape
    n, width = cycles * season, terms.shape[1]
    weights = (_FADING ** np.arange(cycles)[::-1]).astype(np.float32)
    past = terms[:, :, :n].reshape(origins, width, cycles, season)
    x_usual, y_usual = (mean(a.swapaxes(2, 3), weights) for a in (past, y))
    x, y = (
        ((a - usual[:, :, None]) * np.sqrt(weights)[:, None]).reshape(origins, -1, n)
        for a, usual in ((past, x_usual), (y, y_usual))
    )
    x[np.isnan(x)] = 0
    slopes, left = np.empty((origins, targets, width)), np.empty((origins, targets))
    for target in range(targets):
        seen = np.isfinite(y[:, target, None])
        own = x * seen
        gram = (own @ own.swapaxes(1, 2)).astype(float)
        diagonal = np.arange(width)
        gram[:, diagonal, diagonal] = gram[:, diagonal, diagonal] * (1.05 + 5 / n) + 1e-4
        moments = own @ np.where(seen, y[:, target, None], 0).swapaxes(1, 2)
        slopes[:, target] = np.linalg.solve(gram, moments)[..., 0]
        fit = np.einsum("ot,otp->op", slopes[:, target], x[:, :, -season:])
        left[:, target] = mean(y[:, target, -season:] - fit)
    row, _ = line = np.divmod(lines, targets)
    unusual = terms[row, :, n + steps] - x_usual[row, :, steps % season]
    return slopes[line] * unusual, y_usual[(*line, steps % season)], left[line]
