import pytest
import sklearn  # noqa: F401  (loads the libraries whose threads are limited)
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Models that tests fit directly get one thread, as in a run. Spare threads only spin."""
    with threadpool_limits(1):
        yield
