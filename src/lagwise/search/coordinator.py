"""Keeps a job in this process, and sends workers only the parts that its methods share out."""

import pickle
import threading
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from lagwise.core.errors import LagwiseError, describe
from lagwise.core.sharing import WORKERS
from lagwise.search.batch import Batch, Executor
from lagwise.search.worker import Failure, pack

_MOST_AT_ONCE = 4  # keeps workers busy between one method's parts; each holds its fits here


class Caller:
    """The workers' job. It holds no data."""

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)


class _StopError(Exception):
    """Ends a method early, with a part's `Failure` or the workers' own error as its argument."""


class Coordinator:
    """Methods share the job's caches, so they take turns: one runs while the others wait."""

    def __init__(self, job: Any, workers: Executor) -> None:
        self._job, self._workers = job, workers
        self._turn = threading.Lock()
        self._cancelled: set[str] = set()
        # Twice as many, since a cancelled method keeps its thread until its parts have stopped.
        self._threads = ThreadPoolExecutor(2 * _MOST_AT_ONCE, "lagwise")
        self._limits = threadpool_limits(1)  # as on a worker, so that sums come out the same

    @property
    def width(self) -> int:
        return min(self._workers.width, _MOST_AT_ONCE)

    def submit(self, batch: str, task: tuple[str, tuple[Any, ...]]) -> Future[Any]:
        return self._threads.submit(self._perform, batch, *task)

    def cancel(self, batch: str) -> None:
        """Once it returns, none of the batch's methods touches the job again."""
        self._cancelled.add(batch)
        self._workers.cancel(batch)
        with self._turn:
            pass

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._limits.restore_original_limits()

    def _perform(self, batch: str, method: str, arguments: tuple[Any, ...]) -> Any:
        WORKERS.set(partial(self._starmap, batch))
        try:
            with self._turn:
                self._stop_if_cancelled(batch)
                return getattr(self._job, method)(*arguments)
        except _StopError as stop:
            if isinstance(cause := stop.args[0], Exception):
                raise cause from None
            return cause
        except Exception as error:
            return Failure(describe(error), traceback.format_exc())

    def _starmap(
        self, batch: str, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> list[Any]:
        tasks = (("call", (function, *one)) for one in arguments)
        self._turn.release()
        try:
            results = self._gather(batch, tasks)
        finally:
            self._turn.acquire()
        self._stop_if_cancelled(batch)
        return results

    def _gather(self, batch: str, tasks: Iterable[tuple[str, tuple[Any, ...]]]) -> list[Any]:
        results = {}
        try:
            for at, result in Batch(self._workers, batch, pickle.loads).results(map(pack, tasks)):
                if isinstance(result, Failure):
                    raise _StopError(result)
                results[at] = result
        except LagwiseError as error:  # a lost cluster ends the run, and is no candidate's fault
            raise _StopError(error) from error
        return [results[at] for at in sorted(results)]

    def _stop_if_cancelled(self, batch: str) -> None:
        if batch in self._cancelled:
            raise _StopError(Failure("It was cancelled."))
