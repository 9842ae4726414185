"""Workers on a Dask cluster.

Each Dask thread hands its task to a process of the same kind that a local run uses. So results
are the same, a native crash spares the Dask worker, and a running task can be stopped.
"""

import contextlib
import pickle
import uuid
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from lagwise.core.errors import LagwiseError
from lagwise.search.pool import Pool
from lagwise.search.worker import Crashed

_WORKER_WAIT_SECONDS = 120
_MOST_AT_ONCE = 1024


class Cluster:
    def __init__(self, address: str, preload: Sequence[str]) -> None:
        self._address, self._preload = address, preload
        self._name = f"lagwise-{uuid.uuid4().hex}"
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "lagwise")  # each waits on one task
        self._width = 1
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LagwiseError(
                f"cluster.address={address}: no Dask scheduler answers ({error}). "
                "Start one with `dask scheduler`, or leave cluster.address unset."
            ) from None

    @property
    def width(self) -> int:
        """Asked afresh, since workers come and go."""
        with contextlib.suppress(Exception):  # the running tasks report a lost scheduler
            self._width = max(1, sum(self._client.nthreads().values()))
        return self._width

    def assign(self, job: bytes, task_bytes: int) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
            self._client.register_plugin(_Janitor(self._name, self._client.id), name=self._name)
            self._client.register_plugin(_Job(job, self._preload), name=self._name)
        except TimeoutError:
            raise LagwiseError(
                f"The cluster has no workers. Start some with `dask worker {self._address}`."
            ) from None
        except Exception as error:
            raise self._broken(error) from error

    def submit(self, batch: str, task: bytes) -> Future[bytes]:
        return self._threads.submit(self._answer, batch, task)

    def cancel(self, batch: str) -> None:
        with contextlib.suppress(Exception):  # a lost cluster has nothing left to stop
            self._client.run(_cancel, self._name, batch, on_error="ignore")

    def close(self) -> None:
        self._client.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _answer(self, batch: str, task: bytes) -> bytes:
        try:
            future = self._client.submit(_execute, self._name, batch, task, pure=False)
            return bytes(future.result())
        except KilledWorker:
            return pickle.dumps(Crashed("Each Dask worker that ran it died."))
        except Exception as error:
            raise self._broken(error) from error

    def _broken(self, error: Exception) -> LagwiseError:
        return LagwiseError(
            f"The Dask cluster at {self._address} failed ({type(error).__name__}: {error}). "
            "Check that it is up and that all of it has this version of Lagwise, then run the "
            "same command on the same run_dir to resume."
        )


class _Job(WorkerPlugin):
    """Dask sends a plugin once to each worker, even to one that joins later."""

    def __init__(self, job: bytes, preload: Sequence[str]) -> None:
        self.job, self.preload = job, preload

    def setup(self, worker: Any) -> None:
        self.pool = Pool(self.preload)
        self.pool.job = self.job
        self.pool.grow(worker.state.nthreads)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class _Janitor(SchedulerPlugin):
    """Clears the job from the cluster when its client leaves, even by being killed."""

    idempotent = True  # one serves all of a client's jobs

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
            scheduler.loop.add_callback(scheduler.remove_plugin, self.name)


def _execute(name: str, batch: str, task: bytes) -> bytes:
    return bytes(get_worker().plugins[name].pool.execute(batch, task))


def _cancel(name: str, batch: str, dask_worker: Any) -> None:
    dask_worker.plugins[name].pool.cancel(batch)
