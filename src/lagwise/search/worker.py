"""The inside of a worker process.

It reads (kind, payload) messages from standard input and answers each job and task on standard
output. When its input closes it exits at once, so it cannot outlive whoever started it.
"""

import _thread
import contextlib
import gc
import importlib
import os
import pickle
import signal
import sys
import threading
import traceback
from dataclasses import dataclass
from queue import SimpleQueue
from types import FrameType
from typing import IO, Any, Literal

from lagwise.core.errors import describe

Kind = Literal["job", "task", "cancel"]


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a task that raised."""

    error: str
    traceback: str = ""

    def __str__(self) -> str:
        return self.error


class Crashed(Failure):
    """Stands in for the result of a task whose process died."""


def pack(value: Any) -> bytes:
    """With cloudpickle, so that classes defined in a script or notebook travel too."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def serve() -> None:
    """Import the modules named on the command line, then answer messages for ever."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What libraries read or print must not touch the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    worker = _Worker()
    signal.signal(signal.SIGINT, worker.interrupt)
    threading.Thread(target=worker.listen, args=(requests,), daemon=True).start()
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    for module in sys.argv[1:]:
        with contextlib.suppress(Exception):  # the task that needs it will report the cause
            importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(2000)
    while True:
        send(answers, worker.answer(*worker.inbox.get()))


class _Worker:
    def __init__(self) -> None:
        self.inbox: SimpleQueue[tuple[int, Kind, bytes]] = SimpleQueue()
        self._job: Any = None
        self._running: int | None = None
        self._cancelled = -1

    def listen(self, requests: IO[bytes]) -> None:
        number = 0
        try:
            while True:
                kind, payload = pickle.load(requests)
                if kind == "cancel":
                    self._cancelled = number
                    _thread.interrupt_main()
                else:
                    number += 1
                    self.inbox.put((number, kind, payload))
                del payload  # a job may be large
        finally:
            os._exit(0)

    def interrupt(self, _signal: int, frame: FrameType | None) -> None:
        """Stop a cancelled task, unless that would leave a module half imported."""
        files = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
        if self._running == self._cancelled and not any("importlib._" in name for name in files):
            raise KeyboardInterrupt

    def answer(self, number: int, kind: Kind, payload: bytes) -> bytes:
        try:
            if kind == "job":
                self._job = pickle.loads(payload)
                return b""
            self._running = number
            return pickle.dumps(self._perform(*pickle.loads(payload)), pickle.HIGHEST_PROTOCOL)
        except BaseException as error:  # a user's estimator may even call sys.exit
            failure = Failure(describe(error), traceback.format_exc())
            if kind == "job":
                self._job = failure
            return pickle.dumps(failure)
        finally:
            self._running = None

    def _perform(self, method: str, arguments: tuple[Any, ...]) -> Any:
        if isinstance(self._job, Failure):
            return self._job
        return getattr(self._job, method)(*arguments)
