"""Invented losses and toy jobs. Worker processes import this module as `search.toys`."""

import ctypes
import os
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil

from lagwise.core.settings.search import SearchSettings
from lagwise.core.space import Space
from lagwise.core.trial import Score
from lagwise.search import Failure, run_search

SPACE = {"x": {"low": 0.0, "high": 1.0, "default": 0.05}, "y": {"low": 0.0, "high": 1.0}}
TESTS = str(Path(__file__).parents[1])


def crash():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)


@dataclass
class Bowl:
    """The loss is least at x=0.7, y=0.3. Other keys of a candidate make it misbehave."""

    log: Path | None = None  # gets a line as each fit begins
    seconds: float = 0.0  # that a full-size fit really takes
    blank_fold: int | None = None

    def repair(self, values):
        return "x and ban do not go together" if values.get("ban") else values

    def cost(self, candidate):
        return candidate.values.get("cost", 1.0)

    def evaluate(self, candidate, fold, fidelity):
        values = candidate.values
        if self.log:
            with self.log.open("a") as stream:
                stream.write(f"{candidate.id} {fold} {fidelity} {os.getpid()} {os.getppid()}\n")
        time.sleep(self.seconds * fidelity)
        if values.get("fault") == "crash":
            crash()
        if values.get("fault") == "raise" or (values.get("fault") == "late" and fidelity == 1):
            raise ValueError("bad luck")
        if fold == self.blank_fold:
            return Score()
        loss = np.inf if values.get("fault") == "inf" else true_loss(values) + fold + 1 - fidelity
        arrays = {"point": np.full(3, loss)}
        seconds = (self.seconds or 1) * fidelity
        return Score(loss, {"mae": loss, "r2": 1 - loss}, seconds=seconds, arrays=arrays)


def true_loss(values):
    return (values.get("x", 0) - 0.7) ** 2 + (values.get("y", 0) - 0.3) ** 2


class Inline:
    """Workers in this process. With a seed, results arrive in a shuffled order."""

    width = 1

    def __init__(self, job, seed=None):
        self.job, self.seed, self.calls = job, seed, []

    def run(self, method, arguments, deadline=None):
        tasks = enumerate(arguments)
        if self.seed is not None:
            tasks = list(tasks)
            np.random.default_rng(self.seed).shuffle(tasks)
        for index, task in tasks:
            self.calls.append(task)
            try:
                result = getattr(self.job, method)(*task)
            except ValueError as error:
                result = Failure(f"ValueError: {error}")
            if deadline is not None and time.monotonic() > deadline:
                return
            yield index, result


class Notebook(dict):
    put = dict.__setitem__


def search(space=SPACE, job=None, workers=None, journal=None, folds=4, seed=0, **options):
    job = job or Bowl()
    deadline = options.pop("deadline", None)
    # Not an Observer, whose imports would slow the start of every worker.
    observer = SimpleNamespace(progress=options.pop("progress", lambda *_: None))
    journal = Notebook() if journal is None else journal
    settings, workers = SearchSettings(**options), workers or Inline(job)
    return run_search(
        Space.parse(space), settings, seed, folds, job, workers, journal, observer, deadline
    )


def standings(result):
    return [[t.candidate.id, t.status, t.round, t.loss, t.error] for t in result.trials]


def fits(log):
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
