"""Runs a job's methods in parallel, on local processes or a Dask cluster."""

import pickle
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, Protocol, Self

from lagwise.core.errors import LagwiseError, install_advice
from lagwise.search.batch import Batch, Executor
from lagwise.search.coordinator import Caller, Coordinator
from lagwise.search.memory import free_memory
from lagwise.search.pool import Pool
from lagwise.search.worker import pack

_PROCESS_BYTES = 400 * 2**20  # a process that has imported Darts and a booster
_MEMORY_SHARE = 0.8  # of what is free, when no budget is given
_LARGE_JOB_BYTES = 2**23  # a process keeps the memory that such a job took, so it is replaced
_EARLY_STARTS = 8  # any further process starts when there is a task for it


class Backend(Executor, Protocol):
    """Its job, tasks and answers are pickles."""

    def assign(self, job: bytes, task_bytes: int) -> None: ...
    def close(self) -> None: ...


class Workers:
    """A context manager. The job is sent once to each worker, and every task gets one thread.

    `task_bytes` is the memory that one task needs beside the job.
    """

    def __init__(
        self,
        job: Any = None,
        count: int | None = None,
        address: str | None = None,
        memory_gb: float | None = None,
        task_bytes: int = 0,
        preload: Sequence[str] = (),
    ) -> None:
        self._backend = _cluster(address, preload) if address else _Local(count, memory_gb, preload)
        self._job: Any = None
        self._coordinator: Coordinator | None = None
        try:
            if job is not None:
                self.assign(job, task_bytes)
        except BaseException:
            self.close()
            raise

    @classmethod
    def start(
        cls,
        preload: Sequence[str],
        count: int | None = None,
        address: str | None = None,
        memory_gb: float | None = None,
    ) -> Self:
        """Have workers import these modules in the background. `assign` the job later."""
        return cls(None, count, address, memory_gb, preload=preload)

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        return (self._coordinator or self._backend).width

    def assign(self, job: Any, task_bytes: int = 0, keep: bool = False) -> None:
        """With `keep`, the job stays here, and workers get only what its methods `share_out`.

        Workers that already have the job keep it, with all that it has cached.
        """
        if job is self._job:
            return
        if self._coordinator:
            self._coordinator.close()
        self._job = job
        self._backend.assign(pack(Caller() if keep else job), task_bytes)
        self._coordinator = Coordinator(job, self._backend) if keep else None

    def run(
        self, method: str, arguments: Iterable[tuple[Any, ...]], deadline: float | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Yield (index, result or Failure) as tasks finish. A task that crashes is tried twice.

        `arguments` is read only as workers come free. At `deadline`, a `time.monotonic()` value,
        running tasks are stopped and nothing more is yielded.
        """
        name, tasks = uuid.uuid4().hex, ((method, one) for one in arguments)
        if self._coordinator:
            batch = Batch(self._coordinator, name, lambda result: result, deadline)
        else:
            batch = Batch(self._backend, name, pickle.loads, deadline)
        try:
            yield from batch.results(tasks if self._coordinator else map(pack, tasks))
        finally:
            batch.cancel()

    def close(self) -> None:
        self._backend.close()
        if self._coordinator:
            self._coordinator.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Local:
    def __init__(self, count: int | None, memory_gb: float | None, preload: Sequence[str]) -> None:
        import joblib

        self._wanted = count or joblib.cpu_count()
        # A count that the user gave yields only to a budget that the user gave.
        free = None if count else _MEMORY_SHARE * free_memory()
        self._budget = memory_gb * 2**30 if memory_gb else free
        self.width = self._affordable(0)
        self._pool = Pool(preload)
        self._threads = ThreadPoolExecutor(self._wanted, "lagwise")
        self._pool.grow(min(self.width, _EARLY_STARTS))

    def assign(self, job: bytes, task_bytes: int) -> None:
        self.width = self._affordable(len(job) + task_bytes)
        if len(self._pool.job) > _LARGE_JOB_BYTES:
            self._pool.shrink(0)
            self._pool.grow(min(self.width, _EARLY_STARTS))
        self._pool.job = job
        self._pool.shrink(self.width)
        # No more threads than that, so that a task waits for a cancelled one's warm process.
        self._threads.shutdown()
        self._threads = ThreadPoolExecutor(self.width, "lagwise")

    def submit(self, batch: str, task: bytes) -> Future[bytes]:
        return self._threads.submit(self._pool.execute, batch, task)

    def cancel(self, batch: str) -> None:
        self._pool.cancel(batch)

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown()

    def _affordable(self, extra_bytes: int) -> int:
        if self._budget is None:
            return self._wanted
        return max(1, min(self._wanted, int(self._budget / (_PROCESS_BYTES + extra_bytes))))


def _cluster(address: str, preload: Sequence[str]) -> Backend:
    if find_spec("distributed") is None:
        raise LagwiseError(f"cluster.address needs Dask. {install_advice('dask')}")
    from lagwise.search.cluster import Cluster

    return Cluster(address, preload)
