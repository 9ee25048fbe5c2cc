"""All that an engine is given."""

from typing import Any

import msgspec
from blake3 import blake3

from pytest_wickra.candles import Candles

DEFAULT_CAPITAL = 10_000.0


class Inputs(msgspec.Struct, frozen=True):
    strategy: dict[str, Any]
    candles: Candles
    capital: float = DEFAULT_CAPITAL
    # What the case calls its candles.
    dataset_ref: str = ""
    # The tzdata release whose rules gave their times. Only the times themselves are compared.
    zone_rules: str | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.strategy, self.candles.digest, self.capital, self.dataset_ref)


def fingerprint(strategy: object, candles_digest: str, capital: float, dataset_ref: str) -> str:
    """Equal for equal inputs, whether they are at hand or only recorded."""
    return blake3(msgspec.json.encode([strategy, candles_digest, capital, dataset_ref])).hexdigest()
