import errno
import json
import os
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from store.samples import IDS, MODEL_FILES, make_outcome, make_panel, make_settings

from lagwise.core.errors import LagwiseError
from lagwise.core.panel import Columns
from lagwise.core.settings import Settings
from lagwise.core.trial import Score
from lagwise.store import RunFolder, fingerprint


def finish(path, settings=None):
    outcome = make_outcome(settings)
    with RunFolder(path).claim(outcome.settings, outcome.panel) as folder:
        folder.save(outcome, MODEL_FILES, "<p>°</p>")
    return folder


def begin(path, settings=None, panel=None):
    with RunFolder(path).claim(settings or make_settings(), panel or make_panel()) as folder:
        folder.journal.put("first", Score(1.0))
    return folder


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def assert_equal(got, wanted):
    if isinstance(wanted, pd.DataFrame):
        pd.testing.assert_frame_equal(got, wanted, check_exact=True)
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(got, wanted, strict=True)
    elif hasattr(wanted, "__dataclass_fields__"):
        for field in fields(wanted):
            assert_equal(getattr(got, field.name), getattr(wanted, field.name))
    else:
        assert got == wanted


def test_when_a_folder_is_moved_then_it_loads_an_equal_outcome(tmp_path):
    finish(tmp_path / "a")
    folder = RunFolder((tmp_path / "a").rename(tmp_path / "b"))
    assert_equal(folder.load(), make_outcome())
    assert folder.model_files() == MODEL_FILES
    assert json.loads((folder.path / "summary.json").read_text())["format"] == 2
    assert {entry.name for entry in folder.path.iterdir()} - {".lock"} == {
        *("report.html", "summary.json", "trials.csv", "best.yaml", "holdout.parquet"),
        *("forecast.csv", "shap.parquet", "lagwise.json", "model", "record"),
    }


def test_when_ids_look_like_formulas_then_csv_is_inert_and_parquet_exact(tmp_path):
    finish(tmp_path)
    assert (tmp_path / "forecast.csv").read_text().splitlines()[1].startswith("'=1+1,")
    assert "'@cause" in (tmp_path / "trials.csv").read_text()
    assert tuple(pd.read_parquet(tmp_path / "holdout.parquet")["id"]) == IDS


def test_when_best_yaml_is_loaded_then_it_pins_the_winner_and_text_stays_text(tmp_path):
    names = [
        "${x}",
        "\\${x}",
        "a\\\\${oc.env:HOME}\\",
        "1e3",
        "no",
        "null",
        "007",
        "T [°C]",
        "a\nb",
    ]
    data = {"path": "${y}.csv", "target": "sales", "past_covariates": names}
    finish(tmp_path, make_settings(data=data, run_dir="here", search={"time_limit": 5}))
    best = Settings(**OmegaConf.to_container(OmegaConf.load(tmp_path / "best.yaml"), resolve=True))
    assert best.data.past_covariates == tuple(names)
    assert best.data.path == str(Path.cwd() / "${y}.csv")
    assert repr(best.model) == repr(make_outcome().summary.winner.settings)
    assert (best.search.sampler, best.search.time_limit, best.run_dir) == ("none", None, None)


def test_when_only_harmless_settings_differ_then_the_run_resumes(tmp_path):
    begin(tmp_path)
    settings = make_settings(
        workers=7,
        memory_gb=1,
        out="x.csv",
        run_dir="moved",
        cluster={"address": "tcp://127.0.0.1:1"},
        tracking={"backend": "mlflow"},
        data={"path": "moved.csv", "target": "sales"},
    )
    with RunFolder(tmp_path).claim(settings, replace(make_panel(), source="moved.csv")) as folder:
        assert folder.journal.get("first").loss == 1.0
        assert not folder.finished


def edited_panel():
    panel = make_panel()
    panel.future.values[0, 0] += 1e-9
    return panel


