"""Puts new expectations into a suite's text, and leaves every other byte as the user wrote it."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from pytest_wickra.expectation import Expectation
from pytest_wickra.suite.document import Document, Edit, Member

_INDENT = re.compile(rb"[ \t]*")
_FIRST_INDENT = re.compile(rb"\n([ \t]+)")


def with_expectations(document: Document, expectations: Mapping[str, Expectation]) -> bytes:
    """The file's bytes with `expected` and `expected_hash` set for these ids."""
    first_indent = _FIRST_INDENT.search(document.text)
    step = first_indent[1] if first_indent else b"  "
    edits: list[Edit] = []
    for _, members in document.objects_in(document.members()["cases"]):
        if expectation := expectations.get(document.value(members["id"])):
            edits += _edits(document.text, members, expectation, step)
    return document.edited(edits)


def _edits(
    text: bytes, members: dict[str, Member], expectation: Expectation, step: bytes
) -> Iterator[Edit]:
    last = max(members.values())
    indent = _indent_of(text, members.get("expected", last), step)
    values = {
        "expected": _lay_out(expectation.text(), indent, step),
        "expected_hash": b'"%b"' % expectation.hash.encode(),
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


def _lay_out(canonical: bytes, indent: bytes, step: bytes) -> bytes:
    """An object gets a line per member and an array a line per item, so a diff shows rows."""
    inner = indent + step
    if canonical.startswith(b'{"'):
        members = msgspec.json.decode(canonical, type=dict[str, msgspec.Raw])
        lines = [
            b"%b: %b" % (msgspec.json.encode(key), _lay_out(bytes(value), inner, step))
            for key, value in members.items()
        ]
    elif canonical.startswith(b"[") and canonical != b"[]":
        lines = list(map(bytes, msgspec.json.decode(canonical, type=list[msgspec.Raw])))
    else:
        return canonical
    body = (b",\n" + inner).join(lines)
    return b"%b\n%b%b\n%b%b" % (canonical[:1], inner, body, indent, canonical[-1:])
