"""What a strategy asks of its feeds."""

from dataclasses import dataclass
from typing import Any

from pytest_wickra.wickra.indicators import DERIV_COLUMNS, indicator_types

# By the engine's name for what an indicator consumes.
TABLES_OF_FEED = {
    "reference": ("reference",),
    "trade": ("trades",),
    "orderbook": ("books",),
    "trade_quote": ("trades", "books"),
    "derivatives": ("derivs",),
    "cross_section": ("sections",),
}


@dataclass(frozen=True)
class Needs:
    pays_funding: bool
    pays_spread: bool
    fills_at_close: bool
    # Each column of `derivs` that is read, with a type that reads it.
    deriv_readers: dict[str, str]

    @property
    def takes_opening_book(self) -> bool:
        """The engine has one book to a bar, and a fill at the open must not pay a later spread."""
        return self.pays_spread and not self.fills_at_close


def needs_of(strategy: dict[str, Any]) -> Needs:
    return Needs(
        pays_funding=_member(strategy, "costs", "funding") is True,
        pays_spread=_member(strategy, "costs", "slippage", "type") == "spread",
        fills_at_close=_member(strategy, "execution", "fill_timing") == "close",
        deriv_readers={
            column: kind
            for kind in indicator_types(strategy)
            for column in DERIV_COLUMNS.get(kind, ())
        },
    )


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
