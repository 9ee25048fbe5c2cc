"""`suite.lock.json`: what each case was frozen from, so that a failure can say what changed."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from pytest_wickra.blocks import block_size
from pytest_wickra.candles import Candles, digest_bars
from pytest_wickra.errors import SuiteError
from pytest_wickra.suite.document import Document, parse_strictly
from pytest_wickra.suite.model import Case
from pytest_wickra.suite.recognise import lock_path

LOCK_VERSION = 1
_BLOCK_DIGEST_LENGTH = 12
_Time = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Block(msgspec.Struct, frozen=True, array_like=True):
    first_time: _Time
    last_time: _Time
    digest: str


class LockedCandles(msgspec.Struct, frozen=True):
    """The whole series' digest, its key in the lock, decides; blocks only say where it changed."""

    bars: int
    blocks: Annotated[tuple[Block, ...], msgspec.Meta(min_length=1)]


class LockedEngine(msgspec.Struct, frozen=True):
    name: str
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


class Entry(msgspec.Struct, frozen=True):
    expected_hash: str
    engine: LockedEngine
    dataset_ref: str
    candles: str
    capital: float
    strategy: msgspec.Raw

    def frozen_strategy(self) -> dict[str, Any]:
        try:
            strategy = parse_strictly(bytes(self.strategy))
        except ValueError as error:
            raise SuiteError(f"the strategy in the lock cannot be read: {error}") from None
        if not isinstance(strategy, dict):
            raise SuiteError("the strategy in the lock is not an object")
        return strategy


class Lock(msgspec.Struct, frozen=True, dict=True):
    cases: dict[str, Entry]
    candles: dict[str, LockedCandles]

    def entry_for(self, case: Case) -> Entry | None:
        """An entry that describes another expectation is stale, and counts as none."""
        if case.id not in self.cases:  # Renaming a case must not hide that its data changed.
            return self._by_outcome.get((case.expected_hash, case.dataset_ref))
        entry = self.cases[case.id]
        return entry if entry.expected_hash == case.expected_hash else None

    @cached_property
    def _by_outcome(self) -> dict[tuple[str, str], Entry]:
        return {(entry.expected_hash, entry.dataset_ref): entry for entry in self.cases.values()}


class _Header(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


def read_lock(suite_path: Path) -> Lock | None:
    path = lock_path(suite_path)
    return parse_lock(Document.read(path)) if path.exists() else None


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


@lru_cache(maxsize=1)
def lock_candles(candles: Candles) -> LockedCandles:
    size = block_size(len(candles), smallest=4)
    blocks = []
    for start in range(0, len(candles), size):
        times = candles.time[start : start + size]
        digest = block_digest(candles, start, start + size)
        blocks.append(Block(int(times[0]), int(times[-1]), digest))
    return LockedCandles(len(candles), tuple(blocks))


def block_digest(candles: Candles, start: int, stop: int) -> str:
    return digest_bars(candles, start, stop)[:_BLOCK_DIGEST_LENGTH]
