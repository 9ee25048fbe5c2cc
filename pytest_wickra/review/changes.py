"""One case before and after: what moved in its report, and whether a bless wrote that."""

from collections.abc import Iterator

from pytest_wickra.explain import words
from pytest_wickra.explain.overview import headline_rank, is_figure
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.compact import is_compact
from pytest_wickra.report.diff import Diff, diff
from pytest_wickra.report.diff.change import MOST_LISTED
from pytest_wickra.report.diff.forms import in_one_form
from pytest_wickra.report.view import ReportView
from pytest_wickra.review.cases import Frozen
from pytest_wickra.review.findings import Changed
from pytest_wickra.review.suspects import suspects

_SAME = Diff("same_report")


def change_of(old: Frozen, new: Frozen, with_chart: bool) -> Changed | None:
    """None if there is nothing to tell."""
    moved, notes_on_report = _moved(old, new, with_chart)
    is_same = moved.kind == "same_report"
    found = suspects(old, new, has_moved=not is_same)
    notes = [*_origin(old, new, is_same), *found.details, *_losses(old, new), *notes_on_report]
    if is_same and not found.phrases and not notes:
        return None
    return Changed(new.suite, new.name, moved, found.phrases, notes)


def largest_move(change: Changed) -> float:
    """In percent: that of a headline figure, or failing that of any value."""
    moves = change.diff.moves
    headlines = [move for move in moves if is_figure(move) and headline_rank(move.path)]
    sizes = (100 if move.percent is None else abs(move.percent) for move in headlines or moves)
    return max(sizes, default=0)


def is_edited(old: Frozen | None, new: Frozen) -> bool:
    """Whether this change leaves it with a hash that is not that of its report."""
    frozen = new.expectation
    if old and old.expectation.has_report_of(frozen):
        return False
    text = new.report.text
    if not is_compact(text):
        return frozen.hash not in (hash_bytes(text), hash_bytes(frozen.text()))
    # A compact case has the hash of the full report, so only its past can tell.
    if old is None or not is_compact(old.report.text) or old.expectation.form != frozen.form:
        return False
    return (old.expectation.hash == frozen.hash) != (old.report.text == text)


def _origin(old: Frozen, new: Frozen, is_same: bool) -> Iterator[str]:
    if old.name != new.name:
        yield f"{'was' if is_same else 'probably was'} {old.suite}::{old.name}"
    elif old.suite != new.suite:
        yield f"was in {old.suite}"
    if old.is_fallback:
        yield "this variant used the plain result before"
    if new.is_fallback:
        yield "this variant now uses the plain result"


def _losses(old: Frozen, new: Frozen) -> list[str]:
    return [f"in {case.tree.name}, {loss}" for case in (old, new) for loss in case.lost_frames]


def _moved(old: Frozen, new: Frozen, with_chart: bool) -> tuple[Diff, list[str]]:
    """With notes on what could not be compared."""
    if old.expectation.has_report_of(new.expectation):
        return _SAME, []
    then, now = old.report, new.report
    has_same_hash = old.expectation.hash == new.expectation.hash
    if then.text == now.text:
        return _SAME if has_same_hash else Diff("hash_edited"), []
    if has_same_hash and is_compact(then.text) != is_compact(now.text):
        return _SAME, []
    return _compared(old, new, with_chart)


def _compared(old: Frozen, new: Frozen, with_chart: bool) -> tuple[Diff, list[str]]:
    is_rounded = old.expectation.has_all_digits != new.expectation.has_all_digits
    has_other_form = is_rounded or old.report.form != new.report.form
    then, now, is_partial = in_one_form(old.report, new.report, is_rounded)
    moved = diff(ReportView(then.tree()), ReportView(now.tree()), with_chart=with_chart)

    notes = ["long tables are compared by their summaries alone"] if is_partial else []
    if is_rounded:
        notes.append("frozen in another form, so compared to 8 decimals")
    elif has_other_form:
        notes.append("frozen in another form")

    if has_other_form and _has_only_gained(moved):
        # Today's form has fields that earlier releases did not take from a result.
        gained = [field.path for field in moved.fields]
        return _SAME, [*notes, f"gained {words.listed(gained, 3)}"] if gained else notes
    if is_partial:
        return _of_summaries(moved, has_other_form, notes)
    return moved, notes


def _has_only_gained(moved: Diff) -> bool:
    is_complete = len(moved.fields) < MOST_LISTED
    are_added = all(field.what == "added" for field in moved.fields)
    return moved.kind == "fields" and is_complete and are_added


def _of_summaries(moved: Diff, has_other_form: bool, notes: list[str]) -> tuple[Diff, list[str]]:
    """They cannot show when rows began to differ; and digests of two forms, not even whether."""
    figures = [move for move in moved.moves if not move.path.endswith(".digest")]
    if has_other_form:
        return Diff("values" if figures else None, moves=figures), notes
    digests = (move.path for move in moved.moves if move.path.endswith(".digest"))
    if tables := [path.removesuffix(".digest") for path in digests]:
        notes = [*notes, f"other rows in {words.listed(tables, 3)}"]
    return Diff("values", moves=figures, fields=moved.fields), notes
