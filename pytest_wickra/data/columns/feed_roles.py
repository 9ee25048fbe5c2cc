"""The names of the columns of trades, books, derivatives and cross-sections."""

import re

TRADE = ("price", "size", "side")
SECTION = ("change", "volume", "new_high", "new_low")
DERIV_PRICES = ("mark_price", "index_price", "futures_price")
# Each holds until the next row that has a value.
DERIV_STATES = ("funding_rate", *DERIV_PRICES, "open_interest", "long_size", "short_size")
# Each counts what happened since the row before.
DERIV_FLOWS = ("taker_buy_volume", "taker_sell_volume", "long_liquidation", "short_liquidation")
SETTLED_RATE = "settled_rate"
BOOK_ROLE = re.compile(r"(bid|ask)_(price|size)_([1-9][0-9]{0,3})")


def book_level(level: int) -> tuple[str, ...]:
    """The best level is 1."""
    return f"bid_price_{level}", f"bid_size_{level}", f"ask_price_{level}", f"ask_size_{level}"


# Deeper levels of a book are roles too.
FEED_ROLES = (*TRADE, *book_level(1), *DERIV_STATES, *DERIV_FLOWS, SETTLED_RATE, *SECTION)


def is_feed_role(role: object) -> bool:
    return role in FEED_ROLES or BOOK_ROLE.fullmatch(str(role)) is not None


def is_feed_price(role: str) -> bool:
    return role in ("price", *DERIV_PRICES) or role.startswith(("bid_price_", "ask_price_"))


def is_feed_size(role: str) -> bool:
    return role == "size" or role.startswith(("bid_size_", "ask_size_"))
