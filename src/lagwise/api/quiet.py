"""Keeps the libraries' noise, and their changes to global state, away from the caller."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lagwise.core.errors import LagwiseError, describe, lacks_openmp


@contextmanager
def quiet() -> Iterator[None]:
    """Merely importing some libraries adds warning filters and log handlers: undo that too."""
    root = logging.getLogger()
    level, handlers, disabled = root.level, root.handlers[:], root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # A library may put a filter of its own in front of ours.
            warnings.showwarning = lambda *_, **__: None
            yield
    except Exception as error:
        if lacks_openmp(error):
            raise LagwiseError(describe(error)) from error
        raise
    finally:
        logging.disable(disabled)
        root.setLevel(level)
        root.handlers[:] = handlers
