"""A mean's band is a hurdle model's only where zeros come by chance."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from event_panels import panel_of

from lagwise.core.forecasts import Forecasts, Origins
from lagwise.core.history import History
from lagwise.uncertainty.intermittent import with_intermittent_band

HOURS = np.arange(480)
RNG = np.random.default_rng(0)


def lowest(is_on):
    """The 0.1 quantile beside a forecast of 8 that came with a band of 7 to 9."""
    dates = pd.date_range("2024-01-01", periods=len(HOURS), freq="h")
    panel = replace(panel_of(dates, 20.0 * is_on), seasons=(24,))
    made = Forecasts(np.full((1, 1, 1), 8.0), np.array([[[[-1.0, 1.0]]]]))
    origin = Origins(np.array([0]), np.array([len(HOURS)]))
    found = with_intermittent_band(made, History(panel), origin, (0.1, 0.9))
    return (found.median + found.offsets[..., 0]).item()


def test_when_zeros_come_by_chance_then_the_band_reaches_down_to_zero():
    assert lowest(RNG.random(len(HOURS)) < 0.4) == 0


@pytest.mark.parametrize(
    "is_on",
    [HOURS % 24 > 13, HOURS % 71 < 30, np.tile(RNG.random(24) < 0.4, 20)],
    ids=["nights", "runs", "timetable"],
)
def test_when_zeros_follow_a_pattern_then_the_model_keeps_its_own_band(is_on):
    assert lowest(is_on) == 7
