import numpy as np
import pytest
from forecasts import job_for, shops

from lagwise.core.history import History


@pytest.mark.parametrize("keeps_sums", [True, False])
def test_when_series_are_taken_a_few_at_a_time_then_statistics_are_those_of_each_past(
    keeps_sums, monkeypatch
):
    monkeypatch.setattr("lagwise.core.history._CELLS_AT_ONCE", 250)
    panel = job_for(shops(days=60, count=5), data={"target": ["sales", "returns"]}).panel
    rng, values = np.random.default_rng(0), panel.targets.values
    values[rng.random(values.shape) < 0.1] = np.nan
    history = History(panel, keeps_sums)
    series, origins = rng.integers(0, 5, 20), rng.integers(20, 61, 20)
    pasts = [values[one, :at] for one, at in zip(series, origins, strict=True)]
    lag = panel.season
    for found, of_past in (
        (history.mean(series, origins), lambda past: np.nanmean(past, 0)),
        (history.change(series, origins), lambda past: np.nanmean(abs(np.diff(past, axis=0)), 0)),
        (history.scale(series, origins), lambda past: np.nanmean(abs(past[lag:] - past[:-lag]), 0)),
        (
            history.squared_change(series, origins, 3),
            lambda past: np.nanmean((past[3:] - past[:-3]) ** 2, 0),
        ),
        (history.extremes(series, origins)[0], lambda past: np.nanmin(past, 0)),
        (history.extremes(series, origins)[1], lambda past: np.nanmax(past, 0)),
    ):
        np.testing.assert_allclose(found, [of_past(past) for past in pasts])
