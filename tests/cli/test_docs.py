"""Runs the examples of README.md and docs/*.md.

A page's fenced blocks run in order, in a folder of their own that holds sales.csv and newer.csv
(daily `date`, `store` and `sales`, from `shop.sales`). `DIR` is a finished run on sales.csv.

- `bash`: every line is a `lagwise` or `python -m run` command, and must succeed.
- `python`: runs in the page's one namespace.
- A block whose first line is a file's name, as in `# conf/model/mine.yaml`, is saved as that file.
- Any other `yaml` block must be valid settings.
- A block after the line `<!-- not run: the reason -->` is left out.

To keep this quick, each run's budget is cut down after its settings have been checked.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from cli.shop import quick, run, sales

from lagwise.api.layers import Layers
from lagwise.core.settings import Settings
from lagwise.core.settings.model import Recipe

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, code) for mark, kind, code in blocks if kind in RUNNERS and not mark]


def run_commands(code, namespace):
    for line in code.replace("\\\n", " ").splitlines():
        if words := shlex.split(re.sub(r"^python -m run\b", "lagwise", line), comments=True):
            assert words[0] == "lagwise", f"mark this block as not run: {line}"
            assert run(*words[1:]) == 0, line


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
        for name in ("n_estimators", "iterations"):
            if name in asked.model.get("params", {}):
                layers.add({f"model.params.{name}": 10})
        return checked(layers)

    monkeypatch.setattr(Layers, "settings", cut_down)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_when_a_pages_examples_are_run_then_they_succeed(page, finished, small_budget, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    sales().to_csv("sales.csv", index=False)
    sales(210).to_csv("newer.csv", index=False)
    shutil.copytree(finished, "DIR")
    namespace = {}
    for kind, code in examples(page):
        if name := re.match(r"# ([\w/]+\.(yaml|py))\n", code):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(code, encoding="utf-8")
        else:
            RUNNERS[kind](code, namespace)


def test_when_settings_change_then_the_configuration_page_must_follow():
    page = (CHECKOUT / "docs/configuration.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `([\w.]+)` \| (.*) \|$", page, re.MULTILINE))
    fields = dict([*Settings.leaves(), *Recipe.leaves("model.")])
    del fields["model"]
    assert documented.keys() == fields.keys()
    for key, field in fields.items():
        assert documented[key].startswith(field.description), key
        if field.default not in (None, ()) and not key.startswith("model."):
            default = json.dumps(field.default, separators=(",", ":")).strip('"')
            assert documented[key].endswith(f"Default: {default}."), key


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_when_a_page_links_to_a_file_then_it_is_there(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
