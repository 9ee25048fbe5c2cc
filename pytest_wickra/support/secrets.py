"""Tells secrets in parameters and in text, so that none is stored or shown."""

import re
from collections.abc import Iterator
from typing import Any

NOT_TRACKED = ", not tracked>"
SECRET = f"<secret{NOT_TRACKED}"

# By how a name ends, with its words run together.
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase|code)|pwd|secret|credentials?|authorization|cookies?|mnemonic|seedphrase"
    r"|(api|access|app|auth|bearer|bot|client|consumer|licen[sc]e|private|refresh|secret|session"
    r"|signing|subscription)(key|token)s?(id)?)$|^(basic|o)?auth$"
)
# These hold a ticker or a column as often as a secret, so the value decides.
_DOUBTFUL_NAME = re.compile(r"(key|token|pass|sig|signature|jwt)s?$")
_NO_SECRET = re.compile(
    r".{0,7}|\D{0,15}"  # stETH, close
    r"|[A-Z0-9]{1,12}([-/:._][A-Z0-9]{1,8})*"  # 1000PEPE/USDT:USDT
    r"|[a-z]{1,12}\d{0,3}(_[a-z]{0,12}\d{0,3}[a-z]?)+"  # momentum_12m
    r"|0x[0-9a-fA-F]{40}"  # A contract's address.
)
_LOGIN_IN_URL = re.compile(r"(?<=://)(?:[^\s/:@<]*:(?!\d+/)\S*|[^\s/<]+)(?=@)")
_URL = re.compile(r"://[^\s/]+/\S+")
_KEY_IN_PATH = re.compile(r"(?<=[/:])(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{20})[\w-]+(?![\w.-])")
# As in a query or a connection string.
_ASSIGNMENT = re.compile(r"\b([\w-]{1,40})=([^\s&;,'\"<)]+)")


def is_secret(name: str, value: object) -> bool:
    if value is None or isinstance(value, bool) or (isinstance(value, str) and not value):
        return False
    letters = re.sub("[^a-z]", "", name.lower())
    if _SECRET_NAME.search(letters):
        return True
    return bool(
        isinstance(value, str)
        and _DOUBTFUL_NAME.search(letters)
        and not _NO_SECRET.fullmatch(value)
    )


def without_secrets(value: Any) -> Any:
    """A copy of plain JSON."""
    if type(value) is dict:
        return {
            name: SECRET if is_secret(name, member) else without_secrets(member)
            for name, member in value.items()
        }
    if type(value) is list:
        is_named = len(value) == 2 and type(value[0]) is str and _is_secret_pair(*value)
        return [value[0], SECRET] if is_named else list(map(without_secrets, value))
    if type(value) is str and ("=" in value or "://" in value):
        for secret in sorted(_secrets_in_text(value), key=len, reverse=True):
            value = re.sub(rf"(?<=[/:=]){re.escape(secret)}(?![\w-])", SECRET, value)
    return value


def _is_secret_pair(name: str, value: object) -> bool:
    """Such as a header. Two tickers are a pair too, and one may be called COOKIE."""
    return is_secret(name, value) and not _NO_SECRET.fullmatch(str(value))


def _secrets_in_text(text: str) -> Iterator[str]:
    yield from _LOGIN_IN_URL.findall(text)
    for url in _URL.findall(text):
        yield from _KEY_IN_PATH.findall(url)
    for name, value in _ASSIGNMENT.findall(text):
        is_in_query = re.search(rf"[?&]{name}=", text) and _DOUBTFUL_NAME.fullmatch(name.lower())
        if is_secret(name, value) or (is_in_query and not (value.isupper() and value.isalpha())):
            yield value
