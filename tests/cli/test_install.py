"""The built wheel, installed in a new environment that borrows only our dependencies."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from cli.shop import quick

from lagwise.api.configs import GROUPS, options
from lagwise.models.families import family

CHECKOUT = Path(__file__).parents[2]


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_when_the_wheel_is_installed_then_both_commands_run_outside_the_checkout(
    tmp_path, sales_file, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=CHECKOUT)
    home = tmp_path / "environment"
    venv.create(home, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python, script = Path(paths["scripts"], "python"), Path(paths["scripts"], "lagwise")
    (wheel,) = tmp_path.glob("*.whl")
    call(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-deps", wheel
    )
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    found = call(python, "-c", "import lagwise, run; print(lagwise.__file__, run.__file__)")
    assert found.stdout.count(str(home)) == 2
    page = call(script, "--help").stdout
    assert all(name in page for group in GROUPS for name in options(group))
    done = call(python, "-m", "run", *quick(sales_file, "model=lgbm", "run_dir=here"))
    assert done.stderr == ""
    call(script, "command=forecast", "run_dir=here", "out=next.csv")
    assert Path("next.csv").read_text() == Path("here/forecast.csv").read_text()


def test_when_a_command_is_about_to_start_workers_then_pandas_is_not_yet_imported():
    code = "import sys, lagwise.cli.commands; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_when_a_worker_starts_for_lightgbm_then_scikit_learn_is_left_until_it_is_needed():
    modules = ", ".join(["lagwise.models.estimators.lgbm_native", *family("lgbm").modules])
    code = f"import sys, {modules}; print(*sys.modules); import sklearn.linear_model"
    assert "sklearn" not in call(sys.executable, "-c", code).stdout.split()


def test_when_a_run_is_updated_or_forecast_from_then_search_and_totals_are_not_imported():
    verbs = ", ".join(f"lagwise.workflows.{verb}" for verb in ("report", "forecast", "update"))
    loaded = call(sys.executable, "-c", f"import sys, {verbs}; print(*sys.modules)").stdout.split()
    assert not {"lagwise.workflows.tune", "lagwise.workflows.totals"} & set(loaded)
