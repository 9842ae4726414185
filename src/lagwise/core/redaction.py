"""Keeps credentials and terminal control codes out of the text that is saved or shown."""

import re
from urllib.parse import unquote

MASK = "***"

# A path made of a URL has one slash left. A password may hold any sign, even @ or a slash.
_URL = re.compile(r"\b([a-z][a-z0-9+.-]+:[/\\]{1,2})(\S+)", re.IGNORECASE)
_LOGIN = re.compile(r"^(?:[^/\\@:]*:(?P<password>.*)|(?P<token>[^/\\]+))@")
_QUERY_VALUE = re.compile(r"([?&;#][^=&;?]+=)([^&;]+)")
_SECRET_NAME = re.compile(
    r"(^|[\W_])(pass(word|wd)?|pwd|secret|token|sig(nature)?|(api|access|secret)[_-]?key)=?$", re.I
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def redact_url(url: str) -> str:
    """Mask a URL's login and every value of its query, since a token may go by any name."""
    scheme, mark, rest = url.partition("://")
    return scheme + mark + _masked(rest) if mark else url


def redact(text: str, url: str | None = None) -> str:
    """Mask every URL in a message, and the secrets of `url` even where they stand alone."""
    for secret in sorted(_secrets(url or ""), key=len, reverse=True):
        text = text.replace(secret, MASK).replace(unquote(secret), MASK)
    return _URL.sub(lambda found: found[1] + _masked(found[2]), text)


def is_credential(key: str, text: str) -> bool:
    """Whether a setting is named like a secret, or is a URL that holds one."""
    return bool(_SECRET_NAME.search(key) or _secrets(text))


def printable(text: str, encoding: str = "utf-8") -> str:
    """Write control codes, and characters that the encoding lacks, as backslash escapes."""
    inert = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return inert.encode(encoding, "backslashreplace").decode(encoding)


def _masked(address: str) -> str:
    return _QUERY_VALUE.sub(rf"\1{MASK}", _LOGIN.sub(f"{MASK}@", address))


def _secrets(url: str) -> list[str]:
    address = url.partition("://")[2]
    secrets = [value for name, value in _QUERY_VALUE.findall(address) if _SECRET_NAME.search(name)]
    login = _LOGIN.match(address)
    return [*secrets, *filter(None, login.groups() if login else ())]
