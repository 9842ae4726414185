import pytest
import sklearn  # noqa: F401  (loads the libraries whose threads are limited)
from threadpoolctl import threadpool_limits
from warm_workers import Shelf


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Models that tests fit directly get one thread, as in a run. Spare threads only spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shelf():
    kept = Shelf()
    yield kept
    kept.close()


@pytest.fixture(scope="module", autouse=True)
def warm_workers(request, shelf):
    """Runs reuse worker processes, except in the tests of the workers themselves."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "search":
            shelf.install(patch)
        yield
