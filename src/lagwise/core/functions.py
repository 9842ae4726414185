"""The user's own functions, which settings name by their module."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from lagwise.core.errors import LagwiseError


def function_name(function: Any) -> Any:
    """A function's full name. Anything else is left as it is."""
    return f"{function.__module__}.{function.__qualname__}" if callable(function) else function


def own_function(key: str, name: str) -> Callable[..., Any]:
    """The function that the setting `key` names."""
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LagwiseError(
            f"{key}: {name} cannot be imported ({error}). Define it at the top level of a module "
            "in the working folder or the environment, and give its full name, as in mine.spread."
        ) from None
    if not callable(found):
        raise LagwiseError(f"{key}: {name} is not a function.")
    return found
