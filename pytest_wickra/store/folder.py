"""`NAME.frozen/`: a file for each case and variant, which holds nothing of any other."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pytest_wickra.errors import SuiteError
from pytest_wickra.model import Expectation
from pytest_wickra.store.document import Document
from pytest_wickra.store.frame_files import frame_writes, with_frame_files
from pytest_wickra.store.frozen_file import (
    ENDING,
    VARIANT_MARK,
    FrozenFile,
    file_stem,
    file_suffix,
    parse_frozen,
    render_frozen,
)
from pytest_wickra.store.writes import Write
from pytest_wickra.support.files import shown_path
from pytest_wickra.support.layout import is_expectation


class Unclaimed(NamedTuple):
    """A file of ours that is named after none of the cases."""

    path: Path
    # None if it is damaged.
    content: FrozenFile | None

    @property
    def name(self) -> str:
        if self.content is None:
            return self.path.name
        return self.content.id if self.has_own_name else _stem(self.path.name)

    @property
    def has_own_name(self) -> bool:
        """A file that was copied by hand still has the id of its original inside."""
        return self.content is not None and file_stem(self.content.id) == _stem(self.path.name)

    @property
    def test(self) -> str:
        return self.content.fingerprint.test if self.content and self.content.fingerprint else ""


class Folder:
    """It lists the files once, so after a write it takes a new one to see the change."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unclaimed = cache(self._read_unclaimed)

    def load(self, case_id: str, variant: str | None, former_id: str = "") -> Expectation | None:
        """From the case's own file, or else from the one that it had before it was renamed."""
        suffix = file_suffix(variant)
        for stem in map(file_stem, filter(None, (case_id, former_id))):
            if suffix in self._suffixes.get(stem, ()):
                path = self.path / (stem + suffix)
                return with_frame_files(_read(path).expectation(variant), path)
        return None

    def plain_file(self, case_id: str) -> Path:
        return self.path / (file_stem(case_id) + ENDING)

    def has_file(self, case_id: str) -> bool:
        return ENDING in self._suffixes.get(file_stem(case_id), ())

    def unclaimed(self, case_ids: Iterable[str]) -> list[Unclaimed]:
        """Other people's files are not among them."""
        claimed = set(map(file_stem, case_ids)) if self._suffixes else set()
        stems = sorted(self._suffixes.keys() - claimed)
        return [file for stem in stems for file in self._unclaimed(stem)]

    def writes(
        self,
        case_id: str,
        by_variant: Mapping[str | None, Expectation | None],
        former_id: str = "",
        test: str = "",
    ) -> list[Write]:
        """What sets these expectations, deletes those that are None, and follows a rename."""
        stem, ids = file_stem(case_id), (case_id,)
        former = file_stem(former_id) if former_id else ""
        former_suffixes, own = self._suffixes.get(former, set()), self._suffixes.get(stem, set())
        files = {suffix: self._moved(former + suffix, test) for suffix in former_suffixes - own}
        new = {file_suffix(variant): (variant, each) for variant, each in by_variant.items()}
        files |= new
        writes = []
        # The plain file comes last, since a case that has one looks for no former files.
        for suffix in sorted(files, key=lambda suffix: (suffix == ENDING, suffix)):
            path, (variant, expectation) = self.path / (stem + suffix), files[suffix]
            if expectation is None:
                writes.append(Write.deleting(path, ids))
                continue
            writes += frame_writes(expectation, path, ids)
            document = Document.read(path) if path.exists() else Document(path, b"")
            text = render_frozen(case_id, variant, expectation)
            if not _is_same_but_for_layout(document.text, text):
                writes.append(Write(document, document.with_text(text), ids, ids * (suffix in new)))
        gone = (self.path / (former + suffix) for suffix in sorted(former_suffixes))
        return writes + [Write.deleting(path, ids) for path in gone]

    def _moved(self, name: str, test: str) -> tuple[str | None, Expectation | None]:
        file = _read(self.path / name)
        # A file's name says which variant it is. Its text may not, after a move by hand.
        variant = file.variant if VARIANT_MARK in name else None
        fingerprint = file.fingerprint and replace(file.fingerprint, test=test)
        expectation = replace(file.expectation(variant), fingerprint=fingerprint)
        return variant, with_frame_files(expectation, self.path / name)

    def _read_unclaimed(self, stem: str) -> list[Unclaimed]:
        files = []
        for path in (self.path / (stem + suffix) for suffix in sorted(self._suffixes[stem])):
            try:
                files.append(Unclaimed(path, _read(path)))
            except SuiteError:
                files += [Unclaimed(path, None)] if is_expectation(path) else []
        return files

    @cached_property
    def _suffixes(self) -> dict[str, set[str]]:
        """The names of the files, by stem."""
        suffixes = defaultdict(set)
        for name in _json_names(self.path):
            suffixes[_stem(name)].add(name.removeprefix(_stem(name)))
        return dict(suffixes)


def _read(path: Path) -> FrozenFile:
    return parse_frozen(Document.read(path))


def _stem(name: str) -> str:
    return name.removesuffix(ENDING).partition(VARIANT_MARK)[0]


def _json_names(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise SuiteError(f"{shown_path(folder)}: cannot be read: {error.strerror}") from None
    return [name for name in names if name.endswith(ENDING) and not name.startswith(".")]


def _is_same_but_for_layout(old: bytes, new: bytes) -> bool:
    """So that a formatter and bless do not take turns rewriting a file."""
    try:
        return msgspec.json.format(old, indent=-1) == msgspec.json.format(new, indent=-1)
    except msgspec.DecodeError:
        return False
