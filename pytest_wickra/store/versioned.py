"""Reads a file of ours that states the version of its format."""

from typing import Annotated, TypeVar

import msgspec

from pytest_wickra.errors import SuiteError
from pytest_wickra.suite.document import Document

_Content = TypeVar("_Content")


class _Header(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


def decode_versioned(
    document: Document, kind: type[_Content], newest: int, noun: str, advice: str
) -> _Content:
    """Raises SuiteError, with the advice if the file is damaged."""
    try:
        version = msgspec.json.decode(document.text, type=_Header).version
        if version > newest:
            raise document.error(0, f"a {noun} of version {version} needs a newer pytest-wickra")
        return msgspec.json.decode(document.text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        try:
            document.members()  # For a syntax error, this knows the line.
        except SuiteError as syntax_error:
            raise SuiteError(f"{syntax_error}; {advice}") from None
        raise document.error(0, f"not a valid {noun} ({error}); {advice}") from None
