"""One case before and after: what moved in its report, and what differs in its fingerprint."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict

from pytest_wickra.code import Code, CodeCauses, Suspect, code_changes
from pytest_wickra.explain import words
from pytest_wickra.explain.changes import changes
from pytest_wickra.explain.code_lines import code_phrases
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.compact import is_compact
from pytest_wickra.report.diff import Diff, diff
from pytest_wickra.report.diff.forms import in_one_form
from pytest_wickra.report.frame import RESULT
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.report.view import ReportView
from pytest_wickra.review.cases import Frozen

_TIME_WITH_OFFSET = re.compile(rb'(?<=")\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d(?=")')


def moved(old: Frozen, new: Frozen, with_chart: bool) -> tuple[Diff, list[str]]:
    """With notes on what could not be compared."""
    then, now = old.report[0], new.report[0]
    lost = ((side.tree.name, each) for side in (old, new) for each in side.report[1])
    notes = [f"in {tree}, {sentence.partition(';')[0]}" for tree, sentence in lost]
    is_same_hash = old.expectation.hash == new.expectation.hash
    if then.text == now.text or (is_same_hash and is_compact(then.text) != is_compact(now.text)):
        return Diff("same_report" if is_same_hash else "hash_edited"), notes
    if notes:  # Then no large frame is compared by its values.
        then, now = (Snapshot(each.text, each.form) for each in (then, now))
    is_rounded = _has_all_digits(old) != _has_all_digits(new)
    has_other_form = is_rounded or then.form != now.form
    then, now, is_partial, _ = in_one_form(then, now, is_rounded)
    notes += ["long tables are compared by their summaries alone"] * is_partial
    if has_other_form:
        notes.append("frozen in another form" + ", so compared to 8 decimals" * is_rounded)
        then, now = map(_as_released, (then, now))
    found = diff(ReportView(then.tree()), ReportView(now.tree()), with_chart=with_chart)
    if is_partial:  # Summaries cannot show when rows began to differ, or that none did.
        digests = [each for each in found.moves if each.path.endswith(".digest")]
        moves = [each for each in found.moves if each not in digests]
        if has_other_form:
            return Diff("values" if moves else None, moves=moves), notes
        tables = words.listed([each.path.removesuffix(".digest") for each in digests], 3)
        notes += [f"other rows in {tables}"] * bool(tables)
        return Diff("values", moves=moves, fields=found.fields), notes
    # Today's form has fields that earlier releases did not take from a result.
    has_lost_nothing = found.kind == "fields" and all(each.what == "added" for each in found.fields)
    if has_other_form and has_lost_nothing:
        gained = words.listed([each.path for each in found.fields], 3)
        return Diff("same_report"), notes + [f"gained {gained}"] * bool(gained)
    return found, notes


def _has_all_digits(case: Frozen) -> bool:
    frozen = case.expectation
    return frozen.form == "full" or bool(frozen.fingerprint and frozen.fingerprint.exact)


def _as_released(report: Snapshot) -> Snapshot:
    """With its times in UTC, as release 0.2.0 wrote them."""

    def in_utc(time: re.Match[bytes]) -> bytes:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(time[0].decode()).astimezone(UTC)
            return moment.isoformat().replace("+00:00", "Z").encode()
        return time[0]

    text = _TIME_WITH_OFFSET.sub(in_utc, report.with_plain_frames())
    # Whether a lone series stood under `result` depends on the form.
    members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    is_wrapped = [*members] == [RESULT] and bytes(members[RESULT]).startswith(b"{")
    return Snapshot(bytes(members[RESULT]) if is_wrapped else text, "published")


def is_edited(old: Frozen | None, new: Frozen) -> bool:
    """Whether its hash is not that of its report. A compact one shows this only by its past."""
    frozen, text = new.expectation, new.report[0].text
    if not is_compact(text):
        return frozen.hash not in (hash_bytes(text), hash_bytes(frozen.text()))
    if old is None or not is_compact(old.report[0].text) or old.expectation.form != frozen.form:
        return False
    return (old.expectation.hash == frozen.hash) != (old.report[0].text == text)


def suspects(old: Frozen, new: Frozen) -> list[tuple[str, str]]:
    """What differs in the fingerprints: a phrase that cases can share, and this one's detail."""
    then, now = old.expectation.fingerprint, new.expectation.fingerprint
    if not then or not now:
        return [("not known, for lack of a fingerprint", "")]
    found = list(_shared_suspects(then, now, old.code(), new.code()))
    own = code_changes(Code(None, {}, then.test_code), Code(None, {}, now.test_code))
    if units := [each.unit for each in own if each.unit and each.verb == "changed"]:
        # Or else tests with one cause would fall into a group each.
        found.append(("" if found else "the test's own code", f"{words.listed(units)} edited"))
    return found


def _shared_suspects(
    then: Fingerprint, now: Fingerprint, before: Code | None, after: Code | None
) -> Iterator[tuple[str, str]]:
    # The rows of the data are not at hand, so only its digests are compared.
    causes = changes(then, now, None, Inputs({}, None))
    if causes.engine != causes.old_engine:
        yield f"engine {causes.old_engine} → {causes.engine}", ""
    if before and after:
        # A record of an earlier form lacks some of what was there all along.
        found = [c for c in code_changes(before, after) if c.old or before.form == after.form]
        listed = [Suspect(**asdict(change), is_recent=None) for change in found]
        yield from ((phrase, "") for phrase in code_phrases(CodeCauses(listed)))
    elif then.code != now.code:
        yield "code, which is recorded on one side only", ""
    if params := causes.strategy:
        details = [words.change_phrase(change, with_percent=False) for change in params]
        yield f"params {words.listed([each.path for each in params], 3)}", words.listed(details, 3)
    yield from ((key, f"{key} {text}") for key, text in causes.keys.items())
    # Release 0.2.0 took the digest of a frame in another way, and recorded no layout.
    unknown = {name for name in now.layouts if name in then.tables and name not in then.layouts}
    other, tables = then.other_tables(now), then.tables | now.tables
    refs = [now.dataset_ref or then.dataset_ref] * (then.candles_digest != now.candles_digest)
    if refs := refs + [tables[name].ref or name for name in other if name not in unknown]:
        yield f"data changed in {words.listed(refs, 3)}", ""
    if unknown.intersection(other):
        yield "data, whose digests are of two releases and cannot be compared", ""
