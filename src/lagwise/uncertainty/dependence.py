"""How forecast errors move together across steps and series, learned from few origins.

A sum's variance is mostly covariances, which a handful of origins cannot give one by one. So the
errors' own covariance is shrunk toward a model of variance components: one part that all series
share, one for each grouping, and each series' own. Each has a spectrum over the horizon.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.fft import dct, idct
from scipy.optimize import nnls

from lagwise.core.arrays import Floats, Ints, ratio
from lagwise.core.hierarchy import membership
from lagwise.core.panel import Panel
from lagwise.uncertainty.lines import Lines

_MOST_ORIGINS, _MOST_ERRORS, _MOST_GROUPINGS = 200, 5_000_000, 6
_MODEL_ORIGINS, _USUAL_CELLS = 24, 500  # what the components count as, beside the errors themselves
_EVEN_ORIGINS = 2  # that count for a component having the same share at every frequency
_WILDEST = 5.0  # standard deviations
_ALL = ""  # the grouping that holds every series


@dataclass(frozen=True, eq=False)
class Dependence:
    """A Gaussian copula over the steps of every line (a series and a target)."""

    lines: pd.MultiIndex  # id and target
    scores: Floats  # standardised errors (line, step, origin), and 0 where there is none
    shared: Mapping[str, Floats]  # by grouping: the variance at each frequency of the horizon
    own: Floats

    @classmethod
    def fitted(cls, errors: Lines, offsets: Ints, panel: Panel, kept: float = 1.0) -> "Dependence":
        """`offsets` names each line's origin. `kept` is the share of a correlation that the
        marginals will let through."""
        scores, sizes = _standardised(_by_origin(errors, offsets, panel))
        series, targets = np.indices((len(panel.ids), len(panel.targets))).reshape(2, -1)
        sizes = _weights(sizes, targets)
        present = np.isfinite(scores).mean(axis=1)
        scores = np.nan_to_num(scores)
        groupings = _groupings(panel, series, targets)
        shared, own = _components(dct(scores, axis=1, norm="ortho"), present, sizes, groupings)
        boost = _boost(kept, float(np.median(own)), scores.shape[2] / _model_origins(scores))
        return cls(
            pd.MultiIndex.from_product([panel.ids, panel.targets.names]),
            scores.astype(np.float32),
            {name: boost * spectrum for name, spectrum in zip(groupings, shared, strict=True)},
            (boost * own - (boost - 1)).clip(own / 10),
        )

    def draws(
        self, lines: Lines, panel: Panel, count: int, chunk: int, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Normal scores (line, step, path), for `chunk` lines at a time.

        `panel` may be newer than the errors: a series that had none follows the components.
        """
        named = [pd.Index(panel.ids)[lines.series], pd.Index(panel.targets.names)[lines.targets]]
        known = self.lines.get_indexer(pd.MultiIndex.from_arrays(named))
        origins, whole = self.scores.shape[2], self.scores.shape[2] + _model_origins(self.scores)
        # Signs alone, as in the wild bootstrap: a larger multiplier would lift all skewed values.
        multipliers = np.sign(_normal(rng, origins, count)) / np.float32(np.sqrt(whole))
        parts = self._shared_draws(_groupings(panel, lines.series, lines.targets), count, rng)
        for first in range(0, len(lines), chunk):
            some = slice(first, first + chunk)
            waves = _waves(self.own, len(known[some]), count, rng)
            for codes, shared in parts:
                waves += shared[codes[some]]
            seen = self.scores[known[some]] * (known[some, None, None] >= 0)
            # The components make up each cell's variance to 1, however large its errors were.
            rest = np.sqrt((1 - (seen**2).sum(axis=2, keepdims=True) / whole).clip(0))
            yield seen @ multipliers + rest * idct(waves, axis=1, norm="ortho", overwrite_x=True)

    def _shared_draws(
        self, groupings: Mapping[str, Ints], count: int, rng: np.random.Generator
    ) -> list[tuple[Ints, Floats]]:
        """Each group's part. Its size was judged from few origins, so it is Student's t."""
        parts = []
        for name, codes in groupings.items():
            if name in self.shared and self.shared[name].any():
                groups = int(codes.max()) + 1
                freedom = self.scores.shape[2] * groups + _EVEN_ORIGINS
                doubt = np.sqrt(freedom / rng.chisquare(freedom, count)).astype(np.float32)
                parts.append((codes, _waves(self.shared[name], groups, count, rng) * doubt))
        return parts


def _boost(kept: float, white: float, odds: float) -> float:
    """How much more correlation the components must carry, since skewed or whole values blur it.

    `white` is the variance that is correlated with nothing, and the most that they can take over.
    `odds` is the weight of the errors themselves, which cannot be boosted, over the components'.
    """
    if white >= 1:
        return 1.0
    kept += (1 - kept) * (1 - white)  # a strong correlation is blurred less than a weak one
    return min(1 + (1 / kept - 1) * (1 + odds), 1 / (1 - white))


def _model_origins(scores: Floats) -> float:
    """The more covariances there are, the more of the errors' own are chance."""
    return float(_MODEL_ORIGINS * max(1, scores[..., 0].size / _USUAL_CELLS) ** (1 / 3))


