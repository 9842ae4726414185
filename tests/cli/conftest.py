import pytest
import yaml
from cli.shop import run, sales


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def sales_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "sales.csv"
    sales().to_csv(path, index=False)
    return path


@pytest.fixture
def composed(capsys):
    """The settings that some words give, as `--cfg job` prints them."""

    def compose(*words):
        status = run("--cfg", "job", *words)
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return yaml.safe_load(printed.out)

    return compose


@pytest.fixture
def refusal(capsys):
    """The message of a command that must fail."""

    def refuse(*words):
        assert run(*words) == 1
        message = capsys.readouterr().err
        assert message.startswith("Error: ")
        return message

    return refuse
