"""Moves a suite's expectations between the suite and its folder.

The new copy is written first, the suite then changes in one step, and the old copy goes last.
So a kill loses nothing, and the same command finishes the move.
"""

from pathlib import Path

from pytest_wickra.errors import SuiteError
from pytest_wickra.expectation import Expectation
from pytest_wickra.store.code_files import CodeFiles
from pytest_wickra.store.folder import FolderStore
from pytest_wickra.store.inline import InlineStore
from pytest_wickra.store.suite_text import with_file_storage, with_inline_storage
from pytest_wickra.store.turns import exclusive_writing
from pytest_wickra.store.written import Written
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.model import Case, Storage
from pytest_wickra.support.files import discard_leftovers, shown_path
from pytest_wickra.support.json_text import load_object


def move_expectations(path: Path, to: Storage) -> tuple[int, Written]:
    """Returns how many cases are frozen there now. Raises SuiteError or OSError."""
    written = Written()
    with exclusive_writing():
        suite = load_suite(path)
        if not suite.can_be_blessed:
            raise SuiteError(f"{shown_path(path)}: only a JSON suite can be rewritten")
        inline, folder, document = InlineStore(suite), FolderStore(suite), suite.document
        cases = [case for case in suite.cases if case.id in suite.inline]
        found = {case.id: _only_expectation(case, inline, folder) for case in cases}
        frozen = {case_id: each for case_id, each in found.items() if not each.is_draft}
        outside = {key: each for key, each in frozen.items() if suite.inline[key].is_draft}
        data = (
            with_file_storage(document) if to == "files" else with_inline_storage(document, outside)
        )
        document.check_writable(data)
        discard_leftovers(path)
        if to == "files":
            for case_id, expectation in frozen.items():
                folder.save(case_id, None, expectation, written)
                folder.follow_rename(case_id, written)
            written.save(document, data)
            inline.forget(inline.claimed(), written)
        else:
            for case_id in frozen:
                folder.follow_rename(case_id, written)
            unlocked = [case.id for case in cases if not inline.load(case).provenance]
            inline.record({case_id: found[case_id] for case_id in unlocked}, written)
            written.save(document, data)
            for case_id in frozen:
                folder.delete(case_id, None, written)
        CodeFiles(path).tidy(written)
    return len(frozen), written


def _only_expectation(case: Case, inline: InlineStore, folder: FolderStore) -> Expectation:
    """It may be in both places after a kill, or in the wrong one after an edit of `storage`."""
    in_suite, in_folder = inline.load(case), folder.load(case.id)
    for expectation in filter(None, (in_suite, in_folder)):
        # This refuses a repeated key, which laying the report out would drop in silence.
        load_object(expectation.text(), f"the frozen report of {case.id}")
    if in_suite.is_draft:
        return in_folder or in_suite
    if in_folder and not in_folder.has_report_of(in_suite):
        raise SuiteError(
            f"{case.id} has one expectation in the suite and another in "
            f"{shown_path(folder.path)}; delete the one that is wrong"
        )
    # Without its lock entry, the suite's copy does not know what it was frozen from.
    return in_folder if in_folder and not in_suite.provenance else in_suite
