"""Changes the expectations in a suite's text, and leaves every other byte as it was written."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from pytest_wickra.model import Expectation
from pytest_wickra.store.document import Document, Edit, Member, lay_out

_INDENT = re.compile(rb"[ \t]*")
_FIRST_INDENT = re.compile(rb"\n([ \t]+)")


def with_expectations(document: Document, expectations: Mapping[str, Expectation]) -> bytes:
    """The file's bytes with `expected` and `expected_hash` set for these ids."""
    return document.edited(_setting(document, expectations) if expectations else ())


def with_inline_storage(document: Document, expectations: Mapping[str, Expectation]) -> bytes:
    """As `with_expectations`, and without `"storage": "files"`."""
    members = document.members()
    is_files = "storage" in members and document.value(members["storage"]) == "files"
    removal = _removing(members, {"storage"}) if is_files else ()
    return document.edited([*removal, *_setting(document, expectations)])


def with_file_storage(document: Document) -> bytes:
    """The file's bytes with `"storage": "files"`, and with no expectation left."""
    top = document.members()
    if storage := top.get("storage"):
        edits = [Edit(storage.start, storage.end, b'"files"')]
    else:
        start = top["cases"].key_start
        before = document.text[:start]
        space = before[len(before.rstrip()) :].replace(b"\r", b"")
        edits = [Edit(start, start, b'"storage": "files",%b' % space)]
    for _, members in document.objects_in(top["cases"]):
        edits += _removing(members, {"expected", "expected_hash"})
    return document.edited(edits)


def _removing(members: dict[str, Member], keys: set[str]) -> Iterator[Edit]:
    """Each goes with the comma before it, or at the start of its object with the one after it."""
    in_order, is_at_start = list(members.values()), True
    for number, (key, member) in enumerate(members.items()):
        is_at_start &= key in keys
        if is_at_start:
            yield Edit(member.key_start, in_order[number + 1].key_start, b"")
        elif key in keys:
            yield Edit(in_order[number - 1].end, member.end, b"")


def _setting(document: Document, expectations: Mapping[str, Expectation]) -> Iterator[Edit]:
    first_indent = _FIRST_INDENT.search(document.text)
    step = first_indent[1] if first_indent else b"  "
    for _, members in document.objects_in(document.members()["cases"]):
        if expectation := expectations.get(document.value(members["id"])):
            yield from _edits(document.text, members, expectation, step)


def _edits(
    text: bytes, members: dict[str, Member], expectation: Expectation, step: bytes
) -> Iterator[Edit]:
    last = max(members.values())
    indent = _indent_of(text, members.get("expected", last), step)
    values = {
        "expected": lay_out(expectation.text(), indent, step),
        "expected_hash": msgspec.json.encode(expectation.hash),
    }
    added = b""
    for key, value in values.items():
        if key in members:
            yield Edit(members[key].start, members[key].end, value)
        else:
            added += b',\n%b"%b": %b' % (indent, key.encode(), value)
    yield Edit(last.end, last.end, added)


def _indent_of(text: bytes, member: Member, step: bytes) -> bytes:
    # Bounded, or a suite on one line would be searched to its start for every case.
    line_start = text.rfind(b"\n", max(0, member.key_start - 4096), member.key_start) + 1
    indent = _INDENT.match(text, line_start, member.key_start)
    assert indent, "the pattern matches the empty text"
    return indent[0] if indent.end() == member.key_start else indent[0] + step
