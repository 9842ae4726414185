"""Which classes and functions a run folder may make us load."""

import re
from collections.abc import Iterable

from lagwise.core.errors import LagwiseError
from lagwise.core.forecasts import Trusted


def require_trust(classes: Iterable[str], trusted: Trusted) -> None:
    """Anything outside scikit-learn and Darts is code that the folder's author chose."""
    if trusted is None:
        return
    foreign = sorted(name for name in set(classes) - set(trusted) if not _is_library_class(name))
    if foreign:
        setting = f'"trusted=[{",".join(foreign)}]".'
        raise LagwiseError(
            f"This run's model uses {', '.join(foreign)}, and loading it runs that code. "
            f"If you trust it, add {setting}"
        )


def _is_library_class(name: str) -> bool:
    if re.fullmatch(r"(darts\.models\.)?[A-Z]\w*", name):  # looked up among Darts' own models
        return True
    if not name.startswith("sklearn.") or not name.rpartition(".")[2][:1].isupper():
        return False
    from pkgutil import resolve_name

    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return False
    # A name under sklearn may also be something that one of its modules imported.
    return isinstance(found, type) and found.__module__.split(".")[0] in ("sklearn", "_loss")
