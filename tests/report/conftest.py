import pytest
from browser import chromium
from report.outcomes import make_outcome


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def hourly():
    return make_outcome()


@pytest.fixture
def saved(tmp_path):
    def save(html):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        return path

    return save
