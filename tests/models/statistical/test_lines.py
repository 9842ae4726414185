from dataclasses import replace

import numpy as np
import pytest
from forecasts import job_for, shops

from lagwise.core.clock import Clock
from lagwise.core.settings.model import ModelConfig
from lagwise.models.statistical.lines import Timeline


@pytest.mark.parametrize("moved", [-40, 1, 61])
@pytest.mark.parametrize(
    "clock",
    [
        Clock(100, 5),
        Clock("2020-01-15T00:00:00", "MS"),
        Clock("2023-01-06T00:00:00", "B"),
        Clock("2023-03-24T00:00:00+00:00", "h", "Europe/Berlin"),
    ],
)
def test_when_newer_data_starts_elsewhere_then_each_time_keeps_its_tick(clock, moved):
    panel, first = job_for(shops(count=1), "arima").panel, clock.times(np.array([moved]))[0]
    other = replace(clock, first=first.isoformat() if clock.has_dates else int(first))
    old, new = (
        dict(zip(one.times(np.arange(160)), timeline.ticks, strict=False))
        for one in (clock, other)
        for timeline in [Timeline(replace(panel, clock=one), ModelConfig(family="arima"), 1, clock)]
    )
    shared = old.keys() & new.keys()
    assert len(shared) == 160 - abs(moved)
    assert all(old[time] == new[time] for time in shared)
