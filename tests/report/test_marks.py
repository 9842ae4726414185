import re

import pandas as pd
import pytest
import vl_convert

from lagwise.core.clock import Clock
from lagwise.report import marks


@pytest.mark.parametrize("steps", [1, 2, 3, 5])
@pytest.mark.parametrize(
    ("freq", "label"),
    [("D", r"\d+ Mar|Mar 2024"), ("MS", r"\w+ 2024"), ("h", r"\d\d:00|Mar 2024")],
)
def test_when_a_chart_has_few_steps_then_no_tick_falls_between_two(freq, label, steps):
    times = marks.ticks(pd.date_range("2024-03-01", periods=steps, freq=freq))
    spec = marks.plot(marks.layer("circle", {"x": marks.time_axis(Clock("2024-03-01", freq))}))
    rows = [{"time": int(time)} for time in times]
    picture = vl_convert.vegalite_to_svg(spec | {"data": {"values": rows}, "width": 900})
    labels = re.findall(r">([^<]+)</text>", picture)
    assert len(labels) == steps and all(re.fullmatch(label, text) for text in labels)