@pytest.mark.parametrize("start", [begin, finish])
@pytest.mark.parametrize(
    ("changes", "panel", "words"),
    [
        ({"seed": 3}, make_panel(), "seed was 0 and is now 3"),
        ({"search": {"trials": 3}}, make_panel(), "search.trials was"),
        ({"model": {"family": "lgbm", "params": {}}}, make_panel(), "params.depth .* now unset"),
        ({}, edited_panel(), r"column 'T \[°C\]'"),
        ({}, make_panel(steps=7), "had 6 time steps and now has 7"),
        ({}, replace(make_panel(), ids=("a", "b", "c")), "the series changed"),
        ({}, replace(make_panel(), seasons=(3,)), "the seasons changed"),
    ],
)
def test_when_data_or_settings_changed_then_it_is_named_and_nothing_is_touched(
    tmp_path, start, changes, panel, words
):
    start(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(LagwiseError, match=words):
        begin(tmp_path, make_settings(**changes), panel)
    assert contents(tmp_path) == before


def test_when_equal_data_has_other_bits_or_layout_then_the_fingerprint_is_the_same():
    panel = make_panel()
    values = np.asfortranarray(panel.targets.values)
    values[0, 0], values[1, 2] = -0.0, -np.nan
    other = replace(panel, targets=Columns(panel.targets.columns, values), notes=())
    assert fingerprint(other) == fingerprint(panel) != fingerprint(edited_panel())


def test_when_a_folder_is_claimed_then_a_second_run_is_refused(tmp_path):
    claim = RunFolder(tmp_path).claim(make_settings(), make_panel())
    with claim, pytest.raises(LagwiseError, match="Another run"):
        begin(tmp_path)
    assert len(begin(tmp_path).journal) == 1


def test_when_a_folder_holds_other_files_then_it_is_refused_and_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(LagwiseError, match="is not a run"):
        begin(tmp_path)
    with pytest.raises(LagwiseError, match="Cannot write"):
        begin(tmp_path / "summary.json")
    assert contents(tmp_path) == {tmp_path / "summary.json": b"mine"}


def test_when_a_run_fails_before_any_score_then_corrected_settings_are_accepted(tmp_path):
    claim = RunFolder(tmp_path).claim(make_settings(seed=9), make_panel())
    with pytest.raises(LagwiseError, match="bad sampler"), claim:
        raise LagwiseError("bad sampler")
    assert json.loads((begin(tmp_path).path / "lagwise.json").read_bytes())["settings"]["seed"] == 0


def test_when_any_file_is_cut_or_lost_then_the_message_names_it(tmp_path):
    folder = finish(tmp_path)
    unread = (".csv", ".html", ".yaml", "")
    needed = {file: body for file, body in contents(tmp_path).items() if file.suffix not in unread}
    assert len(needed) > 10
    for file, body in needed.items():
        for damage in (lambda: file.write_bytes(body[: len(body) // 2]), file.unlink):  # noqa: B023
            damage()
            with pytest.raises(LagwiseError, match=file.name):
                folder.load(), folder.model_files()
        file.write_bytes(body)


def test_when_a_folder_is_newer_unfinished_or_absent_then_the_message_says_so(tmp_path):
    with pytest.raises(LagwiseError, match="is not there"):
        RunFolder(tmp_path / "absent").load()
    with pytest.raises(LagwiseError, match="has not finished"):
        begin(tmp_path).load()
    (tmp_path / "lagwise.json").write_text('{"format": 3}')
    with pytest.raises(LagwiseError, match="newer Lagwise"):
        RunFolder(tmp_path).load()


def test_when_a_model_file_is_listed_outside_the_folder_then_it_is_not_read(tmp_path):
    folder = finish(tmp_path / "run")
    (tmp_path / "other").write_bytes(MODEL_FILES["booster.txt"])
    listing = folder.path / "record" / "checksums.json"
    listing.write_text(listing.read_text().replace("booster.txt", "../../other"))
    with pytest.raises(LagwiseError, match="damaged"):
        folder.model_files()


def test_when_the_disk_fills_at_any_write_then_the_error_is_clear_and_it_resumes(
    tmp_path, monkeypatch
):
    room = [1000]

    def fsync(_):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    finish(tmp_path / "unbroken")
    for writes in range(1000 - room[0]):
        path, room[0] = tmp_path / str(writes), writes
        with pytest.raises(LagwiseError, match="the disk is full"):
            finish(path)
        assert not RunFolder(path).finished
        assert not list(path.rglob("*.partial"))
        room[0] = 1000
        assert_equal(finish(path).load(), make_outcome())
