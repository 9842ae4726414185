"""Lets a model hand independent parts of its work to workers, of which it knows nothing else."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from itertools import starmap
from typing import Any, TypeVar

T = TypeVar("T")
Starmap = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterable[Any]]

# Set while a job's method runs in the process that has the workers.
WORKERS: ContextVar[Starmap | None] = ContextVar("workers", default=None)


def share_out(function: Callable[..., T], arguments: Iterable[tuple[Any, ...]]) -> list[T]:
    """Each call's result, in order: from the workers if there are any, or else from here.

    `arguments` is read as workers come free, while other methods of the job may be running.
    """
    return list((WORKERS.get() or starmap)(function, arguments))
