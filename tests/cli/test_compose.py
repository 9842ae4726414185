import json
import subprocess
import sys
from pathlib import Path

import pytest
from cli.shop import run
from hypothesis import given, settings
from hypothesis import strategies as st

from lagwise.api.configs import GROUPS, options
from lagwise.api.layers import Layers
from lagwise.cli.overrides import parse_override
from lagwise.core.settings import Settings

SHIPPED = [(group, name) for group in GROUPS for name in options(group)]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(("group", "name"), SHIPPED)
def test_when_a_shipped_config_is_named_then_the_command_and_python_agree(composed, group, name):
    own = {"model.estimator": "sklearn.svm.SVR"} if name == "sklearn" else {}
    printed = composed(f"{group}={name}", *(f"{key}={value}" for key, value in own.items()))
    layers = Layers()
    layers.add_overlay()
    layers.add({group: name} | own)
    assert printed == layers.settings().model_dump(mode="json")


def test_when_every_key_is_given_as_json_then_none_needs_a_plus(composed):
    defaults = composed()
    words = []
    for key, _ in Settings.leaves():
        section, _, name = key.rpartition(".")
        words.append(f"{key}={json.dumps(defaults[section][name] if section else defaults[name])}")
    assert composed(*words) == defaults


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["x=0.5"], 0.5),
        (["x={low:1,high:9,log:true}", "x={choices:[2,3]}"], {"choices": [2, 3]}),
        (["x={choices:[2,3]}", "x={low:1,high:9}"], {"low": 1, "high": 9}),
        (["x={low:1,high:9,log:true}", "x={low:0,high:1e-1}"], {"low": 0, "high": 0.1}),
        (["x={low:1,high:9,log:true}", "x.high=20"], {"low": 1, "high": 20, "log": True}),
        (["x={choices:[2,3]}", "x.low=1", "x.high=5"], {"low": 1, "high": 5}),
        (["x={low:1,high:9}", "x=[4,5]"], [4, 5]),
        (["x=3", "x={choices:[[-7,-14],[-7]]}"], {"choices": [[-7, -14], [-7]]}),
    ],
)
def test_when_a_value_is_laid_over_another_then_nothing_stale_remains(composed, words, expected):
    assert composed(*(f"model.params.{word}" for word in words))["model"]["params"]["x"] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(24,1)", {"past": 24, "future": 1}),
        ("[24,1]", [24, 1]),
        (
            '{"T [°C]": (2, 1), default_lags: [0]}',
            {"T [°C]": {"past": 2, "future": 1}, "default_lags": [0]},
        ),
        ("{2020:[0]}", {"2020": [0]}),
    ],
)
def test_when_future_lags_are_given_then_they_mean_what_they_do_in_darts(composed, text, expected):
    model = composed(f"model.lags_future_covariates={text}")["model"]
    assert model["lags_future_covariates"] == expected


@pytest.mark.parametrize("name", ["T [°C]", "2020", "1.50", "007", "true", "${x}", "a=b", "???"])
def test_when_a_column_has_an_awkward_name_then_it_stays_text(composed, name):
    for text in (name, f"'{name}'", f'[other,"{name}"]', json.dumps([name])):
        assert composed(f"data.target={text}")["data"]["target"][-1] == name


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(), max_size=3))
def test_when_names_are_passed_as_json_then_they_arrive_unchanged(names):
    assert parse_override(f"data.target={json.dumps(names)}", None).values == (names,)


def test_when_a_file_holds_words_that_old_yaml_converts_then_they_stay_text(composed):
    write(
        "my.yaml",
        "data: {target: [no, 007, '${x'], id: '${y}'}\nmodel: {holidays: NO}\n"
        "backtest: {end: 2024-03-01}\nsearch: {time_limit: 1e2}",
    )
    found = composed("my.yaml")
    assert (found["data"]["target"], found["data"]["id"]) == (["no", "007", "${x"], ["${y}"])
    assert (found["model"]["holidays"], found["model"]["family"]) == ("NO", "lgbm")
    assert (found["backtest"]["end"], found["search"]["time_limit"]) == ("2024-03-01", 100)


def test_when_a_file_names_its_family_then_no_packaged_parameter_shows_through(composed):
    write("run/best.yaml", "model: {family: lgbm, lags: 3}\nsearch: {sampler: none}")
    assert composed("run/best.yaml")["model"] == {"family": "lgbm", "lags": 3}
    assert composed("-cp", "run", "-cn", "best") == composed("run/best.yaml")
    assert composed("run/best.yaml", "search=lhs", "model=ridge") == composed("model=ridge")


