"""`suite.frozen/`: a file for each case and variant, which holds nothing of any other."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_wickra.errors import SuiteError
from pytest_wickra.expectation import Expectation
from pytest_wickra.store.frozen_file import (
    ENDING,
    VARIANT_MARK,
    FrozenFile,
    file_stem,
    file_suffix,
    parse_frozen,
    render_frozen,
)
from pytest_wickra.store.renames import likeness, names_same_tables
from pytest_wickra.store.written import Written
from pytest_wickra.suite.document import Document
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.recognise import any_parameters, frozen_folder, is_expectation
from pytest_wickra.support.files import discard_leftovers, shown_path


class FolderStore:
    def __init__(self, suite: Suite) -> None:
        self.path = frozen_folder(suite.path)
        self._suite = suite
        self._is_ready_to_write = False
        # Unclaimed files that cannot be read. `_unclaimed` finds them.
        self._damaged: list[tuple[str, str]] = []

    def load(self, case_id: str, variant: str | None = None) -> Expectation | None:
        """From the case's own file, or else from the one that it had before it was renamed."""
        suffix = file_suffix(variant)
        for stem in (file_stem(case_id), self._former_stems.get(case_id, "")):
            if suffix in self._suffixes.get(stem, ()):
                return self._read(stem + suffix).expectation(variant)
        return None

    def has_file(self, case_id: str) -> bool:
        return ENDING in self._suffixes.get(file_stem(case_id), ())

    def was_renamed(self, case_id: str) -> bool:
        return case_id in self._former_stems

    def orphans(self) -> list[str]:
        # A file that was copied by hand still has the id of its original inside.
        names = (
            file.id if file_stem(file.id) == stem else stem
            for stem, files in self._orphaned().items()
            for file in files.values()
        )
        return sorted({*names, *(stem + suffix for stem, suffix in self._damaged)})

    def prune(self, written: Written) -> None:
        for stem, files in self._orphaned().items():
            for suffix in files:
                self._delete(stem, suffix, written)
        for stem, suffix in self._damaged:
            self._delete(stem, suffix, written)

    def save(
        self, case_id: str, variant: str | None, expectation: Expectation, written: Written
    ) -> None:
        text = render_frozen(case_id, variant, expectation)
        self._write(file_stem(case_id), file_suffix(variant), text, written)

    def delete(self, case_id: str, variant: str | None, written: Written) -> None:
        self._delete(file_stem(case_id), file_suffix(variant), written)

    def follow_rename(self, case_id: str, written: Written) -> None:
        """The plain file comes last, since a case that has one looks for no former files."""
        if (former := self._former_stems.get(case_id)) is None:
            return
        files = self._unclaimed[former]
        # A file's name says which variant it is. Its text may not, after a move by hand.
        for suffix in sorted(files, key=lambda suffix: suffix == ENDING):
            if suffix not in self._suffixes[file_stem(case_id)]:
                variant = None if suffix == ENDING else files[suffix].variant
                text = render_frozen(case_id, variant, files[suffix].expectation(variant))
                self._write(file_stem(case_id), suffix, text, written)
        for suffix in files:
            self._delete(former, suffix, written)

    def _read(self, name: str) -> FrozenFile:
        return parse_frozen(Document.read(self.path / name))

    def _write(self, stem: str, suffix: str, text: bytes, written: Written) -> None:
        if not self._is_ready_to_write:
            self.path.mkdir(exist_ok=True)
            discard_leftovers(self.path)
            self._is_ready_to_write = True
        path = self.path / (stem + suffix)
        document = Document.read(path) if path.exists() else Document(path, b"")
        if not _is_same_but_for_layout(document.text, text):
            written.save(document, document.with_text(text))
        self._suffixes[stem].add(suffix)

    def _delete(self, stem: str, suffix: str, written: Written) -> None:
        if suffix in self._suffixes[stem]:
            written.delete(self.path / (stem + suffix))
            self._suffixes[stem].remove(suffix)

    def _may_be_orphan(self, file: FrozenFile) -> bool:
        """`test_x.py` and `test_x.json` would share this folder."""
        test = file.provenance.test if file.provenance else ""
        is_finished = self._suite.unfinished_tests.isdisjoint([test, any_parameters(test)])
        return bool(test) == self._suite.is_test_module and is_finished

    def _orphaned(self) -> dict[str, dict[str, FrozenFile]]:
        adopted = set(self._former_stems.values())
        return {stem: files for stem, files in self._unclaimed.items() if stem not in adopted}

    @cached_property
    def _suffixes(self) -> dict[str, set[str]]:
        """The names of the files, by stem."""
        suffixes = defaultdict(set)
        for name in _json_names(self.path):
            stem = name.removesuffix(ENDING).partition(VARIANT_MARK)[0]
            suffixes[stem].add(name.removeprefix(stem))
        return suffixes

    @cached_property
    def _unclaimed(self) -> dict[str, dict[str, FrozenFile]]:
        """By stem and suffix, those that no case is named after. Others' files are left alone."""
        unclaimed: dict[str, dict[str, FrozenFile]] = defaultdict(dict)
        claimed = {file_stem(case.id) for case in self._suite.cases} if self._suffixes else set()
        for stem in sorted(self._suffixes.keys() - claimed):
            for suffix in sorted(self._suffixes[stem]):
                try:
                    if self._may_be_orphan(file := self._read(stem + suffix)):
                        unclaimed[stem][suffix] = file
                except SuiteError:
                    if not self._suite.is_test_module and is_expectation(
                        self.path / (stem + suffix)
                    ):
                        self._damaged.append((stem, suffix))
        return {stem: files for stem, files in unclaimed.items() if files}

    @cached_property
    def _former_stems(self) -> dict[str, str]:
        """A case with no file was renamed if an unclaimed one was frozen from what it names."""
        if self._suite.is_test_module:
            return {}  # Nothing that a test states tells it from another.
        candidates = defaultdict(list)
        for stem, files in self._unclaimed.items():
            if recorded := (files.get(ENDING) or next(iter(files.values()))).provenance:
                with suppress(SuiteError):
                    candidates[likeness(recorded)].append((stem, recorded))
        former = {}
        for case in self._suite.cases if candidates else ():
            fitting = [] if self.has_file(case.id) else candidates[likeness(case)]
            for stem, recorded in fitting:
                # The plain expectation of an inline case travels with it in the suite.
                has_two = self._suite.is_inline(case.id) and ENDING in self._unclaimed[stem]
                if names_same_tables(case, recorded) and not has_two:
                    former[case.id] = stem
                    fitting.remove((stem, recorded))
                    break
        return former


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
