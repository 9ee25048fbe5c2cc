"""What a case was frozen as, what it was frozen from, and what a bless would put in its place."""

from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from pytest_wickra.blocks import block_size
from pytest_wickra.candles import Candles, digest_bars
from pytest_wickra.errors import SuiteError
from pytest_wickra.inputs import Inputs, fingerprint
from pytest_wickra.json_text import load_json

# Why a frozen case has no provenance: there is no lock, or the lock does not describe it.
Gap = Literal["missing", "stale"]

_BLOCK_DIGEST_LENGTH = 12
_Time = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Block(Struct, frozen=True, array_like=True):
    first_time: _Time
    last_time: _Time
    digest: str


class CandleBlocks(Struct, frozen=True):
    """The digest of the whole series decides whether it changed; blocks only say where."""

    bars: int
    blocks: Annotated[tuple[Block, ...], msgspec.Meta(min_length=1)]


class EngineVersion(Struct, frozen=True):
    name: str
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


class Provenance(Struct, frozen=True):
    # None for a report that was handed in rather than run.
    engine: EngineVersion | None
    strategy_text: msgspec.Raw
    capital: float
    dataset_ref: str
    candles_digest: str
    candles: CandleBlocks
    exact: bool
    zone_rules: str | None

    @classmethod
    def of(cls, inputs: Inputs, engine: EngineVersion | None, exact: bool) -> "Provenance":
        strategy, candles = msgspec.Raw(msgspec.json.encode(inputs.strategy)), inputs.candles
        digest, blocks = candles.digest, _candle_blocks(candles)
        return cls(
            engine,
            strategy,
            inputs.capital,
            inputs.dataset_ref,
            digest,
            blocks,
            exact,
            inputs.zone_rules,
        )

    @property
    def strategy(self) -> dict[str, Any]:
        return _load_object(bytes(self.strategy_text), "the strategy in the lock")

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.strategy, self.candles_digest, self.capital, self.dataset_ref)


class Expectation(Struct, frozen=True):
    """With the defaults, that of a draft."""

    # JSON text as it is stored. A green case never needs it parsed.
    stored: msgspec.Raw = msgspec.Raw(b"{}")
    hash: str = "0" * 64
    provenance: Provenance | None = None
    # The hash that the last bless is known to have written. `hash` may have been edited since.
    blessed_hash: str | None = None

    @property
    def is_draft(self) -> bool:
        return self.hash == "0" * 64 and self.text() == b"{}"

    def text(self) -> bytes:
        """The report without whitespace: its canonical form, if bless wrote it."""
        return msgspec.json.format(self.stored, indent=-1)

    def report(self) -> dict[str, Any]:
        return _load_object(self.text(), "`expected`")


class Proposal(Struct, frozen=True):
    """What bless would store for one case. It holds no path, so a remote worker can make it."""

    # Canonical text; None where the frozen report stands.
    report: str | None
    hash: str
    provenance: Provenance | None
    # The digest of the dataset's file, if its pin is to be set.
    pin: str | None = None
    # Digests of the case and its expectation as they were run, so that a later edit is kept.
    seen_case: str = ""
    seen_expectation: str = ""


def block_digest(candles: Candles, start: int, stop: int) -> str:
    return digest_bars(candles, start, stop)[:_BLOCK_DIGEST_LENGTH]


@lru_cache(maxsize=1)
def _candle_blocks(candles: Candles) -> CandleBlocks:
    size = block_size(len(candles), smallest=4)
    blocks = []
    for start in range(0, len(candles), size):
        times = candles.time[start : start + size]
        digest = block_digest(candles, start, start + size)
        blocks.append(Block(int(times[0]), int(times[-1]), digest))
    return CandleBlocks(len(candles), tuple(blocks))


def _load_object(text: bytes, what: str) -> dict[str, Any]:
    try:
        value = load_json(text)
    except ValueError as error:
        raise SuiteError(f"{what} cannot be read: {error}") from None
    if not isinstance(value, dict):
        raise SuiteError(f"{what} is not an object")
    return value