def _normal(rng: np.random.Generator, *shape: int) -> Floats:
    """Antithetic along the last axis: every draw comes with its opposite."""
    half = rng.standard_normal((*shape[:-1], -(-shape[-1] // 2)), dtype=np.float32)
    return np.concatenate([half, -half], axis=-1)[..., : shape[-1]]


def _waves(spectrum: Floats, lines: int, count: int, rng: np.random.Generator) -> Floats:
    sizes = np.sqrt(spectrum, dtype=np.float32)[:, None]
    return np.asarray(_normal(rng, lines, len(spectrum), count) * sizes)


def _by_origin(errors: Lines, offsets: Ints, panel: Panel) -> Floats:
    """The latest origins' errors (line, step, origin), each over how wide its band then was."""
    lines, horizon = len(panel.ids) * len(panel.targets), errors.mean.shape[1]
    back = np.unique(-offsets, return_inverse=True)[1]
    most = int(np.clip(_MOST_ERRORS // (lines * horizon), 8, _MOST_ORIGINS))
    errors, back = errors[back < most], back[back < most]
    line = errors.columns(panel)
    width = errors.quantiles[..., -1] - errors.quantiles[..., 0]
    usual = ratio(np.bincount(line, width.mean(axis=1)), np.bincount(line))[line, None]
    found = np.full((lines, horizon, int(back.max(initial=0)) + 1), np.nan)
    relative = np.nan_to_num(ratio(width, usual), nan=1.0)
    found[line, :, back] = (errors.actual - errors.mean) / (0.25 + 0.75 * relative)
    return found


def _standardised(errors: Floats) -> tuple[Floats, Floats]:
    """Scores with a mean square of 1 in each line, and each line's size of error."""
    sizes = _size(errors)
    errors = errors.clip(-_WILDEST * sizes, _WILDEST * sizes)
    return ratio(errors, _size(errors)), np.nan_to_num(_size(errors)).ravel()


def _size(errors: Floats) -> Floats:
    squares = np.nansum(errors**2, axis=(1, 2), keepdims=True)
    return np.sqrt(ratio(squares, np.isfinite(errors).sum(axis=(1, 2), keepdims=True)))


def _weights(sizes: Floats, targets: Ints) -> Floats:
    """Large errors decide a sum's variance, so their correlations count for more."""
    usual = ratio(np.bincount(targets, sizes), np.bincount(targets, sizes > 0))
    return np.nan_to_num(sizes / usual[targets]).clip(max=4)


def _groupings(panel: Panel, series: Ints, targets: Ints) -> dict[str, Ints]:
    """Each line's group under every column that puts several series together."""
    found = {_ALL: np.zeros(len(panel.ids), dtype=np.int64)}
    for name in dict.fromkeys(panel.attributes.names + panel.static.names):
        codes = pd.factorize(pd.Series(panel.attribute(name)), use_na_sentinel=False)[0]
        is_new = not any(np.array_equal(codes, other) for other in found.values())
        if is_new and codes.max() < len(codes) // 2 and len(found) <= _MOST_GROUPINGS:
            found[name] = codes
    return {name: _crossed(codes[series], targets) for name, codes in found.items()}


def _crossed(codes: Ints, others: Ints) -> Ints:
    return np.asarray(pd.factorize(codes * (others.max() + 1) + others)[0])


def _components(
    waves: Floats, present: Floats, weights: Floats, groupings: Mapping[str, Ints]
) -> tuple[Floats, Floats]:
    """The groupings' spectra and the lines' own, by the Haseman-Elston regression of the products
    of two lines' scores on the groups that they share."""
    codes = list(groupings.values())
    weighted, mass = waves * weights[:, None, None], (present * weights[:, None])[:, None]
    products = np.array([_pair_sums(weighted, one) for one in codes])
    pairs = np.array([[_pair_sums(mass, _crossed(a, b))[0] for b in codes] for a in codes])
    if not (seen := weights @ present.sum(axis=1)):
        return 0 * products, np.ones(waves.shape[1])
    power = weights @ (waves**2).sum(axis=2) / seen
    precision = np.nan_to_num(ratio(np.ones(len(codes)), np.sqrt(pairs.diagonal().clip(0))))

    def variances(band: slice) -> Floats:
        return np.asarray(
            nnls(pairs * precision[:, None], products[:, band].mean(1) * precision)[0]
        )

    shares, shared = variances(slice(None)) / power.mean(), np.zeros_like(products)
    groups = np.array([one.max() + 1 for one in codes])
    for band in _bands(len(power)):
        power[band] = power[band].mean()
        evidence = waves.shape[2] * groups * (band.stop - band.start)
        trust = evidence / (evidence + _EVEN_ORIGINS)
        even = shares * power[band.start]
        shared[:, band] = (trust * variances(band) + (1 - trust) * even)[:, None]
    own = (power - shared.sum(axis=0)).clip(power / 100 + 1e-6)
    return shared, own


def _pair_sums(values: Floats, codes: Ints) -> Floats:
    """By the middle axis: the sum over origins of the products of two lines of one group."""
    sums = (membership(codes) @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
    if len(sums) == len(values):
        return np.zeros(values.shape[1])
    return np.asarray((sums**2).sum(axis=(0, 2)) - (values**2).sum(axis=(0, 2)))


def _bands(horizon: int) -> list[slice]:
    """Octaves: the slowest waves matter most to a sum, so they are judged apart."""
    edges = [0, *(2**k for k in range(horizon.bit_length()) if 2**k < horizon), horizon]
    return [slice(*pair) for pair in pairwise(edges)]
