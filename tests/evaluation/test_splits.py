import re

import numpy as np
import pandas as pd
import pytest
from forecasts import job_for, shops, single
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwise.core.errors import LagwiseError
from lagwise.core.settings import Settings
from lagwise.evaluation.splits import lay_splits, with_refits

PANEL = job_for(shops(200, 1)).panel


def plan_for(horizon=7, gap=0, holdout=None, **backtest):
    chosen = Settings(
        model={"family": "lgbm"}, horizon=horizon, backtest=backtest, holdout={"origins": holdout}
    )
    return lay_splits(PANEL, chosen, gap)


def test_when_every_size_is_given_then_the_folds_are_exactly_those():
    splits = plan_for(5, gap=2, holdout=2, folds=2, origins=3, stride=4, skip=10, window=50)
    assert splits.holdout[0].origins == (-12, -7)
    assert [fold.origins for fold in splits.folds] == [(-49, -45, -41), (-27, -23, -19)]
    assert {fold.window for fold in (*splits.folds, *splits.holdout)} == {50}


def test_when_sizes_are_shares_then_they_are_shares_of_the_length():
    splits = plan_for(10, holdout=0.2, folds=1, origins=0.1, stride=10, window=0.25)
    assert (
        len(splits.holdout[0].origins),
        len(splits.folds[0].origins),
        splits.folds[0].window,
    ) == (
        4,
        2,
        50,
    )


def test_when_an_end_date_is_given_then_the_last_scored_day_is_that_day():
    splits = plan_for(end="2023-05-31")
    last = 200 + splits.folds[-1].origins[-1] + 6
    assert str(PANEL.clock.times(np.array([last]))[0].date()) == "2023-05-31"


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.integers(1, 80),
    st.integers(0, 9),
    st.none() | st.integers(1, 12),
    st.fixed_dictionaries(
        {},
        optional={key: st.integers(1, 15) for key in ("folds", "origins", "stride", "skip")}
        | {"min_train": st.integers(5, 150)},
    ),
)
def test_when_folds_are_laid_then_they_fit_and_end_before_the_holdout(horizon, gap, held, asked):
    try:
        splits = plan_for(horizon, gap, held, **asked)
    except LagwiseError as error:
        assert "This would fit" in str(error)
        return
    origins = [origin for fold in splits.folds for origin in fold.origins]
    assert origins == sorted(set(origins))
    if (stop := splits.folds[0].stop) is not None:  # too short, and so scored only in part
        assert origins[0] + gap < stop == splits.holdout[0].cutoff
        assert not asked.keys() & {"folds", "origins", "min_train"}
        return
    assert origins[-1] + gap + horizon <= splits.holdout[0].cutoff
    assert splits.holdout[0].origins[-1] + gap + horizon == 0
    assert 200 + origins[0] >= asked.get("min_train", 4)
    assert len(splits.folds) == asked.get("folds", len(splits.folds))


def test_when_folds_do_not_fit_then_each_remedy_given_does():
    asked = {"horizon": 20, "holdout": 4, "folds": 6, "origins": 1, "stride": 20}
    with pytest.raises(LagwiseError) as refusal:
        plan_for(**asked)
    remedies = re.findall(r"([a-z.]+)=(\d+)", str(refusal.value).split("would fit")[1])
    assert len(remedies) == 3
    names = {"backtest.folds": "folds", "holdout.origins": "holdout", "horizon": "horizon"}
    for key, value in remedies:
        assert plan_for(**asked | {names[key]: int(value)}).folds


def test_when_refitting_every_second_origin_then_the_holdout_splits_so():
    splits = with_refits(plan_for(holdout=5), 2)
    assert [fold.origins for fold in splits.holdout] == [(-35, -28), (-21, -14), (-7,)]


@pytest.mark.parametrize(
    ("freq", "horizon"), [("h", 24), ("D", 14), ("W", 13), ("MS", 12), ("QS", 4)]
)
def test_when_no_horizon_is_given_then_it_follows_the_frequency(freq, horizon):
    frame = single(np.arange(300.0) % 11, freq)
    assert job_for(frame, horizon=None).splits.horizon == horizon


def test_when_candidates_differ_in_shift_then_all_are_scored_after_the_longest():
    job = job_for(shops(), model={"output_chunk_shift": {"choices": [0, 4]}})
    assert job.splits.gap == 4


@pytest.mark.parametrize(
    ("zone", "end"), [(None, "2024-03-20 08:30"), ("Europe/Zurich", "2024-04-08 08:30")]
)
def test_when_a_day_ahead_bid_has_a_gap_then_every_origin_is_at_its_time_of_day(zone, end):
    times = pd.date_range(end=end, periods=48 * 90, freq="30min", tz=zone)
    frame = pd.DataFrame({"day": times, "shop": "s0", "sales": np.arange(len(times)) % 48})
    job = job_for(frame, data={"timezone": zone}, horizon=48, backtest={"gap": 30})
    at = job.window([*job.splits.folds, *job.splits.holdout]).origins.at
    assert set(job.panel.clock.times(at - 1).strftime("%H:%M")) == {"08:30"}
    assert job.window(job.splits.folds).positions.max() < job.splits.holdout_start(job.panel)[0]
