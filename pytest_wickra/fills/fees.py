"""Fees as exports state them: negative, as rates, or in another coin."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import first
from pytest_wickra.fills.cells import Cells, Words
from pytest_wickra.report.conventions import Floats

_MONEY = "USD[TC]?|[BT]USD|FDUSD|DAI|EUR|GBP|JPY|CHF|CAD|AUD|NZD|HKD|SGD|CNY|INR|KRW|BRL|TRY"
_PAIR = re.compile(rf"(.+)/([A-Z]{{3,}})|(?=.{{6}})(.+?)[-_]?({_MONEY}|BTC|ETH|BNB)")
# An item of ccxt's `fees`, as JSON or as pandas saves it.
_ITEM = re.compile(r"\{[^{}]*\}")
_COST = re.compile(r"""cost['"]: ?['"]?(-?[0-9.]+(?:[eE][+-]?[0-9]+)?)""")
_CURRENCY = re.compile(r"""currency['"]: ?['"]([^'"]+)""")


def base_and_quote(name: str) -> tuple[str, str]:
    """`ETH/USDT:USDT`, `ETH-USDT` and `ETHUSDT` have both. A share has no quote."""
    if pair := _PAIR.fullmatch(name.upper().partition(":")[0]):
        return pair[1] or pair[3], pair[2] or pair[4]
    return name.upper(), ""


def stated_fees(cells: Cells, value: Floats, as_written: bool) -> dict[str, Floats] | None:
    """By currency, which is empty for that of the price. None if the table states no fee."""
    if cells.role("fee_rate"):
        return {"": cells.amounts("fee_rate", may_lack=True) * value}
    if (listed := _listed_fees(cells)) is not None:
        return listed
    if not (role := cells.role("negative_fee", "signed_fee", "fee")):
        return None
    fees = cells.amounts(role, may_lack=True) * (-1 if role == "negative_fee" else 1)
    if role == "fee" and not as_written and fees.sum() < 0:
        fix = "set the option columns to negative_fee=NAME if costs are written negative, "
        fix += "or to signed_fee=NAME if that is a rebate"
        name = "+".join(cells.raw.label(at).strip("'") for at in cells.columns.at[role])
        raise cells.column(role).refusal(
            first(fees < 0), f"is negative; {fix.replace('NAME', name)}"
        )
    has_glued = cells.columns.export.has_glued_coins
    coins = cells.coins(role) if has_glued else cells.words("fee_currency")
    by_coin: dict[str, Floats] = defaultdict(lambda: np.zeros(len(fees)))
    for at, coin in enumerate(coins.distinct):
        by_coin[coin.strip().upper()] += np.where(coins.of_row == at, fees, 0)
    return by_coin


def in_currency_of_price(
    fees: dict[str, Floats], price: Floats, instruments: Words, currencies: dict[str, str]
) -> tuple[Floats, dict[str, Floats]]:
    """A fee in the base asset is converted at its fill's price. Others are given apart."""
    total, apart = np.zeros(len(price)), {}
    for coin, amounts in fees.items():
        kinds = [_kind_of_coin(coin, name, currencies) for name in instruments.distinct]
        kind = instruments.mapped(kinds)
        total += amounts * np.select([kind == "quote", kind == "base"], [1, price])
        if (others := np.where(kind == "other", amounts, 0)).any():
            apart[coin] = others
    return total, apart


def _kind_of_coin(coin: str, name: str, currencies: dict[str, str]) -> str:
    quote = currencies.get(name)
    if coin in ("", quote):
        return "quote"
    if coin == base_and_quote(name)[0]:
        return "base"
    is_quote = re.fullmatch(_MONEY, coin) or name.upper().endswith(coin)
    return "quote" if is_quote and not quote else "other"


def _listed_fees(cells: Cells) -> dict[str, Floats] | None:
    """ccxt's `fee` repeats an item of its `fees`, so it counts only where those are lacking."""
    roles = [role for role in ("fee_list", "fee") if cells.role(role)]
    texts = [cells.column(role).values for role in roles]
    texts = [
        text for text in texts if arrays.is_text(text) and arrays.may_contain(text, b"{", b"[")
    ]
    has_plain = bool(cells.role("signed_fee"))
    if not texts:
        return None
    fees: dict[str, Floats] = defaultdict(lambda: np.zeros(len(cells)))
    plain = cells.amounts("signed_fee", may_lack=True) if has_plain else np.zeros(len(cells))
    coins = cells.words("fee_currency")
    for row, own in enumerate(zip(*(text.to_pylist() for text in texts), strict=True)):
        items = next(filter(None, (list(_items(cell)) for cell in own)), None)
        for coin, cost in items or [(coins.distinct[coins.of_row[row]], plain[row])]:
            fees[coin.upper()][row] += cost
    return fees


def _items(cell: str) -> Iterator[tuple[str, float]]:
    for item in _ITEM.findall(cell):
        if cost := _COST.search(item):
            coin = _CURRENCY.search(item)
            yield coin[1] if coin else "", float(cost[1])
