import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import lagwise


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def plain(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_when_the_source_imports_a_package_then_it_is_declared():
    source = Path(lagwise.__file__).parent
    project = tomllib.loads((source.parents[1] / "pyproject.toml").read_text())["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    declared = {plain(name) for names in (project["dependencies"], *extras) for name in names}
    declared.add("distributed")  # as dask[distributed]
    homes = packages_distributions()
    names = {name for file in source.rglob("*.py") for name in imported(file)}
    names = names & homes.keys() - sys.stdlib_module_names - {"lagwise"}
    assert {name for name in names if declared.isdisjoint(map(plain, homes[name]))} == set()
