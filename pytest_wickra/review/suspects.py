"""What differs between the fingerprints of a case before and after."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import asdict

from pytest_wickra.code import Code, CodeCauses, Suspect, code_changes
from pytest_wickra.explain import words
from pytest_wickra.explain.changes import changes
from pytest_wickra.explain.code_lines import code_phrases
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.review.cases import Frozen
from pytest_wickra.store.code_files import parse_code


class Suspects(NamedTuple):
    # Worded so that cases with one cause have the same, since they are grouped by these.
    phrases: list[str]
    # What holds for this case alone.
    details: list[str]


def suspects(old: Frozen, new: Frozen, has_moved: bool) -> Suspects:
    then, now = old.expectation.fingerprint, new.expectation.fingerprint
    if then == now and not has_moved:
        return Suspects([], [])
    if not then or not now:
        if has_moved:
            return Suspects(["not known, for lack of a fingerprint"], [])
        return Suspects([], [f"it has {'gained a' if now else 'lost its'} fingerprint"])

    # The rows of the data are not at hand, so only its digests are compared.
    causes = changes(then, now, None, Inputs({}, None))
    phrases, details = [], []
    if causes.engine != causes.old_engine:
        phrases.append(f"engine {causes.old_engine} → {causes.engine}")
    phrases += _code_phrases(old, new, then.code, now.code)
    if params := causes.strategy:
        moves = [words.change_phrase(change, with_percent=False) for change in params]
        phrases.append(f"params {words.listed([change.path for change in params], 3)}")
        details.append(words.listed(moves, 3))
    for key, move in causes.keys.items():
        phrases.append(key)
        details.append(f"{key} {move}")
    phrases += _data_phrases(then, now)

    own = code_changes(Code(None, {}, then.test_code), Code(None, {}, now.test_code))
    if edited := [change.unit for change in own if change.unit and change.verb == "changed"]:
        details.append(f"{words.listed(edited)} edited")
    # Beside another suspect, it would put tests with one cause into groups apart.
    if not phrases and (edited or (own and has_moved)):
        phrases.append("the test's own code")
    return Suspects(phrases, details)


def _code_phrases(old: Frozen, new: Frozen, old_digest: str, new_digest: str) -> Iterator[str]:
    if old_digest == new_digest:
        return
    if not old_digest or not new_digest:
        yield "code, which is recorded on one side only"
        return
    records = []
    for case, digest in ((old, old_digest), (new, new_digest)):
        path = f"{case.folder}code/{digest}.json"
        if (record := parse_code(case.tree.read(path), digest)) is None:
            fault = "is damaged" if path in case.tree.files else "was not committed"
            yield f"code or packages, but in {case.tree.name} the record {path} {fault}"
            return
        records.append(record)
    before, after = records
    found = [
        Suspect(**asdict(change), is_recent=None)
        for change in code_changes(before, after)
        # A record of an earlier form lacks some of what was there all along.
        if change.old or before.form == after.form
    ]
    yield from code_phrases(CodeCauses(found))


def _data_phrases(then: Fingerprint, now: Fingerprint) -> Iterator[str]:
    # Release 0.2.0 took the digest of a frame in another way, and recorded no layout.
    unknown = {name for name in now.layouts if name in then.tables and name not in then.layouts}
    other, tables = then.other_tables(now), then.tables | now.tables
    refs = [tables[name].ref or name for name in other if name not in unknown]
    if then.candles_digest != now.candles_digest:
        refs.insert(0, now.dataset_ref or then.dataset_ref or "the candles")
    if refs:
        yield f"data changed in {words.listed(refs, 3)}"
    if unknown.intersection(other):
        yield "data, whose digests are of two releases and cannot be compared"
