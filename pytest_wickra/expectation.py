"""What a case was frozen as, and what a bless would put in its place."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from pytest_wickra.provenance import Provenance
from pytest_wickra.support.json_text import load_object

# Why a frozen case has no provenance: there is no lock, the lock does not describe it, or it was
# moved into a file of its own in one of these states.
Gap = Literal["missing", "stale", "unrecorded"]


class Expectation(Struct, frozen=True):
    """With the defaults, that of a draft."""

    # JSON text as it is stored. A green case never needs it parsed.
    stored: msgspec.Raw = msgspec.Raw(b"{}")
    hash: str = "0" * 64
    provenance: Provenance | None = None
    # The hash that the last bless is known to have written. `hash` may have been edited since.
    blessed_hash: str | None = None
    gap: Gap | None = None
    # None for the plain expectation.
    variant: str | None = None

    @property
    def is_draft(self) -> bool:
        return self.hash == "0" * 64 and self.text() == b"{}"

    def text(self) -> bytes:
        """The report without whitespace: its canonical form, if bless wrote it."""
        return msgspec.json.format(self.stored, indent=-1)

    def report(self) -> dict[str, Any]:
        return load_object(self.text(), "`expected`")

    def has_report_of(self, other: "Expectation") -> bool:
        return self.hash == other.hash and self.text() == other.text()


class Proposal(Struct, frozen=True):
    """What bless would store for one case. It holds no path, so a remote worker can make it."""

    # Canonical text; None where the frozen report stands.
    report: str | None
    hash: str
    provenance: Provenance | None
    # The digests of the files whose pins are to be set.
    pins: dict[str, str] = {}
    # Digests of the case and its expectation as they were run, so that a later edit is kept.
    seen_case: str = ""
    seen_expectation: str = ""

    def applied_to(self, frozen: Expectation) -> Expectation:
        stored = frozen.stored if self.report is None else msgspec.Raw(self.report)
        return Expectation(stored, self.hash, self.provenance)
