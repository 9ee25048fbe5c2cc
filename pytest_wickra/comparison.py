"""Whether a report is the frozen one, and has its hash. Runs nothing, and reads nothing."""

from msgspec import Struct

from pytest_wickra.model import Expectation
from pytest_wickra.report import Form, Report
from pytest_wickra.report.canonical import hash_bytes, rounded
from pytest_wickra.report.compact import compact, is_compact
from pytest_wickra.report.diff.kinds import Kind
from pytest_wickra.report.erasure import erased_by_rounding
from pytest_wickra.report.frame import Frame
from pytest_wickra.report.limits import broken_limits
from pytest_wickra.report.rules import Rules
from pytest_wickra.report.snapshot import Snapshot, has_frames, kept_in_files
from pytest_wickra.report.tolerance import Excess, settle, unknown_paths
from pytest_wickra.support.files import LFS_POINTER

NOT_FETCHED = "is a Git LFS pointer; run git lfs pull to fetch the file"
_MEND = "restore it from version control, or bless the case"


class Comparison(Struct, frozen=True):
    expectation: Expectation
    rules: Rules
    # The new report is the frozen one, as far as the rules ask.
    passed: bool
    # It has the frozen hash. Under a tolerance: the frozen report still has its own.
    hash_match: bool
    # The stored report and the new one, both in the form in which that was stored.
    old: Snapshot
    new: Snapshot
    # The new report's hash, and what bless would store in this form: its text, or that compacted.
    hash: str
    frozen_form: bytes
    # The new report, but with the frozen value wherever the difference is allowed.
    beyond: Snapshot
    # If `exact` has changed since the bless: the new report as it would have been then.
    with_old_exact: Snapshot | None
    # Sentences on limits that are not met, and on paths of the tolerance that lead nowhere.
    broken_rules: list[str]
    # Sentences on Parquet files that do not hold their frame.
    lost_frames: list[str]
    # The first place that is beyond the tolerance.
    excess: Excess | None

    @property
    def matches(self) -> bool:
        """Whether the frozen report stands."""
        return self.passed and self.hash_match


def compare(expectation: Expectation, report: Report, rules: Rules) -> Comparison:
    """In the form in which the expectation was stored, so that an upgrade turns nothing red."""
    form = todays_form(report, rules) if expectation.is_draft else expectation.form
    comparison = _compare_in(form, expectation, report, rules)
    if comparison.matches or expectation.is_draft or expectation.fingerprint or form != "released":
        return comparison
    # It is the lock that states the form of an expectation in a suite, and there is none.
    text = expectation.text()
    is_as_blessed = not rules.exact and hash_bytes(text) == expectation.hash
    if has_frames(text) or (is_as_blessed and rounded(text) != text):
        return _compare_in("full", expectation, report, rules)
    if report.plain_form == form:
        return comparison
    published = _compare_in(report.plain_form, expectation, report, rules)
    return published if published.matches else comparison


def todays_form(report: Report, rules: Rules) -> Form:
    """That in which bless freezes it."""
    if rules.keeps_all_digits or (kept := report.without(rules.ignore)).has_frames:
        return "full"
    return "full" if not rules.exact and erased_by_rounding(kept) else report.plain_form


def snapshot_of(report: Report, rules: Rules) -> Snapshot:
    """As bless would freeze it."""
    form = todays_form(report, rules)
    return _written(report.in_form(form, rules.ignore), form, rules.exact)


def repeats(first: Snapshot, second: Snapshot, rules: Rules) -> bool:
    """Whether the second would pass if the first were frozen."""
    if first.text == second.text:
        return True
    if first.form != "full":  # Its 8 decimals are all the noise that the published form allows.
        return False
    frozen = Snapshot(_frozen_form(first, rules), first.form, first.frames)
    return beyond(frozen, second, rules).text == first.text


def beyond(old: Snapshot, new: Snapshot, rules: Rules) -> Snapshot:
    """The new report, but with the old value wherever the difference is allowed."""
    tree, _ = settle(old.tree(), new.tree(), rules, old.form)
    return _written(Report(tree), old.form, rules.exact)


