"""Tells secrets in parameters and in text, so that none is stored or shown."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

NOT_TRACKED = ", not tracked>"
SECRET = f"<secret{NOT_TRACKED}"

# These are matched against a name's words, in lower case with a space on either side of each.
_SECRET_NAME = re.compile(
    r"(pass ?(word|wd|phrase|code)|pwd|secret|credential|authorization|cookie|mnemonic|seed ?phrase"
    r"|(api|access|app|auth|bearer|bot|client|consumer|licen[sc]e|private|refresh|signing"
    r"|subscription) ?(key|token)|session ?token| pw| cred| login|^ (basic ?|o)?auth)s?(id)? "
    r"|(?<! low)(?<! high)(?<! band)(?<! first)(?<! second) pass $"
)
# These hold a ticker or a column as often as a secret, so the value decides.
_DOUBTFUL_NAME = re.compile(r"(key|token|sig|signature|jwt)s? ")
_NO_SECRET = re.compile(
    r".{0,7}|\D{0,15}"  # stETH, close
    r"|[a-z]{0,3}\d*[A-Z]{1,10}\d{0,3}([-/:._, ]+[A-Z0-9]{1,8})*"  # 1000PEPE/USDT:USDT
    r"|[A-Za-z]{1,12}\d{0,3}([_ ][A-Za-z]{0,12}\d{0,3}[a-z]?)+"  # momentum_12m
    r"|0x[0-9a-fA-F]{40}"  # A contract's address.
)
_LOGIN_IN_URL = re.compile(r"(?<=://)(?:[^\s/:@<]*:(?!\d+/)\S*|[^\s/<]+)(?=@)|^\w+:[^\s/]+(?=@)")
_KEY_IN_TEXT = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY.*|(?<=Bearer )[\w.~+/=-]+", re.DOTALL)
_URL = re.compile(r"://[^\s/]+/\S+")
_KEY_IN_PATH = re.compile(r"(?<=[/:])(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{20})[\w-]+(?![\w.-])")
# As in a query, a connection string, a header or JSON.
_ASSIGNMENT = re.compile(
    r"""\b([\w-]{1,40})["'\]]*(?:: \w+ =|\s*[=:])\s*("[^"]*"|'[^']*'|[^\s&;,'"<)/]+)"""
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A shorter one would be found in texts that have nothing to do with it.
_SHORTEST_SOUGHT = 6


def is_secret(name: str, value: object) -> bool:
    # A float is a weight, be its ticker COOKIE or SECRET.
    if value is None or isinstance(value, bool | float) or (isinstance(value, str) and not value):
        return False
    words = f" {' '.join(_WORD.findall(name)).lower()} "
    if _SECRET_NAME.search(words):
        return True
    texts = value if isinstance(value, list | tuple) else [value]
    return bool(_DOUBTFUL_NAME.search(words)) and any(
        isinstance(text, str) and not _NO_SECRET.fullmatch(text) for text in texts
    )


def without_secrets(value: Any) -> Any:
    """A copy of plain JSON."""
    if type(value) is dict:
        return {
            without_secrets(name): SECRET if is_secret(name, member) else without_secrets(member)
            for name, member in value.items()
        }
    if type(value) is list:
        return [
            SECRET if _is_named(value, at) else without_secrets(value[at])
            for at in range(len(value))
        ]
    if type(value) is str:
        for secret in sorted(_secrets_in_text(value), key=len, reverse=True):
            value = re.sub(rf"(?<![\w-]){re.escape(secret)}(?![\w-])", SECRET, value)
    return value


def secrets_in(value: object, is_secret_itself: bool = False, depth: int = 8) -> Iterator[str]:
    """The texts of the secrets in a test's parameters, as they were given."""
    members: list[tuple[object, bool]] = []
    if isinstance(value, str):
        found = [value] if is_secret_itself else _secrets_in_text(value)
        yield from (text for text in found if len(text) >= _SHORTEST_SOUGHT)
    elif isinstance(value, Mapping):
        members = [(member, is_secret(str(key), member)) for key, member in value.items()]
    elif isinstance(value, list | tuple):
        members = [(item, _is_named(value, at)) for at, item in enumerate(value)]
    elif dataclasses.is_dataclass(value):
        given = [(each, getattr(value, each.name, None)) for each in dataclasses.fields(value)]
        members = [(it, not each.repr or is_secret(each.name, it)) for each, it in given]
    for member, is_hidden in members if depth else ():
        yield from secrets_in(member, is_hidden or is_secret_itself, depth - 1)


def hide(secrets: Iterable[str], text: str) -> str:
    """Without these, also where the text is JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        in_json = msgspec.json.encode(secret).decode()[1:-1]
        text = text.replace(in_json, SECRET).replace(secret, SECRET)
    return text


def _is_named(items: Sequence[object], at: int) -> bool:
    """Whether the item before names this one a secret: a flag, or the first half of a header."""
    name, value = items[at - 1] if at else None, items[at]
    if type(name) is not str:
        return False
    # Two tickers are a pair too, and one may be called COOKIE.
    is_header = len(items) == 2 and not _NO_SECRET.fullmatch(str(value))
    return (name.startswith("-") or is_header) and is_secret(name, value)


def _secrets_in_text(text: str) -> Iterator[str]:
    yield from _KEY_IN_TEXT.findall(text)
    yield from _LOGIN_IN_URL.findall(text)
    for url in _URL.findall(text):
        yield from _KEY_IN_PATH.findall(url)
    for name, quoted in _ASSIGNMENT.findall(text):
        value = quoted.strip("'\"")
        is_in_query = re.search(rf"[?&]{name}=", text) and _DOUBTFUL_NAME.match(f"{name.lower()} ")
        is_ticker = value.isupper() and value.isalpha()
        if value not in ("", SECRET) and (
            is_secret(name, value) or (is_in_query and not is_ticker)
        ):
            yield value
