from pathlib import Path

import hydra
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


def test_when_called_inside_the_users_own_hydra_app_then_neither_disturbs_the_other(tmp_path):
    (tmp_path / "own.yaml").write_text("answer: 42")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.2"):
        layers = Layers()
        layers.add_overlay()
        layers.add({"model": "prophet_then_xgb"})
        assert layers.settings().model["family"] == "prophet_then_xgb"
        assert hydra.compose("own").answer == 42
        assert str(hydra.version.getbase()) == "1.2"
