import pickle

import numpy as np
import pandas as pd
from forecasts import fitted, job_for, single

from lagwise.models.statistical.curves import Season
from lagwise.models.statistical.hybrid import as_days, coefficients, fit_prophet
from lagwise.models.statistical.params import ProphetParams


def test_when_prophet_is_kept_as_coefficients_then_they_give_its_own_components(capfd, caplog):
    ticks = np.arange(30.0, 260)
    noise = np.random.default_rng(0).normal(size=len(ticks))
    values = 200 + np.abs(ticks - 120) + 5 * (ticks % 7) + 9 * np.sin(ticks / 5) + noise
    cycles = [Season(name="a", period=7, order=3), Season(name="b", period=31.4, order=2)]
    model = fit_prophet(ticks[:200], values[:200], cycles, ProphetParams(), seed=0)
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    trend, regression = coefficients(model, cycles)
    expected = model.predict(pd.DataFrame({"ds": as_days(ticks)}))
    np.testing.assert_allclose(trend.level + trend.change(ticks), expected["trend"])
    for index, season in enumerate(regression.seasons):
        ours = season.columns(ticks) @ season.weights
        np.testing.assert_allclose(ours, expected[f"season{index}"], atol=1e-9)


def test_when_the_clocks_change_then_the_daily_season_follows_the_wall_clock():
    times = pd.date_range("2023-03-10", "2023-03-28", freq="h", tz="Europe/Berlin")
    noise = np.random.default_rng(0).normal(0, 0.1, len(times))
    sales = 50 + 20 * np.sin(times.hour.to_numpy() * 2 * np.pi / 24) + noise
    frame = pd.DataFrame({"day": times, "shop": "s0", "sales": sales})
    job = job_for(frame, "prophet_xgb", {"encoders": []}, horizon=24)
    model, window = fitted(job)
    point = model.predict(job.history, window.origins, False).point
    assert np.abs(point - window.actual).max() < 1  # an hour's slip would give 5


def test_when_trees_may_grow_deep_then_a_series_model_stays_small():
    deep = {"n_estimators": 200, "max_depth": 20, "min_child_weight": 1, "gamma": 0.001}
    frame = single(np.random.default_rng(0).normal(100, 10, 700))
    model, _ = fitted(job_for(frame, "prophet_then_xgb", {"params": deep}))
    assert 50_000 < len(pickle.dumps(model.state())) < 300_000
