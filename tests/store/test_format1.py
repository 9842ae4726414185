"""Run folders written by release 0.1.0, one for each kind of winner. Never make them again.

Their reports were left out, since those are large and are never read back.
"""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lagwise

ARCHIVE = Path(__file__).with_name("format1_winners.zip")
with zipfile.ZipFile(ARCHIVE) as archive:
    WINNERS = sorted({name.partition("/")[0] for name in archive.namelist()})


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("format1")
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(root)
    return root


# Its holiday features were a week off, so its stored trees no longer fit them.
MENDED = "lgbm_week_ends"


@pytest.mark.parametrize("winner", sorted({*WINNERS} - {MENDED}))
def test_when_a_format_1_folder_is_opened_then_it_is_whole_and_forecasts_as_it_did(folders, winner):
    folder = folders / winner
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    run, stored = lagwise.load(folder), pd.read_csv(folder / "forecast.csv")
    made = run.forecast()
    numbers = list(stored.select_dtypes(float))
    assert len(stored) and numbers
    np.testing.assert_allclose(made[numbers], stored[numbers], rtol=1e-5, atol=1e-7)
    assert not any("refit" in note for note in made.attrs["notes"])

    terms = run.explanation().table
    column = f"p_{terms['class'].iloc[0]}" if "class" in terms else "point"
    assert terms.contribution.sum() == pytest.approx(stored[column][0], rel=1e-4)
    assert len(run.holdout) == len(pd.read_parquet(folder / "holdout.parquet"))
    assert len(run.leaderboard) == len(pd.read_csv(folder / "trials.csv"))
    assert len(run.outcome.shap) and run.verdict
    assert bool(run.effects) == (winner == "counterfactual")
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize("winner", ["blend", "arima", "catboost_classifier", "counterfactual"])
def test_when_a_format_1_folder_is_redrawn_then_it_has_a_report(folders, winner):
    assert "</html>" in lagwise.load(folders / winner).redraw().read_text("utf-8")


def test_when_a_feature_was_mended_since_then_the_probe_has_the_model_refitted(folders):
    folder = folders / MENDED
    before = {path: path.read_bytes() for path in (folder / "model").iterdir()}
    run, stored = lagwise.load(folder), pd.read_csv(folder / "forecast.csv")
    made = run.forecast()
    assert re.search(r"differ by up to 0\.\d\d%.* refitted", made.attrs["notes"][0])
    pd.testing.assert_frame_equal(made, run.forecast(refit=True))
    np.testing.assert_allclose(made.point, stored.point, rtol=0.03)
    assert run.explanation().table.contribution.sum() == pytest.approx(made.point[0])
    assert all(path.read_bytes() == content for path, content in before.items())
