"""Keeps a finished run's worker processes for the next run.

They are the real ones. Starting one and importing Darts takes longer than most tests' fits.
"""

import sys
from pathlib import Path

from lagwise.search import pool

_KEPT = 2


def importable():
    """The folders that decide which modules a new process would find."""
    return {Path(entry).absolute() for entry in sys.path if any(Path(entry).glob("*.py"))}


class Shelf:
    def __init__(self):
        self._idle = []

    def install(self, patch):
        start, close = pool._Process, pool.Pool.close

        def take(preload):
            needs = importable(), any("native" in module for module in preload)
            for process in self._idle:
                if process.needs == needs:
                    self._idle.remove(process)
                    return process
            process = start(preload)
            process.needs = needs
            return process

        def give_back(finished):
            with finished._lock:
                self._idle += finished._idle
                finished._idle = []
            self.close(keep=_KEPT)
            for process in self._idle:
                process.job = None
            close(finished)

        patch.setattr(pool, "_Process", take)
        patch.setattr(pool.Pool, "close", give_back)

    def close(self, keep=0):
        while len(self._idle) > keep:
            self._idle.pop(0).close()
