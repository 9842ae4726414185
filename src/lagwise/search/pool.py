"""Worker processes on this machine.

They are plain subprocesses. Those of `multiprocessing` re-run the user's script, and its pools
lose every running task when one process dies. loky's executor waits for ever on a process that
dies while it sends a result, and starts two helper processes. Pebble's workers re-run the script
too, outlive a killed parent, and must import everything again after each cancelled task.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from lagwise.core.errors import LagwiseError
from lagwise.search.worker import Crashed, Kind, send

# Sums depend on how they are split among threads, so every fit gets exactly one.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# Or glibc hands each large array's memory back, and mapping it again takes a tenth of a run.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
_PROGRAM = "from lagwise.search.worker import serve; serve()"
_GRACE_SECONDS = 0.5  # for a cancelled task to stop, which spares its process a new start


class _Process:
    def __init__(self, preload: Sequence[str]) -> None:
        self.job: bytes | None = None
        try:
            self._start(preload)
        except OSError as error:
            raise LagwiseError(
                f"Cannot start a worker process ({error}). Free some memory or disk space, or "
                "lower workers. A search resumes if given the same run_dir."
            ) from error

    def _start(self, preload: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        paths = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        ours = dict.fromkeys(_THREAD_COUNTS, "1") | {"PYTHONPATH": paths, "PYTHONHASHSEED": "0"}
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**_KEEP_MEMORY, **os.environ, **ours},
            start_new_session=True,  # Ctrl-C is for the parent, and must not look like a crash
        )

    def tell(self, kind: Kind, payload: bytes = b"") -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError, ValueError):  # `hear` reports a dead process
            send(self._child.stdin, (kind, payload))

    def hear(self) -> bytes:
        assert self._child.stdout
        return bytes(pickle.load(self._child.stdout))

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def cause_of_death(self) -> str:
        self.kill()
        code = self._child.returncode
        if code < 0:
            hint = "; it may have run out of memory" if -code == signal.SIGKILL else ""
            return f"{signal.strsignal(-code)}{hint}"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"exit status {code}", *last_words])

    def close(self) -> None:
        self.kill()
        for stream in filter(None, (self._child.stdin, self._child.stdout, self._log)):
            with contextlib.suppress(OSError):
                stream.close()


class Pool:
    """Gives each thread that calls `execute` a process of its own. Jobs and tasks are pickles."""

    def __init__(self, preload: Sequence[str]) -> None:
        self.job = b""
        self._preload = preload
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: dict[_Process, str | None] = {}  # the batch, once its task is sent
        self._cancelled: set[str] = set()
        self._closed = False

    def grow(self, size: int) -> None:
        """Start processes now, so that they import while the caller does something else."""
        with self._lock:
            while len(self._idle) + len(self._busy) < size:
                self._idle.append(_Process(self._preload))

    def shrink(self, size: int) -> None:
        with self._lock:
            while len(self._idle) > size:
                self._idle.pop().close()

    def execute(self, batch: str, task: bytes) -> bytes:
        """The pickled result or failure. Empty if the batch was cancelled before it began."""
        with self._lock:
            if self._closed or batch in self._cancelled:
                return b""
            process = self._idle.pop(0) if self._idle else _Process(self._preload)
            self._busy[process] = None
        try:
            answer = self._converse(process, batch, task)
        except (EOFError, OSError, pickle.UnpicklingError):
            crash = Crashed(f"The worker process died ({process.cause_of_death()}).")
            self._release(process, alive=False)
            return pickle.dumps(crash)
        self._release(process, alive=True)
        return answer

    def cancel(self, batch: str) -> None:
        """Ask the batch's running tasks to stop, and soon kill those that do not."""
        with self._lock:
            self._cancelled.add(batch)
            for process in self._running(batch):
                process.tell("cancel")
        timer = threading.Timer(_GRACE_SECONDS, self._kill, [batch])
        timer.daemon = True
        timer.start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()
        self.shrink(0)

    def _converse(self, process: _Process, batch: str, task: bytes) -> bytes:
        if process.job is not self.job:
            process.job = self.job
            process.tell("job", process.job)
            process.hear()
        with self._lock:
            if batch in self._cancelled:
                return b""
            self._busy[process] = batch
            process.tell("task", task)
        return process.hear()

    def _release(self, process: _Process, alive: bool) -> None:
        with self._lock:
            del self._busy[process]
            if alive and not self._closed:
                self._idle.append(process)
                return
            process.close()
            if not self._closed:
                self._idle.append(_Process(self._preload))

    def _running(self, batch: str) -> list[_Process]:
        return [process for process, its_batch in self._busy.items() if its_batch == batch]

    def _kill(self, batch: str) -> None:
        with self._lock:
            for process in self._running(batch):
                process.kill()
