from pathlib import Path

import numpy as np
import pandas as pd

from lagwise.api.folders import folder_for
from lagwise.api.layers import Layers


def test_when_values_come_from_numpy_or_darts_then_the_settings_are_plain():
    layers = Layers()
    layers.add_overlay()
    model = {"lags": np.arange(-2, 0), "lags_future_covariates": (np.int64(24), 1)}
    layers.add({"model": model, "horizon": np.int64(3), "run_dir": Path("here")})
    layers.add({"backtest.end": pd.Timestamp("2024-03-01")})
    settings = layers.settings()
    assert repr(settings.model["lags"]) == "[-2, -1]"
    assert repr(settings.model["lags_future_covariates"]) == "{'past': 24, 'future': 1}"
    assert (settings.horizon, settings.run_dir) == (3, "here")
    assert settings.backtest.end == "2024-03-01T00:00:00"


def test_when_runs_start_in_one_second_then_each_has_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with folder_for(None, "a") as one, folder_for(None, "a") as two, folder_for(None, "a") as three:
        assert len({one, two, three}) == 3
        (two / "kept").touch()
    assert list(Path("outputs").iterdir()) == [two]
