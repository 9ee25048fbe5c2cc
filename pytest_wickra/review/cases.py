"""The frozen cases of a tree, whether they lie in files or in a suite and its lock."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from pytest_wickra.code import Code
from pytest_wickra.comparison import stored_report
from pytest_wickra.model import Expectation, FrameFile
from pytest_wickra.report.snapshot import Snapshot, has_frames, kept_in_files
from pytest_wickra.review.trees import Tree
from pytest_wickra.store.code_files import parse_code
from pytest_wickra.store.frozen_file import file_stem, file_suffix, parse_frozen
from pytest_wickra.suite.load import parse_suite
from pytest_wickra.suite.lock import Lock, parse_lock
from pytest_wickra.suite.model import Case, Suite

# `tests/test_x` is the stem of `tests/test_x.json`, of its lock, and of all in its folder.
_STEM = re.compile(r"(.+?)(?:\.frozen/[^/]+|\.lock\.json|\.json)", re.DOTALL)
_SUITE, _FROZEN = (b'"cases"', b'"strategy"'), (b'"version"', b'"metrics"', b'"hash"')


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

    @property
    def name(self) -> str:
        return self.id + (f"@{self.expectation.variant}" if self.expectation.variant else "")

    @property
    def folder(self) -> str:
        return f"{posixpath.splitext(self.suite)[0]}.frozen/"

    @cached_property
    def report(self) -> tuple[Snapshot, list[str]]:
        """With a sentence for each large frame whose values are not at hand."""
        frozen, files = self.expectation, {}
        for digest in kept_in_files(frozen.text()):
            name = f".{digest[:12]}.parquet"
            paths = (p for p in self.tree.files if p.endswith(name) and p.startswith(self.folder))
            if path := next(paths, None):
                files[digest] = FrameFile(path, self.tree.read(path))
        rules = frozen.fingerprint or self.case
        with self.tree.named_in_errors():
            whole = replace(frozen, frame_files=files)
            return stored_report(whole, b"", frozen.form, bool(rules and rules.exact))

    def code(self) -> Code | None:
        digest = self.expectation.fingerprint.code if self.expectation.fingerprint else ""
        return parse_code(self.tree.read(f"{self.folder}code/{digest}.json"), digest)


def files_by_stem(old: Tree, new: Tree) -> dict[str, list[str]]:
    """Those of each suite or test module. As in pytest, a JSON file needs the name or a store."""
    stems = defaultdict(list)
    for path in sorted(old.files.keys() | new.files.keys()):
        if match := _STEM.fullmatch(path):
            stems[match[1]].append(path)
    return {
        stem: paths
        for stem, paths in stems.items()
        if paths != [f"{stem}.json"] or posixpath.basename(stem) == "suite"
    }


def read_cases(tree: Tree, other: Tree, stem: str, paths: list[str]) -> Iterator[Frozen]:
    """A file that is ours in the `other` tree is ours here too, however damaged it is."""

    def is_ours(path: str, keys: tuple[bytes, ...]) -> bool:
        texts = (each.read(path).replace(b"\0", b"") for each in (tree, other))  # It may be UTF-16.
        return path in tree.files and any(
            all(key in text for key in keys) or text.startswith(b"version https://git-lfs")
            for text in texts
        )

    source, cases, engine = f"{stem}.json", {}, None
    if is_ours(source, _SUITE):
        suite, lock = parse_suite(tree.document(source)), f"{stem}.lock.json"
        cases, engine = {case.id: case for case in suite.cases}, suite.engine
        yield from _inline(tree, source, suite, lock)
    for path in paths:
        if path.startswith(f"{stem}.frozen/") and path.endswith(".json") and is_ours(path, _FROZEN):
            file = parse_frozen(tree.document(path))
            name, case_id, variant = posixpath.basename(path), file.id, file.variant
            if name != file_stem(case_id) + file_suffix(variant):  # A run goes by the file's name.
                case_id, variant = name.removesuffix(".json"), None
            expectation = file.expectation(variant)
            if file.fingerprint and file.fingerprint.test:
                yield Frozen(tree, f"{stem}.py", case_id, expectation)
            else:
                yield Frozen(tree, source, case_id, expectation, cases.get(case_id), engine)


def _inline(tree: Tree, source: str, suite: Suite, lock_path: str) -> Iterator[Frozen]:
    lock = parse_lock(tree.document(lock_path)) if lock_path in tree.files else Lock({}, {})
    by_hash = {entry.expected_hash: entry for entry in lock.cases.values()}
    for case in suite.cases:
        if (frozen := suite.inline.get(case.id)) is None or frozen.is_draft:
            continue
        entry = lock.cases.get(case.id) or by_hash.get(frozen.hash)  # It may have been renamed.
        if entry and entry.expected_hash == frozen.hash:
            frozen = replace(frozen, fingerprint=lock.fingerprint(entry), form=entry.form)
        else:
            form = "full" if has_frames(frozen.text()) else "released"
            frozen = replace(frozen, gap="stale" if lock.cases else "missing", form=form)
        yield Frozen(tree, source, case.id, frozen, case, suite.engine)
