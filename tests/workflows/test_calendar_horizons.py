"""Horizons such as a day or a month, whose steps differ from one origin to the next."""

import numpy as np
import pandas as pd
import pytest
from forecasts import job_for, settings_for, single, tuned

import lagwise
from lagwise.core.errors import LagwiseError


def hours(start, stop):
    times = pd.date_range(start, stop, freq="h", tz="Europe/Zurich", inclusive="left")
    load = 50 + 10 * np.sin(times.hour / 3.8) + np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"day": times, "shop": "s0", "sales": load, "heat": times.day % 5})


@pytest.mark.parametrize(
    ("start", "day", "steps"), [("2024-02-20", "2024-03-31", 23), ("2024-09-15", "2024-10-27", 25)]
)
def test_when_the_clocks_change_then_a_day_ahead_has_23_or_25_hours(start, day, steps, tmp_path):
    frame = hours(start, pd.Timestamp(day) + pd.Timedelta(days=3))
    before = frame.day < pd.Timestamp(day, tz="Europe/Zurich")
    known = frame.assign(sales=frame.sales.where(before))[: before.sum() + steps]
    data = {"timezone": "Europe/Zurich", "future_covariates": "heat"}
    asked = {"horizon": "1D", "search": "none", "run_dir": str(tmp_path), "workers": 1}
    outcome = tuned(settings_for("ridge", None, data, totals={"over": "horizon"}, **asked), known)
    assert outcome.forecast.timestamp.dt.strftime("%F").tolist() == [day] * steps
    assert not outcome.summary.warnings
    assert outcome.totals["mean"].tolist() == pytest.approx([outcome.forecast["mean"].sum()])
    assert outcome.totals.end.iloc[0] == outcome.forecast.timestamp.iloc[-1]
    assert len(lagwise.load(tmp_path).forecast(frame.assign(sales=frame.sales[:-24]))) == 24

    job = job_for(frame, "ridge", None, data, horizon="1D", holdout={"origins": 4})
    window = job.window([*job.splits.folds, *job.splits.holdout])
    assert set(job.panel.clock.times(window.origins.at).hour) == {0}
    assert np.isfinite(job.window(job.splits.holdout).actual).sum(axis=(1, 2)).tolist() == [
        24,
        steps,
        24,
        24,
    ]


def test_when_days_are_forecast_by_the_month_then_each_backtest_is_a_calendar_month():
    job = job_for(single(np.arange(1.0, 1 + 364 + 91)), horizon="1MS", holdout={"origins": 3})
    window = job.window(job.splits.holdout)
    assert job.panel.clock.times(window.origins.at).strftime("%m-%d").tolist() == [
        "01-01",
        "02-01",
        "03-01",
    ]
    assert np.isfinite(window.actual).sum(axis=(1, 2)).tolist() == [31, 29, 31]
    for fold in range(len(job.splits.folds)):
        scored = job.fold_window(fold)
        assert scored.positions[np.isfinite(scored.actual[..., 0])].max() < window.origins.at[0]


@pytest.mark.parametrize(
    ("freq", "span", "steps"),
    [("D", "4W", 28), ("MS", "3MS", 3), ("ME", "1YS", 12), ("h", "1D", 24)],
)
def test_when_a_span_always_holds_as_many_steps_then_it_is_that_number(freq, span, steps):
    task = job_for(single(np.arange(200.0), freq), horizon=span).task
    assert (task.horizon, task.span) == (steps, None)


@pytest.mark.parametrize(
    ("span", "message"), [("1D", "must hold from 1"), ("3 moons", "or a span in")]
)
def test_when_a_span_cannot_be_used_then_it_is_refused(span, message):
    with pytest.raises(LagwiseError, match=message):
        job_for(single(np.arange(60.0), "MS"), horizon=span)