def kind_without_comparing(comparison: Comparison) -> Kind | None:
    """What `passed`, `hash_match` and the lock settle by themselves."""
    frozen = comparison.expectation
    has_frozen_hash = comparison.hash == frozen.hash
    if comparison.matches:
        return "same_report" if has_frozen_hash else "within_tolerance"
    if has_frozen_hash:
        wants_compact = comparison.frozen_form != comparison.new.text
        was_compact = is_compact(comparison.old.text)
        return "expected_edited" if was_compact == wants_compact else "other_freeze"
    if comparison.with_old_exact:
        is_same = hash_bytes(comparison.with_old_exact.text) == frozen.hash
        rounds_alike = rounded(comparison.old.text) == rounded(comparison.new.text)
        return "other_exact" if is_same or rounds_alike else None
    if not comparison.passed:
        return None
    if hash_bytes(frozen.text()) == frozen.hash:
        return "other_exact"  # It has its own hash, and only rounding makes it equal.
    if is_compact(comparison.old.text) and frozen.blessed_hash != comparison.hash:
        return "shape"  # A series and a list of its rows have the same digests.
    return "hash_edited"


def _compare_in(form: Form, expectation: Expectation, report: Report, rules: Rules) -> Comparison:
    broken = _broken_limits(report, rules, form) if rules.limits else []
    kept = report.in_form(form, rules.ignore)
    new = _written(kept, form, rules.exact)
    digest, frozen_form = hash_bytes(new.text), _frozen_form(new, rules)
    old, lost_frames = stored_report(expectation, frozen_form, form, rules.exact)
    passed, hash_match = old.text == frozen_form, digest == expectation.hash
    if rules.tolerance and rules.tolerance.by_path:
        broken += unknown_paths(kept.tree, rules.tolerance)

    settled, excess = new, None
    allows_noise = rules.tolerance or (form == "full" and not rules.exact)
    if not passed and not expectation.is_draft and allows_noise:
        tree, first_excess = settle(old.tree(), kept.tree, rules, form)
        settled = _written(Report(tree), form, rules.exact)
        passed = _frozen_form(settled, rules) == old.text
        if rules.tolerance:
            hash_match, excess = hash_bytes(old.text) == expectation.hash, first_excess
        else:
            hash_match = hash_match or hash_bytes(settled.text) == expectation.hash

    recorded = expectation.fingerprint
    has_other_exact = form != "full" and recorded and recorded.exact != rules.exact
    return Comparison(
        expectation=expectation,
        rules=rules,
        passed=passed,
        hash_match=hash_match,
        old=old,
        new=new,
        hash=digest,
        frozen_form=frozen_form,
        beyond=settled,
        with_old_exact=_written(kept, form, not rules.exact) if has_other_exact else None,
        broken_rules=broken,
        lost_frames=lost_frames,
        excess=excess,
    )


def _broken_limits(report: Report, rules: Rules, form: Form) -> list[str]:
    """Beside a file of release 0.2.0, a path may also mean what it meant then."""
    broken = broken_limits(report.tree, rules.limits)
    if not broken or form != "released":
        return broken
    then = report.released_tree
    unmet = {path: each for path, each in rules.limits.items() if broken_limits(then, {path: each})}
    return broken_limits(report.tree, unmet)


def _written(report: Report, form: Form, exact: bool) -> Snapshot:
    if form == "full" or exact:
        return Snapshot.of(report.tree, form)
    return Snapshot(report.canonical, form)


def _frozen_form(snapshot: Snapshot, rules: Rules) -> bytes:
    if rules.freeze != "compact":
        return snapshot.text
    return compact(snapshot.with_summaries(), with_figures=snapshot.form == "full")


def stored_report(
    expectation: Expectation, likely: bytes, form: Form, exact: bool
) -> tuple[Snapshot, list[str]]:
    """The frozen report, and a sentence for each of its frames whose file is not whole."""
    text = expectation.text()
    # Bless writes canonical text, so what it wrote need not be parsed.
    if text != likely and not (expectation.fingerprint and hash_bytes(text) == expectation.hash):
        text = _written(Report(expectation.report()), form, exact).text
    in_files = kept_in_files(text) if form == "full" else {}
    frames, lost = dict[str, Frame](), []
    for digest, empty in in_files.items():
        from pytest_wickra.report.parquet import from_parquet  # It imports pyarrow.

        path, data = expectation.frame_files.get(digest, ("its Parquet file", None))
        if data is None:
            lost.append(f"{path} is missing; {_MEND}")
        elif data.startswith(LFS_POINTER):
            lost.append(f"{path} {NOT_FETCHED}")
        elif (frame := from_parquet(data, empty)) and frame.digest == digest:
            frames[digest] = frame
        else:
            lost.append(f"{path} is damaged; {_MEND}")
    return Snapshot(text, form, frames), lost
