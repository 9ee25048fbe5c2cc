"""The frozen cases of a tree, whether they lie in files or in a suite and its lock."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from msgspec.structs import replace

from pytest_wickra.comparison import stored_report
from pytest_wickra.errors import WickraError
from pytest_wickra.model import Expectation, FrameFile
from pytest_wickra.report.snapshot import Snapshot, has_frames, kept_in_files
from pytest_wickra.review.trees import Tree
from pytest_wickra.store.frozen_file import file_stem, file_suffix, parse_frozen
from pytest_wickra.suite.load import parse_suite
from pytest_wickra.suite.lock import Lock, parse_lock
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.support.files import LFS_POINTER

# `tests/test_x` is the stem of `tests/test_x.json`, of its lock, and of all in its folder.
_STEM = re.compile(r"(.+?)(?:\.frozen/[^/]+|\.lock\.json|\.json)", re.DOTALL)
_KEYS_OF_SUITE = b'"cases"', b'"strategy"'
_KEYS_OF_FROZEN_FILE = b'"version"', b'"metrics"', b'"hash"'
# By stem: the paths that it has in either tree.
Stems: TypeAlias = dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Frozen:
    tree: Tree
    # The suite or the test module.
    suite: str
    id: str
    expectation: Expectation
    # What its suite says; None for a test's, and for a file that no case of the suite claims.
    case: Case | None = None
    engine: str | None = None
    # Whether this is the plain result, standing in for a variant that has none of its own.
    is_fallback: bool = False

    @property
    def name(self) -> str:
        return f"{self.id}@{self.expectation.variant}" if self.expectation.variant else self.id

    @property
    def family(self) -> tuple[str, str]:
        """The cases of one matrix or one parametrized call have the same, and so the same rules."""
        return self.suite, re.sub(r"\[.*\]", "", self.id)

    @property
    def data_names(self) -> frozenset[str]:
        """Those of its tables, and the file of its candles."""
        fingerprint = self.expectation.fingerprint
        names = [*fingerprint.tables, fingerprint.dataset_ref] if fingerprint else []
        return frozenset(filter(None, names))

    @property
    def folder(self) -> str:
        return f"{posixpath.splitext(self.suite)[0]}.frozen/"

    @property
    def test(self) -> str:
        """Empty for a case of a suite."""
        return self.expectation.fingerprint.test if self.expectation.fingerprint else ""

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.expectation.fingerprint.params if self.expectation.fingerprint else {}

    @cached_property
    def keys(self) -> set[str]:
        """Those at the top of its report."""
        return set(self.expectation.report())

    @property
    def report(self) -> Snapshot:
        return self._stored[0]

    @property
    def lost_frames(self) -> list[str]:
        """A sentence for each large frame whose values are not at hand, without the advice."""
        if not kept_in_files(self.expectation.text()):
            return []
        return [sentence.partition(";")[0] for sentence in self._stored[1]]

    @cached_property
    def _stored(self) -> tuple[Snapshot, list[str]]:
        frozen, files = self.expectation, {}
        for digest in kept_in_files(frozen.text()):
            ending = f".{digest[:12]}.parquet"
            for path in self.tree.files:
                if path.endswith(ending) and path.startswith(self.folder):
                    files[digest] = FrameFile(path, self.tree.read(path))
                    break
        rules = frozen.fingerprint or self.case
        is_exact = bool(rules and rules.exact)
        with self.tree.named_in_errors():
            return stored_report(replace(frozen, frame_files=files), b"", frozen.form, is_exact)


def files_by_stem(old: Tree, new: Tree) -> Stems:
    """Those of each suite or test module."""
    stems = defaultdict(list)
    for path in sorted(old.files.keys() | new.files.keys()):
        if match := _STEM.fullmatch(path):
            stems[match[1]].append(path)

    def is_collected(stem: str) -> bool:
        """pytest takes a JSON file for a suite if it has the name or a store, or is asked to."""
        source = f"{stem}.json"
        if posixpath.basename(stem) == "suite" or stems[stem] != [source]:
            return True
        return old.differs(new, source) and _is_suite(old, source) and _is_suite(new, source)

    return {stem: paths for stem, paths in stems.items() if is_collected(stem)}


def _is_suite(tree: Tree, path: str) -> bool:
    try:
        return _has_keys(tree, path, _KEYS_OF_SUITE) and bool(parse_suite(tree.document(path)))
    except WickraError:
        return False


def touched_cases(tree: Tree, other: Tree, stems: Stems) -> list[Frozen]:
    """Those of each suite or test module of which a file is otherwise in the `other` tree."""
    cases = list[Frozen]()
    with tree.named_in_errors():
        for stem, paths in stems.items():
            if any(tree.differs(other, path) for path in paths):
                cases += _cases_of_stem(tree, other, stem, paths)
    return cases


def _cases_of_stem(tree: Tree, other: Tree, stem: str, paths: list[str]) -> Iterator[Frozen]:
    def is_ours(path: str, keys: tuple[bytes, ...]) -> bool:
        """A file that is ours in the other tree is ours here too, however damaged it is."""
        return path in tree.files and (_has_keys(tree, path, keys) or _has_keys(other, path, keys))

    source, cases, engine = f"{stem}.json", {}, None
    if is_ours(source, _KEYS_OF_SUITE):
        suite = parse_suite(tree.document(source))
        cases, engine = {case.id: case for case in suite.cases}, suite.engine
        yield from _inline_cases(tree, stem, suite)
    in_folder = (path for path in paths if path.startswith(f"{stem}.frozen/"))
    for path in in_folder:
        if path.endswith(".json") and is_ours(path, _KEYS_OF_FROZEN_FILE):
            case_id, expectation = _read_file(tree, path)
            if expectation.fingerprint and expectation.fingerprint.test:
                yield Frozen(tree, f"{stem}.py", case_id, expectation)
            else:
                yield Frozen(tree, source, case_id, expectation, cases.get(case_id), engine)


def _has_keys(tree: Tree, path: str, keys: tuple[bytes, ...]) -> bool:
    """Or may have them, as a file that Git LFS has not fetched."""
    text = tree.read(path).replace(b"\0", b"")  # It may be UTF-16.
    return all(key in text for key in keys) or text.startswith(LFS_POINTER)


def _read_file(tree: Tree, path: str) -> tuple[str, Expectation]:
    """With the id of its case. A run goes by the file's name, whatever id stands inside."""
    file, name = parse_frozen(tree.document(path)), posixpath.basename(path)
    if name == file_stem(file.id) + file_suffix(file.variant):
        return file.id, file.expectation(file.variant)
    return name.removesuffix(".json"), file.expectation(None)


def _inline_cases(tree: Tree, stem: str, suite: Suite) -> Iterator[Frozen]:
    lock_path = f"{stem}.lock.json"
    lock = parse_lock(tree.document(lock_path)) if lock_path in tree.files else Lock({}, {})
    by_hash = {entry.expected_hash: entry for entry in lock.cases.values()}
    for case in suite.cases:
        frozen = suite.inline.get(case.id)
        if frozen is None or frozen.is_draft:
            continue
        entry = lock.cases.get(case.id) or by_hash.get(frozen.hash)  # It may have been renamed.
        if entry and entry.expected_hash == frozen.hash:
            frozen = replace(frozen, fingerprint=lock.fingerprint(entry), form=entry.form)
        else:
            form = "full" if has_frames(frozen.text()) else "released"
            frozen = replace(frozen, gap="stale" if lock.cases else "missing", form=form)
        yield Frozen(tree, f"{stem}.json", case.id, frozen, case, suite.engine)
