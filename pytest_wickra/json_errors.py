"""msgspec's syntax errors, with the text at fault and a hint."""

import re
from typing import NamedTuple

_MALFORMED = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_HINTS: dict[tuple[bytes, ...], str] = {
    (b"NaN", b"Infinity"): "; write null instead",
    (b"//", b"/*", b"#"): "; JSON has no comments",
    (b"'",): "; JSON needs double quotes",
}


class Fault(NamedTuple):
    position: int
    cause: str


def syntax_fault(text: bytes, message: str) -> Fault | None:
    """None if msgspec's message names no position, as for a text that ends too early."""
    if not (found := _MALFORMED.fullmatch(message)):
        return None
    position = int(found[2])
    rest = text[position : position + 20].partition(b"\n")[0].strip()
    hint = next((hint for start, hint in _HINTS.items() if rest.startswith(start)), "")
    return Fault(position, f"{found[1]} at {rest.decode(errors='ignore')!r}{hint}")
