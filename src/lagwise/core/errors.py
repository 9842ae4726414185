"""The one kind of error that users are meant to see."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import urlsplit

from lagwise.core.redaction import printable, redact


class LagwiseError(Exception):
    """A fault in settings, data or a run folder. Its message says what, where and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(redact(message)))


def describe(error: BaseException) -> str:
    """Return any error as a message for the user."""
    if isinstance(error, LagwiseError):
        return str(error)
    if lacks_openmp(error):
        return "LightGBM and XGBoost need OpenMP, which macOS lacks. Run: brew install libomp"
    return redact(f"{type(error).__name__}: {error}")


def lacks_openmp(error: BaseException) -> bool:
    return "Library not loaded" in str(error) and "libomp" in str(error)


def suggest(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean ...?' for the nearest known name, or nothing."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def install_advice(extra: str) -> str:
    """Return the sentence that says how to add an extra, from where this copy was installed.

    It never names the project alone, because that name is not ours on the public index.
    """
    from importlib.metadata import distributions
    from urllib.request import url2pathname

    records = (found.read_text("direct_url.json") for found in distributions(name="lagwise"))
    origin = json.loads(next(records, None) or "{}")  # PEP 610
    url = urlsplit(origin.get("url", ""))
    if vcs := origin.get("vcs_info"):
        source = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
        return f'Run: pip install "lagwise[{extra}] @ {source}"'
    if url.scheme == "file" and (path := Path(url2pathname(url.path))).exists():
        editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
        return f'Run: pip install {editable}"{path}[{extra}]"'
    return f'In your clone of Lagwise, run: pip install ".[{extra}]"'
