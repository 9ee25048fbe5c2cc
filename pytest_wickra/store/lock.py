"""`suite.lock.json`: what each case was frozen from, so that a failure can say what changed."""

from collections.abc import Container, Mapping
from typing import Annotated

import msgspec

from pytest_wickra.errors import SuiteError
from pytest_wickra.expectation import CandleBlocks, EngineVersion, Proposal, Provenance
from pytest_wickra.suite.document import Document

LOCK_VERSION = 1


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    expected_hash: str
    engine: EngineVersion
    dataset_ref: str
    # A key of the lock's `candles`, which cases on one dataset share.
    candles: str
    capital: float
    strategy: msgspec.Raw
    exact: bool = False
    tzdata: str | None = None


class Lock(msgspec.Struct, frozen=True):
    cases: dict[str, Entry]
    candles: dict[str, CandleBlocks]

    def provenance(self, entry: Entry) -> Provenance:
        blocks = self.candles[entry.candles]
        return Provenance(
            entry.engine,
            entry.strategy,
            entry.capital,
            entry.dataset_ref,
            entry.candles,
            blocks,
            entry.exact,
            entry.tzdata,
        )

    def updated(self, proposals: Mapping[str, Proposal], dropped: Container[str]) -> "Lock":
        cases = {case_id: entry for case_id, entry in self.cases.items() if case_id not in dropped}
        candles = dict(self.candles)
        for case_id, proposal in proposals.items():
            if (source := proposal.provenance) and source.engine:
                candles[source.candles_digest] = source.candles
                cases[case_id] = Entry(
                    proposal.hash,
                    source.engine,
                    source.dataset_ref,
                    source.candles_digest,
                    source.capital,
                    source.strategy_text,
                    source.exact,
                    source.zone_rules,
                )
        return Lock(cases, candles)


class _Header(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


def parse_lock(document: Document) -> Lock:
    advice = "restore it from version control, or delete it and bless to write a new one"
    try:
        version = msgspec.json.decode(document.text, type=_Header).version
        if version > LOCK_VERSION:
            raise document.error(0, f"a lock of version {version} needs a newer pytest-wickra")
        lock = msgspec.json.decode(document.text, type=Lock)
    except (msgspec.DecodeError, RecursionError) as error:
        try:
            document.members()  # For a syntax error, this knows the line.
        except SuiteError as syntax_error:
            raise SuiteError(f"{syntax_error}; {advice}") from None
        raise document.error(0, f"not a valid lock ({error}); {advice}") from None
    for case_id, entry in lock.cases.items():
        if entry.candles not in lock.candles:
            raise document.error(0, f"the candles of {case_id!r} are missing; {advice}")
    return lock


def render_lock(lock: Lock) -> bytes:
    """Sorted, a line per case and per series, and without series that no case uses."""

    def section(members: Mapping[str, object]) -> bytes:
        encode = msgspec.json.encode
        lines = [b"\n    %b: %b" % (encode(key), encode(members[key])) for key in sorted(members)]
        return b"{%b\n  }" % b",".join(lines)

    used = {entry.candles: lock.candles[entry.candles] for entry in lock.cases.values()}
    layout = b'{\n  "version": %d,\n  "cases": %b,\n  "candles": %b\n}\n'
    return layout % (LOCK_VERSION, section(lock.cases), section(used))
