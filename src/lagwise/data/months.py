"""Month names of other languages in English, from the Unicode CLDR by way of Babel."""

import re
import unicodedata
from functools import cache
from itertools import product
from typing import Literal

import pandas as pd
from babel.dates import get_day_names, get_month_names

from lagwise.core.words import MONTHS

_LANGUAGES = "en de de_AT fr es it pt nl sv da nb fi pl cs sk hu ro hr sl tr el ru uk bg id ca"
_WIDTHS: tuple[Literal["wide", "abbreviated"], ...] = ("wide", "abbreviated")
_CONTEXTS: tuple[Literal["format", "stand-alone"], ...] = ("format", "stand-alone")
_WORD = re.compile(r"([^\W\d_]{3,})\.?")
_FILLERS = re.compile(r"(?i)\b(?:del?|de l|d)\b['’]?|(?<=\d)(?:er|º)\b|\s[гrр]\.?$|(?<=\d)\.(?= )")


def in_english(text: pd.Series) -> pd.Series:
    """The dates with English months, by the language that knows the most of their words."""
    words = {_plain(word) for word in _WORD.findall(" ".join(text))}
    if not text.str.contains(r"\d").any() or words <= _vocabulary("en").keys() | {"utc", "gmt"}:
        return text
    known = {language: words & _vocabulary(language).keys() for language in _LANGUAGES.split()}
    most = max(map(len, known.values()))
    if len(known["en"]) == most:
        return text
    best = [_vocabulary(language) for language, own in known.items() if len(own) == most]
    # A word on which those languages differ is left as it is, and so refused.
    meanings = {word: {own[word] for own in best if word in own} for word in words}
    english = {word: min(own) for word, own in meanings.items() if len(own) == 1}

    def translated(cell: str) -> str:
        cell = _WORD.sub(lambda found: english.get(_plain(found[1]), found[0]), cell)
        return " ".join(_FILLERS.sub("", cell).split()).strip(" ,")

    return text.map(translated).astype(text.dtype)


@cache
def _vocabulary(language: str) -> dict[str, str]:
    """Months by any beginning that only one of them has, and weekdays, which stand for nothing."""
    months: dict[str, set[str]] = {"mrz": {"Mar"}} if language == "de" else {}
    days: dict[str, str] = {}
    for width, context in product(_WIDTHS, _CONTEXTS):
        days |= {_plain(day): "" for day in get_day_names(width, context, language).values()}
        for number, name in get_month_names(width, context, language).items():
            word = _plain(name.split()[-1])
            for length in range(3, len(word) + 1):
                months.setdefault(word[:length], set()).add(MONTHS[number - 1])
    return days | {word: min(own) for word, own in months.items() if len(own) == 1}


def _plain(word: str) -> str:
    """Without case, accents or a full stop."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", word.casefold())))
