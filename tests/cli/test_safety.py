"""No command replaces what it should keep, shows a secret, or depends on the user's console."""

import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from cli.shop import quick, run, sales

import lagwise
from lagwise.api import tracking
from lagwise.core import errors
from lagwise.core.errors import LagwiseError
from lagwise.search import Workers

URI = "postgresql://ann:s3/cr@et@127.0.0.1/runs?x=s3cond"
COLUMN, STORE = "sprzedaż\x1b[2J", "Łódź\x1b]0;x\x07"


def files(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def leaks(folder):
    return [p for p in files(folder) if b"s3/cr" in p.read_bytes() or b"s3cond" in p.read_bytes()]


def refuse_login(run, settings):
    raise ValueError(f"Cannot reach {settings.uri}: 's3/cr@et' is wrong")


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A folder that holds sales.csv and run/, and what the run printed."""
    home, console = tmp_path_factory.mktemp("safety"), io.StringIO()
    sales().to_csv(home / "sales.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("COLUMNS", "200")  # or the table folds a long path over several lines
        patch.setattr(sys, "stdout", console)
        patch.setattr(tracking, "_log", refuse_login)
        patch.setattr(tracking, "find_spec", lambda name: name)
        words = quick("sales.csv", "model=ridge", "run_dir=run")
        assert run(*words, "tracking=mlflow", f"tracking.uri={URI}") == 0
        assert run(*words, "--cfg", "job", f"tracking.uri={URI}") == 0
    return home, console.getvalue()


@pytest.mark.parametrize("spelling", ["plain", "dots", "symlink", "folder link", "hard", "case"])
def test_when_out_is_the_training_file_by_any_name_then_it_is_refused(tuned, refusal, spelling):
    data = tuned[0] / "sales.csv"
    Path("link.csv").symlink_to(data)
    Path("folder").symlink_to(tuned[0] / "run")
    Path("hard.csv").hardlink_to(data)
    out = {
        "plain": data,
        "dots": tuned[0] / "run/../sales.csv",
        "symlink": "link.csv",
        "folder link": "folder/../sales.csv",
        "hard": "hard.csv",
        "case": data.with_name("SALES.csv"),
    }[spelling]
    assert "overwrite" in refusal("command=forecast", f"run_dir={tuned[0] / 'run'}", f"out={out}")


def test_when_out_is_any_file_of_another_run_then_it_is_refused(tuned, refusal):
    shutil.copytree(tuned[0] / "run", "other")
    for path in files("other"):
        if not path.name.startswith("."):
            Path("link.csv").unlink(missing_ok=True)
            Path("link.csv").symlink_to(path)
            said = refusal("command=forecast", f"run_dir={tuned[0] / 'run'}", "out=link.csv")
            assert "overwrite" in said
    assert run("command=forecast", "run_dir=other", "out=other/next.csv") == 0


def test_when_a_run_moved_with_its_data_then_the_data_is_still_kept(tuned, refusal):
    shutil.copytree(tuned[0], ".", dirs_exist_ok=True)
    assert "overwrite" in refusal("command=forecast", "run_dir=run", "out=sales.csv")
    assert "overwrite" in refusal("command=explain", "run_dir=run", "out=run/report.html")
    assert run("command=report", "run_dir=run", "out=run/report.html") == 0


def test_when_a_stored_run_has_several_covariate_files_then_each_is_kept(refusal):
    Path("run").mkdir()
    data = {"covariates_path": ["a.csv", "b.csv"], "calendar_path": "c.csv"}
    Path("run/lagwise.json").write_text(json.dumps({"settings": {"data": data}}))
    for name in "abc":
        assert "overwrite" in refusal("command=forecast", "run_dir=run", f"out={name}.csv")


def test_when_a_config_or_a_sweeps_data_would_be_replaced_then_it_is_refused(refusal):
    Path("my.yaml").write_text("seed: 1")
    Path("link.csv").symlink_to("my.yaml")
    assert "overwrite" in refusal("my.yaml", "out=link.csv")
    assert "overwrite" in refusal("-m", "seed=1,2", "run_dir=s", "data.path=s/comparison.csv")


def test_when_the_store_has_a_password_then_no_file_or_message_has_it(tuned):
    assert "MLflow logging failed" in tuned[1]
    assert "s3" not in tuned[1].replace(str(tuned[0]), "")
    assert leaks(tuned[0]) == []


def test_when_stores_are_swept_through_a_launcher_then_no_file_has_a_password(
    sales_file, monkeypatch, capsys
):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    monkeypatch.setattr("submitit.AutoExecutor.map_array", lambda _, *call: save_and_fail(call))

    def save_and_fail(call):
        Path("s/submitted.pkl").write_bytes(pytest.importorskip("cloudpickle").dumps(call))
        raise RuntimeError("no queue")

    words = ["-m", f"tracking.uri={URI},{URI}2", "hydra/launcher=submitit_local", "run_dir=s"]
    assert run(*quick(sales_file, *words)) == 1
    printed = "".join(capsys.readouterr())
    assert "2 of 2 jobs failed" in printed and "s3/cr" not in printed and "s3cond" not in printed
    assert Path("s/submitted.pkl").exists()
    assert leaks("s") == []


@pytest.mark.parametrize(
    "word",
    [
        "cluster.address=tcp://ann:s3cret@127.0.0.1:1",
        "cluster.address=ann:s3cret@127.0.0.1:1",
        "data.path=https://127.0.0.1/a.csv?token=s3cret",
        "data.path=https://127.0.0.1/a.csv?odd_name=s3cret",
        "data.covariates_path=https://s3cret@127.0.0.1/a.csv",
        "horizon=https://ann:s3cret@127.0.0.1",
        "https://ann:s3cret@127.0.0.1/a.csv",
        "tracking.uri=https://ann:s3cret@127.0.0.1,b",
    ],
)
def test_when_a_refused_setting_holds_a_secret_then_it_is_not_repeated(refusal, word, monkeypatch):
    monkeypatch.setattr("lagwise.search.workers._cluster", lambda *_: pytest.fail("it connected"))
    assert "s3cret" not in refusal(word, "workers=1")
    assert not list(Path().iterdir())


def test_when_an_estimator_is_given_a_key_then_it_is_refused_before_it_can_be_saved(refusal):
    message = refusal("--cfg", "job", "model=sklearn", "model.params.api_key=s3cret")
    assert "environment variables" in message and "s3cret" not in message


def test_when_names_hold_control_codes_or_polish_then_a_cp1252_console_shows_escapes(monkeypatch):
    table = sales().rename(columns={"sales": COLUMN}).replace({"north": STORE, "south": STORE * 2})
    table.to_csv("sales.csv", index=False)
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setenv("COLUMNS", "200")  # or the table folds a long id over several lines
    monkeypatch.setattr(sys, "stdout", console)
    words = quick("sales.csv", f"data.target={COLUMN}", "model=ridge", "run_dir=run")
    assert run(*words) == run("command=forecast", "run_dir=run") == 0
    assert run(*words, "--cfg", "job") == run("--help") == 0
    printed = console.buffer.getvalue().decode("cp1252")
    assert r"sprzeda\u017c\x1b[2J" in printed
    assert r"\u0141ód\u017a\x1b]0;x\x07" in printed
    assert not {"\x1b", "\x07"} & set(printed)


def test_when_an_error_names_a_column_then_its_control_codes_are_inert(refusal):
    assert "\x1b" not in refusal("x\x1b[2J=1")


def test_when_a_class_is_in_the_working_folder_then_it_is_found_only_if_named(
    sales_file, monkeypatch
):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("own_ridge.py").write_text("from sklearn.linear_model import Ridge\nclass Own(Ridge): ...")
    assert run("--cfg", "job") == 0
    assert str(Path.cwd()) not in sys.path
    assert run(*quick(sales_file, "model=sklearn", "model.estimator=own_ridge.Own")) == 0


def test_when_openmp_is_missing_then_the_remedy_is_given(monkeypatch):
    missing = OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")

    def fail(_):
        raise missing

    monkeypatch.setattr("lagwise.store.RunFolder.load", fail)
    with pytest.raises(LagwiseError, match="brew install libomp"):
        lagwise.load("run")
    assert "brew install libomp" in errors.describe(missing)


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        (None, 'pip install ".[dask]"'),
        ({"url": "HERE", "dir_info": {"editable": True}}, 'pip install -e "HERE[dask]"'),
        ({"url": "HERE/gone.whl", "archive_info": {}}, 'pip install ".[dask]"'),
        (
            {"url": "https://example.org/l.git", "vcs_info": {"vcs": "git", "commit_id": "ab"}},
            'pip install "lagwise[dask] @ git+https://example.org/l.git@ab"',
        ),
    ],
)
def test_when_an_extra_is_missing_then_the_advice_names_this_copys_source(
    origin, expected, monkeypatch
):
    record = Path("a b/lagwise-1.dist-info").absolute()
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: lagwise")
    if origin:
        text = json.dumps(origin).replace("HERE", record.parent.as_uri())
        (record / "direct_url.json").write_text(text)
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setattr("lagwise.search.workers.find_spec", lambda name: None)
    with pytest.raises(LagwiseError) as refused:
        Workers(None, 1, "127.0.0.1:1")
    assert str(refused.value).endswith(expected.replace("HERE", str(record.parent)))
