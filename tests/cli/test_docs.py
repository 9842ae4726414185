"""Runs the examples of README.md and docs/*.md.

A page's fenced blocks run in order, in a folder of their own that holds the files of `FILES`.
`DIR` is a finished run on sales.csv.

- `bash`: every line must succeed. It is `lagwise`, `python -m run`, a script in `experiments/`, or
  a `dask` server, which runs on loopback in place of `HOST` until the page ends.
- `python`: runs in the page's one namespace.
- A block whose first line is a file's name, as in `# conf/model/mine.yaml`, is saved as that file.
- Any other `yaml` block must be valid settings.
- A guide's code must draw each picture that the guide shows.
- `text` is a picture or output, and holds no command. Any other label, or none, fails.
- A block after `<!-- not run: the reason -->` is left out, if each command matches `CANNOT_RUN`.

To keep this quick, each run's budget is cut down after its settings have been checked.
"""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.pages import CHECKOUT, PAGES, blocks, commands
from cli.shop import quick, run, sales
from labels import payments, states

from lagwise.api.layers import Layers
from lagwise.core.settings import Settings
from lagwise.core.settings.model import ModelConfig

# Installing, this test suite, Slurm and downloads.
CANNOT_RUN = re.compile(r"^make |\bpip install |=submitit_slurm |data\.dataset=|experiments=zurich")
COMMAND = re.compile(r"^\W*(lagwise|python|dask|make|pip) ", re.MULTILINE)


def offers():
    rng, table = np.random.default_rng(2), sales()
    table = table.assign(price=rng.uniform(2, 3, len(table)), promo=rng.integers(0, 2, len(table)))
    return table.assign(sales=table["sales"].where(table["date"] < "2024-03-01"))


def machines():
    return states(ahead=0)[["day", "shop", "sales"]].set_axis(["day", "machine", "state"], axis=1)


def losses():
    index = pd.MultiIndex.from_product(
        [range(16), range(3), [0.03, 0.1, 1]], names=["trial", "fold", "fidelity"]
    )
    table = index.to_frame(index=False)
    return table.assign(
        loss=1 + np.random.default_rng(0).random(len(table)), seconds=table.fidelity
    )


FILES = {
    "losses.csv": losses,
    "sales.csv": sales,
    "newer.csv": lambda: sales(210),
    "offers.csv": offers,
    "machines.csv": machines,
    "payments.csv": payments,
}


def examples(page):
    return [(kind, code) for mark, kind, code in blocks(page) if kind in RUNNERS and not mark]


def run_commands(code, namespace):
    code = code.replace("HOST:8786", f"HOST:{namespace['_port']}").replace("HOST", "127.0.0.1")
    for words in commands(code):
        match words:
            case ["lagwise", *rest]:
                assert run(*rest) == 0, words
            case ["python", script, *_] if script.startswith("experiments/benchmark_"):
                assert (CHECKOUT / script).is_file()  # experiments/test_commands.py runs these
            case ["python", script, *rest]:
                subprocess.run([sys.executable, CHECKOUT / script, *rest], check=True)
            case ["dask", "scheduler", *_]:
                serve([*words, f"--port={namespace['_port']}"], namespace)
            case ["dask", "worker", *_]:
                serve([*words, "--host=127.0.0.1", "--nthreads=1"], namespace)
            case _:
                pytest.fail(f"this test cannot run: {shlex.join(words)}")


def serve(words, namespace):
    private = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    namespace["_servers"].append(subprocess.Popen([sys.executable, "-m", *words, *private]))


def check_settings(code, namespace):
    Path("example.yaml").write_text(code, encoding="utf-8")
    assert run("example.yaml", "--cfg", "job") == 0, code


RUNNERS = {"bash": run_commands, "python": exec, "yaml": check_settings}


@pytest.fixture(scope="module")
def finished(sales_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    assert run(*quick(sales_file, "model=ridge", f"run_dir={folder}")) == 0
    return folder


@pytest.fixture
def namespace():
    """A page's Python names, a free port for its scheduler, and the servers that it started."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, servers = free.getsockname()[1], []
    yield {"_port": port, "_servers": servers}
    for server in reversed(servers):
        server.terminate()
        server.wait(30)


@pytest.fixture
def small_budget(monkeypatch):
    checked = Layers.settings

    def cut_down(layers):
        asked = checked(layers)
        layers.add(
            {
                "workers": 1,
                "search.trials": min(asked.search.trials, 2),
                "backtest.folds": asked.backtest.folds or 2,
                "holdout.refit_every": asked.holdout.refit_every or 0,
            }
        )
        if "n_estimators" in asked.model.get("params", {}):
            layers.add({"model.params.n_estimators": 10})
        if "half_life" in asked.model:
            layers.add({"model.max_rows": 2000})
        return checked(layers)

    monkeypatch.setattr(Layers, "settings", cut_down)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_when_a_pages_examples_are_run_then_they_succeed(
    page, finished, small_budget, namespace, monkeypatch
):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for name, table in FILES.items():
        table().to_csv(name, index=False)
    shutil.copytree(finished, "DIR")
    for kind, code in examples(page):
        if name := re.match(r"# ([\w/]+\.(yaml|py))\n", code):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(code, encoding="utf-8")
        else:
            RUNNERS[kind](code, namespace)
    if page.name.startswith("guide-"):
        shown = re.findall(r"\]\((.*\.png)\)", page.read_text(encoding="utf-8"))
        assert sorted(shown) == sorted(path.name for path in Path().glob("*.png"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_when_a_block_is_not_run_then_it_cannot_be(page):
    for mark, kind, code in blocks(page):
        assert kind in (*RUNNERS, "text"), f"label this block: {code}"
        if kind == "text":
            assert not COMMAND.search(code), f"label this block as bash: {code}"
        elif mark:
            for line in map(" ".join, commands(code)):
                assert CANNOT_RUN.search(line), f"this can run, so remove the mark: {line}"


def test_when_settings_change_then_the_configuration_page_must_follow():
    page = (CHECKOUT / "docs/configuration.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `([\w.]+)` \| (.*) \|$", page, re.MULTILINE))
    fields = dict([*Settings.leaves(), *ModelConfig.leaves("model.")])
    del fields["model"]
    assert documented.keys() == fields.keys()
    for key, field in fields.items():
        assert documented[key].startswith(field.description), key
        if field.default not in (None, (), {}) and not key.startswith("model."):
            default = json.dumps(field.default, separators=(",", ":")).strip('"')
            assert documented[key].endswith(f"Default: {default}."), key