def test_when_the_family_changes_then_the_old_parameters_go(composed):
    assert composed("model.family=ridge") == composed("model=ridge")


def test_when_a_key_is_removed_then_it_is_gone(composed):
    before = composed()["model"]["params"]
    name = next(iter(before))
    assert composed(f"~model.params.{name}")["model"]["params"].keys() == before.keys() - {name}


def test_when_an_own_config_has_a_packaged_name_then_it_wins(composed):
    write("mine/model/lgbm.yaml", "defaults: [_lags]\nfamily: lgbm\nparams: {num_leaves: 5}")
    model = composed("--config-dir", "mine")["model"]
    assert (model["params"], model["lags"]) == ({"num_leaves": 5}, composed()["model"]["lags"])


@pytest.mark.parametrize("header", ["", "# @package _global_\n"])
def test_when_an_own_experiment_is_named_then_the_command_line_still_wins(composed, header):
    write("mine/data/shop.yaml", "path: shop.csv\ntarget: ${x}")
    body = "defaults:\n- override /model: ridge\n- override /data: shop\nhorizon: 3\nseed: 4"
    write("mine/experiments/weekly.yaml", header + body)
    found = composed("--config-dir", "mine", "experiments=weekly", "seed=5")
    assert (found["model"]["family"], found["horizon"], found["seed"]) == ("ridge", 3, 5)
    assert found["data"]["target"] == ["${x}"]


def test_when_hydras_run_folder_is_given_then_it_is_the_run_dir(composed):
    assert composed("hydra.run.dir=there")["run_dir"] == "there"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("horizn=3", "Did you mean 'horizon'?"),
        ("target=x", "Did you mean 'data.target'?"),
        ("lags=3", "Did you mean 'model.lags'?"),
        ("+data.targt=x", "Did you mean 'data.target'?"),
        ("model.lagz=3", "lags'?"),
        ("model=lgb", "Did you mean 'lgbm'?"),
        ("model=null", "model is not set"),
        ("data=sales.csv", "data.path=FILE"),
        ("sales.csv", "data.path=sales.csv"),
        ("horizon=0", "a whole number from 1"),
        ("horizon=true", "a whole number from 1"),
        ("horizon=1,2", "Add -m"),
        ("model=lgbm,ridge", "Add -m"),
        ("metric=mas", "choose from mase"),
        ("backtest=3", "backtest.folds"),
        ("model.lags=[1", "brackets"),
        ("~seed", "no config sets it"),
        ("hydra/launcher=slurm", "submitit_slurm"),
        ("absent.yaml", "Cannot read the config"),
        ("--config-dir absent", "does not exist"),
        ("command=forecast", "run_dir"),
        ("command=forecast run_dir=x out=next.txt", ".csv or .parquet"),
        ("command=forecast run_dir=x data.path=a.csv out=./a.csv", "overwrite"),
        ("command=forecast run_dir=x out=x/forecast.csv", "overwrite"),
        ("-m model=lgbm,ridge horizn=3", "Did you mean 'horizon'?"),
        ("-m seed=interval(0,1)", "cannot be swept"),
        ("-m command=report", "only tunes"),
        ("-m run_dir=a,b", "one run_dir"),
    ],
)
def test_when_the_command_is_at_fault_then_one_message_and_no_folder(refusal, words, expected):
    assert expected in refusal(*words.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("text", "expected"),
    [("lags: [1", "not valid YAML"), ("- 1", "key: value"), ("defaults: [lgbm]", "lists itself")],
)
def test_when_an_own_config_is_broken_then_the_message_says_how(refusal, text, expected):
    write("mine/model/lgbm.yaml", text)
    assert expected in refusal("--config-dir", "mine", "model=lgbm")


def test_when_help_is_asked_for_then_it_names_every_key_and_config(capsys):
    assert run("--help") == 0
    page = capsys.readouterr().out
    assert all(key in page for key, _ in Settings.leaves())
    assert all(name in page for _, name in SHIPPED)


@pytest.mark.parametrize("word", ["--help", "horizn=3"])
def test_when_no_run_starts_then_no_numerical_library_is_loaded(word):
    code = f"import sys, lagwise.cli; lagwise.cli.main([{word!r}]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "pydantic" in loaded
    assert not loaded & {"numpy", "pandas", "darts"}


def test_when_a_mapping_is_typed_whole_then_it_equals_its_keys_typed_apart(composed):
    whole = composed("whatif.scale={price:0.9,stock:2}")["whatif"]
    assert whole == composed("whatif.scale.price=0.9", "whatif.scale.stock=2")["whatif"]
    assert whole["scale"] == {"price": 0.9, "stock": 2}
