import shutil
import subprocess
import sys

import pandas as pd
from forecasts import COVARIATES, settings_for, shops, tuned

from lagwise.api.configs import options
from lagwise.models.families import FAMILIES

READ_ALL = """
import pathlib, sys, lagwise
for folder in pathlib.Path(sys.argv[1]).iterdir():
    lagwise.load(folder).forecast().to_pickle(folder / "again.pickle")
"""


def small_model(family):
    if family == "darts":
        return {"estimator": "NaiveDrift"}
    trees = "boost" in family or "lgbm" in family or "xgb" in family
    return {"params": {"n_estimators": 8}} if trees else {}


def test_when_a_new_process_opens_a_moved_folder_then_every_family_forecasts_the_same(tmp_path):
    made, frame = {}, shops(60, ahead=3)
    frame["busy"] = frame.visits.gt(100).map({True: "yes", False: "no"}).where(frame.sales.notna())
    small = {"backtest": {"folds": 1}, "holdout": {"origins": 1}, "horizon": 3, "workers": 1}
    small |= {"search": "none", "search.baselines": False}
    for family in [name for name in FAMILIES if name != "chronos2"]:  # tests/pretrained has that
        labels = family.endswith("_classifier")
        data = {"target": "busy", "future_covariates": "price"} if labels else COVARIATES
        config, model = family, small_model(family)
        if family not in options("model"):  # a baseline, which only a search can choose
            config, model = "smoothing", {"members": [{"weight": 1, "family": family}]}
        folder = str(tmp_path / "made" / family)
        settings = settings_for(config, model, data, run_dir=folder, **small)
        made[family] = tuned(settings, frame).forecast
    moved = shutil.move(tmp_path / "made", tmp_path / "moved")
    subprocess.run([sys.executable, "-c", READ_ALL, moved], check=True)
    for family, forecast in made.items():
        assert len(forecast) == 6
        again = pd.read_pickle(moved / family / "again.pickle")
        pd.testing.assert_frame_equal(again, forecast, check_exact=True, obj=family)
