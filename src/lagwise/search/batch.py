"""A group of tasks that are started as workers come free, and are stopped together."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from lagwise.search.worker import Crashed


class Executor(Protocol):
    @property
    def width(self) -> int: ...
    def submit(self, batch: str, task: Any) -> Future[Any]: ...
    def cancel(self, batch: str) -> None: ...


class Batch:
    """`decode` turns the executor's answer into a result. A task that crashes is tried twice."""

    def __init__(
        self,
        executor: Executor,
        name: str,
        decode: Callable[[Any], Any],
        deadline: float | None = None,
    ) -> None:
        self._executor, self._name, self._decode, self._deadline = executor, name, decode, deadline
        self._running: dict[int, Any] = {}
        self._retried: set[int] = set()
        self._answers: SimpleQueue[tuple[int, Future[Any]]] = SimpleQueue()

    def results(self, tasks: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each task's index and result as it finishes, until the deadline."""
        numbered = enumerate(tasks)
        self._top_up(numbered)
        while finished := self._wait():
            self._top_up(numbered)
            yield finished

    def cancel(self) -> None:
        if self._running:
            self._executor.cancel(self._name)

    def _top_up(self, tasks: Iterator[tuple[int, Any]]) -> None:
        if self._seconds_left() != 0:
            for index, task in islice(tasks, max(0, self._executor.width - len(self._running))):
                self._submit(index, task)

    def _wait(self) -> tuple[int, Any] | None:
        while self._running:
            try:
                index, answer = self._answers.get(timeout=self._seconds_left())
            except Empty:
                break
            result, task = self._decode(answer.result()), self._running.pop(index)
            if not isinstance(result, Crashed) or index in self._retried:
                return index, result
            self._retried.add(index)
            self._submit(index, task)
        return None

    def _submit(self, index: int, task: Any) -> None:
        self._running[index] = task
        future = self._executor.submit(self._name, task)
        future.add_done_callback(lambda answer: self._answers.put((index, answer)))

    def _seconds_left(self) -> float | None:
        if self._deadline is None:
            return None
        return min(max(0.0, self._deadline - time.monotonic()), 1e9)
