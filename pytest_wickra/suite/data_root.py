"""The folder of a suite's datasets, outside which it reads nothing, and their pins."""

import glob
import json
import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pytest_wickra.datasets.cache import split_fragment
from pytest_wickra.errors import DatasetError, MissingDatasetError, did_you_mean
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.store.document import Document
from pytest_wickra.store.writes import Write
from pytest_wickra.support.files import discard_leftovers, shown_path

PINS_FILE = "MANIFEST.json"
MOST_TABLES = 10_000
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ENDINGS = re.compile(r"(\.sim)?\.[^.]*?(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)


def find_data_root(suite_path: Path, configured: Path | None) -> Path:
    """As configured, else the nearest `datasets/` from the suite upward, else its folder."""
    if configured:
        return configured.resolve()
    folder = suite_path.absolute().parent.resolve()
    for parent in (folder, *folder.parents):
        if (parent / "datasets").is_dir():
            return (parent / "datasets").resolve()
    return folder


@lru_cache(maxsize=256)
def normal_ref(dataset_ref: str) -> str:
    """One spelling per file, the same on every platform."""
    return posixpath.normpath(dataset_ref.replace("\\", "/"))


def dataset_path(data_root: Path, dataset_ref: str) -> Path:
    """The file that a case names, with its `#fragment`. `data_root` must be a resolved path."""
    # The text is judged first, so that an outside path is not even looked at.
    if _leaves_root(dataset_ref):
        raise _outside(dataset_ref, data_root)
    file_ref, _ = split_fragment(data_root, normal_ref(dataset_ref))
    path = data_root / file_ref
    try:
        if not path.resolve().is_relative_to(data_root):
            raise _outside(dataset_ref, data_root)
        if path.exists():
            return data_root / normal_ref(dataset_ref)
        neighbours = [file.name for file in path.parent.glob("*")]
    except (OSError, RuntimeError) as error:  # A name too long, or a loop of links.
        raise DatasetError(f"the dataset {dataset_ref!r} cannot be opened: {error}") from None
    raise MissingDatasetError(
        f"the dataset {dataset_ref!r} was not found in the data root, {shown_path(data_root)}"
        + did_you_mean(path.name, neighbours)
    )


def fits_pattern(ref: str, pattern: str) -> bool:
    """The same on every platform: case matters, and brackets stand for themselves."""
    return _as_regex(pattern).fullmatch(ref) is not None


def refs_by_stem(data_root: Path, pattern: str) -> dict[str, str]:
    """The files that a pattern names, in the order of their stems. Hidden ones are left out."""
    if _leaves_root(pattern):
        raise _outside(pattern, data_root)
    pattern, fragment = split_fragment(data_root, normal_ref(pattern))
    refs: dict[str, str] = {}
    found = glob.glob(pattern.replace("[", "[[]"), root_dir=data_root, recursive=True)
    for ref in sorted(set(map(normal_ref, found))):
        name = posixpath.basename(ref)
        # Excel keeps `~$prices.xlsx` beside a workbook that is open.
        is_litter = ref == PINS_FILE or name.startswith("~$")
        if is_litter or not fits_pattern(ref, pattern) or (data_root / ref).is_dir():
            continue
        if (other := refs.setdefault(stem := _ENDINGS.sub("", name), ref)) != ref:
            raise DatasetError(f"{other} and {ref} would both be the table {stem!r}")
        if len(refs) > MOST_TABLES:
            raise DatasetError(f"{pattern!r} names more than the limit of {MOST_TABLES:,} files")
    if not refs:
        where = f"the data root, {shown_path(data_root)}"
        raise MissingDatasetError(f"no file in {where}, fits {pattern!r}")
    return {stem: f"{ref}#{fragment}" if fragment else ref for stem, ref in sorted(refs.items())}


@lru_cache(maxsize=256)
def _as_regex(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern)
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts))


def _leaves_root(ref: str) -> bool:
    return normal_ref(ref).split("/")[0] == ".." or bool(PureWindowsPath(normal_ref(ref)).anchor)


def _outside(ref: str, data_root: Path) -> DatasetError:
    return DatasetError(f"the dataset {ref!r} leads outside the data root, {shown_path(data_root)}")


class Pins:
    """`MANIFEST.json`: the blake3 of each dataset's bytes. A project need not keep one."""

    def __init__(self, data_root: Path) -> None:
        path = data_root / PINS_FILE
        # Where file names ignore case, somebody's `manifest.json` answers to our name too.
        is_kept = path.is_file() and any(file.name == PINS_FILE for file in data_root.iterdir())
        self._file = Document.read(path) if is_kept else None
        self._pins = _parse_pins(self._file) if self._file else {}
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


def _parse_pins(document: Document) -> dict[str, str]:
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
