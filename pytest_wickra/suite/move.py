"""Moves a suite's expectations between the suite and its folder.

The new copy is written first, the suite then changes in one step, and the old copy goes last.
So a kill loses nothing, and the same command finishes the move.
"""

from pathlib import Path

from pytest_wickra.errors import SuiteError
from pytest_wickra.model import Expectation
from pytest_wickra.store.writes import Write, Written, exclusive_writing
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.model import Storage
from pytest_wickra.suite.store import SuiteStore
from pytest_wickra.suite.suite_text import with_file_storage, with_inline_storage
from pytest_wickra.support.files import shown_path
from pytest_wickra.support.json_text import load_object


def move_expectations(path: Path, to: Storage) -> tuple[int, Written]:
    """Returns how many cases are frozen there now. Raises SuiteError or OSError."""
    written = Written()
    with exclusive_writing():
        suite = load_suite(path)
        if not suite.can_be_blessed:
            raise SuiteError(f"{shown_path(path)}: only a JSON suite can be rewritten")
        store, document = SuiteStore(suite, path.parent), suite.document
        inline, former_ids = store.inline, store.former_ids
        found = {case_id: _only_expectation(case_id, store) for case_id in suite.inline}
        frozen = {case_id: each for case_id, each in found.items() if not each.is_draft}
        in_folder = [
            write
            for key, each in frozen.items()
            for write in store.folder.writes(
                key, {None: each if to == "files" else None}, former_ids.get(key, "")
            )
        ]
        if to == "files":
            data = with_file_storage(document)
            old_copy, new_copy = inline.forgetting(inline.claimed()), in_folder
        else:
            outside = {key: each for key, each in frozen.items() if suite.inline[key].is_draft}
            unlocked = {key: found[key] for key in found if not inline.load(key).fingerprint}
            data = with_inline_storage(document, outside)
            old_copy, new_copy = in_folder, inline.recording(unlocked)
        document.check_writable(data)
        for write in (*new_copy, Write(document, data), *old_copy):
            written.apply_or_raise(write)
        store.tidy(written)
    return len(frozen), written


def _only_expectation(case_id: str, store: SuiteStore) -> Expectation:
    """It may be in both places after a kill, or in the wrong one after an edit of `storage`."""
    in_suite = store.with_inline_frames(case_id, store.inline.load(case_id))
    in_folder = store.folder.load(case_id, None, store.former_ids.get(case_id, ""))
    for expectation in filter(None, (in_suite, in_folder)):
        # This refuses a repeated key, which laying the report out would drop in silence.
        load_object(expectation.text(), f"the frozen report of {case_id}")
    if in_suite.is_draft:
        return in_folder or in_suite
    if in_folder and not in_folder.has_report_of(in_suite):
        raise SuiteError(
            f"{case_id} has one expectation in the suite and another in "
            f"{shown_path(store.folder.path)}; delete the one that is wrong"
        )
    # Without its lock entry, the suite's copy does not know what it was frozen from.
    return in_folder if in_folder and not in_suite.fingerprint else in_suite
