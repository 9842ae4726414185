import numpy as np
import pandas as pd
import pytest
from peers.preparing import filled
from tasks import load_tasks
from toy_tasks import write_task

DAYS = pd.date_range("2024-01-01", periods=8)
SQUARES = np.arange(8.0) ** 2


def task(folder, values=SQUARES, **changes):
    write_task(folder, pd.DataFrame({"id": "a", "timestamp": DAYS, "sales": values}), **changes)
    return load_tasks(folder)[0]


def forecasts():
    columns = {"point": SQUARES + 3, "q0.1": SQUARES + 1, "q0.9": SQUARES + 5}
    return pd.DataFrame({"id": "a", "target": "sales", "timestamp": DAYS} | columns)


@pytest.mark.parametrize("cutoffs", [None, ["2024-01-04", "2024-01-06"]])
def test_when_scored_then_each_window_is_scaled_by_its_own_history(tmp_path, cutoffs):
    # The mean change is 3 before the first window and 5 before the second.
    scale, pinball = (1 / 3 + 1 / 5) / 2, (0.9 * 1 + 0.1 * 5) / 2
    expected = {"MASE": 3 * scale, "SQL": 2 * pinball * scale}
    assert task(tmp_path, cutoffs=cutoffs).score(forecasts()) == pytest.approx(expected)


def test_when_data_goes_on_after_the_holdout_then_it_is_cut(tmp_path):
    assert task(tmp_path, cutoffs=["2024-01-02", "2024-01-04"]).table["timestamp"].max() == DAYS[5]


def test_when_a_forecast_is_missing_then_there_is_no_score(tmp_path):
    with pytest.raises(ValueError, match="missing"):
        task(tmp_path).score(forecasts().iloc[:-1])


def test_when_windows_overlap_then_the_task_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="window_step_size"):
        task(tmp_path, window_step_size=1)


def test_when_gaps_are_filled_for_peers_then_nothing_comes_from_the_holdout(tmp_path):
    gappy = task(tmp_path, [np.nan, 1, 2, np.nan, 9, np.nan, 7, 8])
    assert filled(gappy)["y"].tolist() == [1, 1, 2, 2, 9, 9, 7, 8]
