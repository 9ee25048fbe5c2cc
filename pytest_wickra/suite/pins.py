"""`MANIFEST.json`: the blake3 of each dataset's bytes."""

import json
from collections.abc import Mapping
from pathlib import Path

from pytest_wickra.canonical import hash_bytes
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.suite.document import Document, Edit
from pytest_wickra.suite.fields import is_hash

PINS_FILE = "MANIFEST.json"


def read_pins(data_root: Path) -> dict[str, str] | None:
    """The pins by dataset, or None where the project keeps none."""
    path = data_root / PINS_FILE
    # Where file names ignore case, somebody's `manifest.json` answers to our name too.
    if not path.is_file() or all(file.name != PINS_FILE for file in data_root.iterdir()):
        return None
    return parse_pins(Document.read(path))


def parse_pins(document: Document) -> dict[str, str]:
    pins = {}
    for name, member in document.members().items():
        pin = document.value(member)
        if not is_hash(pin):
            raise document.error(member.start, f"the pin of {name!r} must be 64 hex digits")
        pins[normal_ref(name)] = pin.lower()
    return pins


def matches_pin(path: Path, file_digest: str, pin: str) -> bool:
    """Whether the file that was read as `file_digest` is the pinned one, line ends aside."""
    if file_digest == pin:
        return True
    data = path.read_bytes()
    with_lf = data.replace(b"\r\n", b"\n")
    checkouts = (with_lf, with_lf.replace(b"\n", b"\r\n"))
    return hash_bytes(data) == file_digest and pin in map(hash_bytes, checkouts)


def with_pins(document: Document, new_pins: Mapping[str, str]) -> bytes:
    """The file with these pins set. Its names keep their order, which stays sorted if it was."""
    pins = {name: document.value(member) for name, member in document.members().items()}
    was_sorted = list(pins) == sorted(pins)
    spelling = {normal_ref(name): name for name in pins}
    pins |= {spelling.get(ref, ref): new_pins[ref] for ref in sorted(new_pins)}
    text = json.dumps(pins, indent=2, ensure_ascii=False, sort_keys=was_sorted) + "\n"
    return document.edited([Edit(0, len(document.text), text.encode())])
