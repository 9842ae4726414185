from dataclasses import replace

import numpy as np
import pytest
from panels import column, noisy, panel_of, usual

from lagwise.core.clock import Clock
from lagwise.core.forecasts import Origins, Task
from lagwise.core.history import History
from lagwise.uncertainty.bounds import limits


def limits_at(panel, at, horizon=7, gap=0):
    """The lowest and highest forecasts, each shaped (series, step)."""
    series = np.arange(len(panel.ids))
    task, origins = Task(horizon, gap, (), "mase", 0), Origins(series, 0 * series + at)
    found = limits(History(panel), origins, task)
    return [np.broadcast_to(one, (len(series), horizon, 1))[..., 0] for one in found]


def test_when_a_row_is_flagged_closed_then_it_is_zero_whatever_the_bounds():
    flags = column("shut", np.arange(60) == 54)
    panel = panel_of(noisy(usual("D", 60)), closed=flags, bounds=(10, 250))
    low, high = limits_at(panel, 50, horizon=4, gap=2)
    assert low.tolist() == [[10, 10, 0, 10]] and high.tolist() == [[250, 250, 0, 250]]


@pytest.mark.parametrize("empty", [0, np.nan])
def test_when_a_weekday_has_always_been_empty_then_it_is_closed_until_it_opens(empty):
    values = noisy(usual("D", 140))
    values[6:100:7] = empty
    assert (limits_at(panel_of(values), 98)[1] == 0).tolist() == [[False] * 6 + [True]]
    assert limits_at(panel_of(values), 105)[1].all()
    assert limits_at(panel_of(values), 14)[1].all()


def test_when_the_clocks_change_then_closed_hours_keep_to_local_time():
    clock = Clock("2024-03-04T00:00:00+01:00", "h", "Europe/Berlin")
    times = clock.times(np.arange(1000))
    shut = np.asarray((times.hour < 8) | (times.hour > 17) | (times.dayofweek == 6))
    panel = replace(panel_of(np.where(shut, np.nan, noisy(np.full(1000, 9))), "h"), clock=clock)
    for at in (640, 800):
        np.testing.assert_array_equal(limits_at(panel, at, 168)[1][0] == 0, shut[at : at + 168])


def test_when_sundays_were_flagged_closed_then_an_unflagged_one_is_open():
    shut = (np.arange(77) % 7 == 6) & (np.arange(77) < 70)
    panel = panel_of(noisy(usual("D", 77)) * ~shut, closed=column("shut", shut))
    assert limits_at(panel, 70)[1].all()


def test_when_demand_is_intermittent_then_no_day_is_closed_by_chance():
    rates = np.linspace(0.02, 0.9, 500)[:, None]
    panel = panel_of(np.random.default_rng(0).poisson(rates, (500, 70)))
    assert all(limits_at(panel, at)[1].all() for at in (21, 35, 70))


def test_when_values_pile_up_at_the_top_then_it_is_a_ceiling_until_it_is_passed():
    values = np.minimum(noisy(usual("D", 200)), 250)
    values[150] = 260
    assert (limits_at(panel_of(values), 150)[1] == 250).all()
    assert np.isinf(limits_at(panel_of(values), 151)[1]).all()


def test_when_a_top_is_only_a_count_or_a_resting_price_then_it_is_no_ceiling():
    counts = np.random.default_rng(0).poisson(np.linspace(0.1, 30, 300)[:, None], (300, 400))
    price = np.repeat(np.arange(20), 20)
    assert np.isinf(limits_at(panel_of(np.vstack([counts, price])), 400)[1]).all()
