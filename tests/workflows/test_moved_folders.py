import shutil
import subprocess
import sys
from contextlib import nullcontext

import pandas as pd
from forecasts import COVARIATES, settings_for, shops, tuned

from lagwise.models.families import FAMILIES
from lagwise.search import Workers

READ_ALL = """
import pathlib, sys, lagwise
for folder in pathlib.Path(sys.argv[1]).iterdir():
    lagwise.load(folder).forecast().to_pickle(folder / "again.pickle")
"""


def test_when_a_new_process_opens_a_moved_folder_then_every_family_forecasts_the_same(
    tmp_path, monkeypatch
):
    made, frame = {}, shops(60, ahead=3)
    frame["busy"] = frame.visits.gt(100).map({True: "yes", False: "no"}).where(frame.sales.notna())
    small = {"search": "none", "backtest": {"folds": 1}, "holdout": {"origins": 1}, "horizon": 3}
    with Workers.start([], 1) as workers:
        # One warm worker for all the runs, as starting one takes longer than these fits.
        monkeypatch.setattr("lagwise.api.tuning.start_workers", lambda _: nullcontext(workers))
        for family in FAMILIES:
            labels = family.endswith("_classifier")
            data = {"target": "busy", "future_covariates": "price"} if labels else COVARIATES
            trees = "boost" in family or "lgbm" in family or "xgb" in family
            model = {"params": {"n_estimators": 8}} if trees else {}
            folder = str(tmp_path / "made" / family)
            settings = settings_for(family, model, data, run_dir=folder, **small)
            made[family] = tuned(settings, frame).forecast
    moved = shutil.move(tmp_path / "made", tmp_path / "moved")
    subprocess.run([sys.executable, "-c", READ_ALL, moved], check=True)
    for family, forecast in made.items():
        assert len(forecast) == 6
        again = pd.read_pickle(moved / family / "again.pickle")
        pd.testing.assert_frame_equal(again, forecast, check_exact=True, obj=family)
