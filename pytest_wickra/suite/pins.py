"""`MANIFEST.json`: the blake3 of each dataset's bytes."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store.document import Document
from pytest_wickra.store.writes import Write
from pytest_wickra.suite.data_root import PINS_FILE, normal_ref
from pytest_wickra.support.files import discard_leftovers


class Pins:
    """Those of one data root. A project need not keep any."""

    def __init__(self, data_root: Path) -> None:
        path = data_root / PINS_FILE
        # Where file names ignore case, somebody's `manifest.json` answers to our name too.
        is_kept = path.is_file() and any(file.name == PINS_FILE for file in data_root.iterdir())
        self._file = Document.read(path) if is_kept else None
        self._pins = _parse(self._file) if self._file else {}
        # On macOS and Windows, `Btc.csv` opens `BTC.csv`, and must not slip past its pin.
        self._in_any_case = {ref.casefold(): pin for ref, pin in self._pins.items()}

    def get(self, dataset_ref: str) -> str | None:
        ref = normal_ref(dataset_ref)
        return self._pins.get(ref) or self._in_any_case.get(ref.casefold())

    def lacks(self, dataset_ref: str) -> bool:
        """Whether the project keeps pins, but none of this name."""
        return self._file is not None and normal_ref(dataset_ref) not in self._pins

    def writes(self, new_pins: Mapping[str, str]) -> list[Write]:
        """What sets these pins. The names keep their order, which stays sorted if it was."""
        if (document := self._file) is None:
            return []
        pins = {name: document.value(member) for name, member in document.members().items()}
        was_sorted = list(pins) == sorted(pins)
        spelling = {normal_ref(name): name for name in pins}
        pins |= {spelling.get(ref, ref): new_pins[ref] for ref in sorted(new_pins)}
        text = json.dumps(pins, indent=2, ensure_ascii=False, sort_keys=was_sorted) + "\n"
        discard_leftovers(document.path)
        return [Write(document, document.with_text(text.encode()))]


def _parse(document: Document) -> dict[str, str]:
    pins = {}
    for name, member in document.members().items():
        pin = document.value(member)
        if not isinstance(pin, str) or not re.fullmatch("[0-9a-fA-F]{64}", pin):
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
