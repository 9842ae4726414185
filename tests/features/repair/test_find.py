from dataclasses import replace

import numpy as np
import pytest
from panels import column, noisy, panel_of, usual

from lagwise.core.forecasts import Origins
from lagwise.core.history import History
from lagwise.features.repair.find import find
from lagwise.features.repair.rules import Fault

LENGTHS = {"h": 2500, "D": 1300, "W-MON": 240, "MS": 70}
FAULTS = {
    "unfinished": (slice(-1, None), lambda y: 0.4 * y, Fault.UNFINISHED),
    "typo": (slice(-3, -2), lambda y: 10 * y, Fault.OUTLIER),
    "early typo": (slice(1, 2), lambda y: 1000 * y, Fault.OUTLIER),
    "nines": (slice(-4, None), lambda y: 99999, Fault.PLACEHOLDER),
    "negative code": (slice(5, None, 9), lambda y: -200, Fault.PLACEHOLDER),
    "closure": (slice(-20, -14), lambda y: 0, Fault.OUTAGE),
    "closure just over": (slice(-6, -1), lambda y: 0, Fault.OUTAGE),
    "slump": (slice(-20, -16), lambda y: 0.3 * y, Fault.SLUMP),
    "launch": (slice(0, -30), lambda y: 0, Fault.BEFORE_LAUNCH),
}


def at_the_end(values, freq="D", **fields):
    panel = panel_of(values, freq, **fields)
    return find(History(panel), Origins(np.arange(len(panel.ids)), panel.end))


@pytest.mark.parametrize("freq", LENGTHS)
@pytest.mark.parametrize("name", FAULTS)
def test_when_values_are_spoiled_then_exactly_those_are_hidden(freq, name):
    where, spoil, fault = FAULTS[name]
    truth = usual(freq, LENGTHS[freq], growth=1.5)
    values = noisy(truth)
    values[where] = spoil(values[where])
    found, shifts = at_the_end(values, freq)
    assert sorted(set(found.position)) == list(range(len(values))[where])
    assert set(found.fault) == {fault} and not len(shifts)
    if fault != Fault.BEFORE_LAUNCH:
        assert np.abs(found.expected / truth[found.position] - 1).mean() < 0.12


@pytest.mark.parametrize("freq", ["D", "W-MON", "MS"])
@pytest.mark.parametrize(("factor", "offset"), [(0.5, 0), (1.7, 0), (1, 300)])
def test_when_several_values_agree_on_a_new_level_then_it_is_a_shift(freq, factor, offset):
    truth = usual(freq, LENGTHS[freq])
    truth[-8:] = factor * truth[-8:] + offset
    found, shifts = at_the_end(noisy(truth, noise=0.01), freq)
    assert not len(found) and list(shifts.position) == [len(truth) - 8]
    old = usual(freq, len(truth))[-8:]
    np.testing.assert_allclose(old * shifts.factor + shifts.offset, truth[-8:], rtol=0.08)


def test_when_a_fall_runs_on_into_zero_then_it_is_not_hidden():
    values = noisy(usual("W-MON", 240))
    values[-2:] *= [0.5, 0]
    assert not len(at_the_end(values, "W-MON")[0])


def test_when_a_price_dips_below_zero_then_only_an_absurd_dip_is_hidden():
    price = noisy(usual("h", 2500)) / 5
    price[2300:2308], price[2400] = -np.linspace(10, 40, 8), -5000
    assert list(at_the_end(price, "h")[0].position) == [2400]


def test_when_jumps_have_lasted_before_then_a_last_one_is_left_alone():
    steps = noisy(np.repeat([100, 160, 90, 170, 100], 60), noise=0.01)
    assert not len(at_the_end(np.r_[steps, 170])[0])
    assert len(at_the_end(np.r_[steps[-60:], 170])[0]) == 1


def test_when_a_covariate_marks_the_spikes_then_they_are_left_to_be_learned():
    sale = np.isin(np.arange(400), [50, 170, 260, 399])
    values = noisy(usual("D", 400) * (1 + 3 * sale))
    assert len(at_the_end(values)[0]) == 4
    assert not len(at_the_end(values, future=column("sale", sale))[0])


def test_when_a_closure_comes_every_year_or_week_then_it_is_a_pattern():
    day = np.arange(760)
    for shut in ((day % 365 > 200) & (day % 365 < 215), (day % 7 == 6) & (day > 720)):
        assert not len(at_the_end(noisy(usual("D", 760)) * ~shut)[0])


def test_when_noisy_series_all_dip_at_the_end_then_the_period_is_unfinished():
    values = noisy(np.tile(usual("MS", 60), (40, 1)), noise=0.2)
    values[:, -1] *= 0.6
    found, _ = at_the_end(values, "MS")
    assert list(found.origin[found.position == 59]) == list(range(40))
    assert sum(len(at_the_end(one, "MS")[0]) for one in values[:10]) < 3


def test_when_series_are_clean_then_few_have_a_recent_value_hidden():
    rng, size = np.random.default_rng(0), (40, 400)
    kinds = [
        usual("D", 400, 3) * (1 + 0.05 * rng.standard_t(3, size)),
        100 * np.exp(0.02 * rng.standard_t(3, size).cumsum(axis=1)),
        rng.poisson(usual("D", 400) / 50, size),
        rng.binomial(1, 0.3, size) * rng.poisson(20, size),
        rng.lognormal(3, 0.8, size),
        rng.poisson(1 + 300 * np.sin(np.arange(400) / 30) ** 16, size),
    ]
    found, shifts = at_the_end(np.vstack(kinds))
    assert len({*found.origin[found.position >= 393], *shifts.origin}) < 0.03 * 240


@pytest.mark.parametrize("seed", range(4))
def test_when_later_values_or_other_origins_change_then_an_origin_finds_the_same(seed):
    rng = np.random.default_rng(seed)
    values = noisy(np.tile(usual("D", 1700), (5, 1)), seed)
    for factor, length in [(0, 9), (0.3, 5), (20, 1), (np.nan, 4), (0.2, 1)] * 4:
        start = rng.integers(1700)
        values[rng.integers(5), start : start + length] *= factor
    values[0, :900], values[1, :300] = 0, np.nan
    panel, at = panel_of(values), rng.integers(400, 1700, 6)
    every = Origins(np.tile(np.arange(5), 6), at.repeat(5))
    together, _ = find(History(panel), every)
    assert len(together)
    for k, origin in enumerate(at):
        cut = replace(panel, targets=column("y", np.where(np.arange(1700) < origin, values, -999)))
        alone, _ = find(History(cut), every[5 * k : 5 * k + 5])
        own = together[together.origin // 5 == k]
        np.testing.assert_array_equal(alone.position, own.position)
        np.testing.assert_allclose(alone.expected, own.expected)


@pytest.mark.parametrize("values", [[5.0], [0.0] * 30, [7.0] * 30, [1, np.nan, 2], [0, 0, 1]])
def test_when_a_series_is_tiny_or_flat_then_nothing_is_hidden(values):
    assert not any(map(len, at_the_end(np.array(values))))


def test_when_noise_has_lately_risen_then_its_values_are_seldom_hidden():
    noise = np.random.default_rng(0).normal(size=(100, 420)) * np.where(np.arange(420) < 405, 1, 8)
    found, _ = at_the_end(100 + noise)
    assert (found.position >= 405).sum() < 0.02 * 100 * 15
