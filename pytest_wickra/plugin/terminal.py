"""Text that the terminal can take."""

import sys

from pytest_wickra.explain.words import printable


def for_terminal(text: str) -> str:
    """pytest escapes a whole message, line breaks too, if one character does not fit."""
    text = "\n".join(map(printable, text.split("\n")))
    encoding = getattr(sys.__stdout__, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.replace("→", "->").encode(encoding, "backslashreplace").decode(encoding)
    return text
