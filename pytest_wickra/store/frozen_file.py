"""One expectation as a file in `suite.frozen/`: its name and its text, which are fixed."""

import re
from typing import Any

import msgspec

from pytest_wickra.model import Expectation, Fingerprint, Gap
from pytest_wickra.report import Form
from pytest_wickra.report.canonical import encode_exact, hash_bytes
from pytest_wickra.report.compact import is_compact
from pytest_wickra.report.frame import FRAME, RESULT, Frame
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.store.document import MEMBERS, Document, decode_versioned, lay_out

# Version 2 adds `form`. A report in the form of version 1 is still written as that.
FILE_VERSION = 2
ENDING = ".json"
VARIANT_MARK = "@"
# With these, a name and its scratch file fit Windows' 260 characters in any usual checkout.
_LONGEST_ID, _LONGEST_VARIANT = 80, 32
_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+\[\]-]+")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_GROUPS = ("metrics", "stats", RESULT)
_MOST_METRICS = 100
_ADVICE = "restore it from version control, or delete it and bless the case"


class FrozenFile(msgspec.Struct, frozen=True):
    id: str
    # A copy of the report's figures, so that a diff starts with what matters most.
    metrics: dict[str, Any]
    hash: str
    fingerprint: Fingerprint | None = msgspec.field(name="provenance")
    report: msgspec.Raw
    variant: str | None = None
    form: Form = "released"

    def expectation(self, variant: str | None) -> Expectation:
        gap: Gap | None = None if self.fingerprint else "unrecorded"
        return Expectation(self.report, self.hash, self.fingerprint, None, gap, variant, self.form)


def file_stem(case_id: str) -> str:
    return _safe(case_id, _LONGEST_ID)


def file_suffix(variant: str | None) -> str:
    """What follows the stem."""
    return (VARIANT_MARK + _safe(variant, _LONGEST_VARIANT) if variant else "") + ENDING


def _safe(text: str, longest: int) -> str:
    """The text itself if every file system keeps it apart from all others; else with a digest."""
    name = _UNSAFE.sub("_", text)[:longest]
    if name.startswith((".", "-")) or _WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if name == text and text == text.lower():
        return name
    return f"{name}~{hash_bytes(text.encode(errors='replace'))[:10]}"


def parse_frozen(document: Document) -> FrozenFile:
    file = decode_versioned(document, FrozenFile, FILE_VERSION, "frozen case", _ADVICE)
    members = document.members()  # This refuses a key that appears twice.
    if not document.text.startswith(b"{", members["report"].start):
        raise document.error(members["report"].start, f'"report" must be an object; {_ADVICE}')
    has_other_metrics = file.metrics != msgspec.json.decode(_metrics(file.report))
    if has_other_metrics and not _is_seen_to_be_edited(file):
        cause = f'"metrics" and "report" disagree, so one was edited; {_ADVICE}'
        raise document.error(members["metrics"].key_start, cause)
    return file


def _is_seen_to_be_edited(file: FrozenFile) -> bool:
    """Whether the report has lost its hash, which the comparison will then say."""
    text = msgspec.json.format(file.report, indent=-1)
    return hash_bytes(text) != file.hash and not is_compact(text)


def render_frozen(case_id: str, variant: str | None, expectation: Expectation) -> bytes:
    encode, report = msgspec.json.encode, expectation.text()
    fingerprint = msgspec.json.format(encode(expectation.fingerprint), indent=-1)
    is_as_released = expectation.form == "released"
    members = {
        "version": encode(1 if is_as_released else FILE_VERSION),
        "id": encode(case_id),
        **({"variant": encode(variant)} if variant else {}),
        "metrics": lay_out(_metrics(report), b"  ", b"  "),
        **({} if is_as_released else {"form": encode(expectation.form)}),
        "hash": encode(expectation.hash),
        # No deeper, since each case repeats the digests of its data.
        "provenance": lay_out(fingerprint, b"  ", b"  ", depth=2),
        "report": lay_out(report, b"  ", b"  "),
    }
    lines = [b'  "%b": %b' % (key.encode(), value) for key, value in members.items()]
    return b"{\n%b\n}\n" % b",\n".join(lines)


def _metrics(report: bytes | msgspec.Raw) -> bytes:
    """The single values at the top of a report and in its group of metrics, by sorted name."""
    members = _members(report)
    for key in sorted(members):
        if key.lower() in _GROUPS and memoryview(members[key])[0] in b"{":
            group = _members(members[key])
            if FRAME in group:
                members = members | _figures_of_series(members[key])
            elif key.lower() != RESULT:
                members = members | group
    names = sorted([key for key, value in members.items() if memoryview(value)[0] not in b"{["])
    return msgspec.json.encode({name: members[name] for name in names[:_MOST_METRICS]})


def _figures_of_series(text: msgspec.Raw) -> dict[str, msgspec.Raw]:
    series: Any = Snapshot(msgspec.json.format(text, indent=-1), "full").tree()
    is_named = type(series) is Frame and series.names_figures
    return _members(encode_exact(series.plain())) if is_named else {}


def _members(text: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    return MEMBERS.decode(text)
