"""The one kind of error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class LagwiseError(Exception):
    """A fault in settings, data or a run folder. Its message says what, where and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean ...?' for the nearest known name, or nothing."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
