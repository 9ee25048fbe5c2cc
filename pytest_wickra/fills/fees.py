"""Fees as exports state them: negative, as rates, or in another coin."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import first
from pytest_wickra.data.numbers import is_number
from pytest_wickra.fills.cells import Cells, Words
from pytest_wickra.fills.columns import setting
from pytest_wickra.report.conventions import Floats

_MONEY = "USD[TC]?|FDUSD|DAI|EUR|GBP|JPY|CHF|CAD|AUD|NZD|HKD|SGD|CNY|INR|KRW|BRL|TRY"
_PAIR = re.compile(rf".+/([A-Z]{{3,}})|(?=.{{6}}).+?({_MONEY}|BTC|ETH|BNB)")
_LIKE_A_FEE = re.compile("(?i)(?<!cof)fee(?!d)|commission|brokerage")
# An item of ccxt's `fees`, as JSON or as pandas saves it.
_ITEM = re.compile(r"\{[^{}]*\}")
_COST = re.compile(r"""cost['"]: ?['"]?(-?[0-9.]+(?:[eE][+-]?[0-9]+)?)""")
_CURRENCY = re.compile(r"""currency['"]: ?['"]([^'"]+)""")


def quote_of(name: str) -> str:
    """`ETH/USDT:USDT`, `ETH-USDT` and `ETHUSDT` have one, and a share has none."""
    pair = _PAIR.fullmatch(name.upper().partition(":")[0])
    return pair[1] or pair[2] if pair else ""


def stated_fees(cells: Cells, value: Floats) -> dict[str, Floats] | None:
    """By currency, which is empty for that of the price. None if the table states no fee."""
    if cells.role("fee_rate"):
        return {"": cells.amounts("fee_rate", may_lack=True) * value}
    if (listed := _listed_fees(cells)) is not None:
        return listed
    if not (role := cells.role("negative_fee", "signed_fee", "fee")):
        return None
    fees = costs(cells, role)
    coins = cells.coins(role if cells.columns.export.has_glued_coins else "fee_currency")
    by_coin: dict[str, Floats] = defaultdict(lambda: np.zeros(len(fees)))
    for at, coin in enumerate(coins.distinct):
        by_coin[coin.strip().upper()] += np.where(coins.of_row == at, fees, 0)
    return by_coin


def costs(cells: Cells, role: str) -> Floats:
    """Of a column of fees. A negative sum may be a cost or a rebate, unless its role says which."""
    if not cells.role(role):
        return np.zeros(len(cells))
    fees = cells.amounts(role, may_lack=True)
    if role in ("fee", "entry_fee", "exit_fee") and not cells.is_of_report and fees.sum() < 0:
        roles = [role] if role == "fee" else filter(cells.role, ("entry_fee", "exit_fee"))
        name = "+".join(map(cells.name, roles))
        fix = f"set the option columns to {setting('negative_fee', name)} if costs are written "
        fix += f"negative, or to {setting('signed_fee', name)} if that is a rebate"
        raise cells.column(role).refusal(first(fees < 0), f"is negative; {fix}")
    return -fees if role == "negative_fee" else fees


def refuse_unread_fees(cells: Cells) -> None:
    """Of a table in which no column is known to have the fee."""
    if cells.is_of_report or "fee" in cells.columns.at:
        return
    for at, name in enumerate(cells.raw.names or ()):
        if _LIKE_A_FEE.search(name) and is_number(cells.raw.sample(at).removesuffix("%")):
            fix = f"set the option columns to {setting('fee', name)} if it is an amount, "
            fix += f"to {setting('fee_rate', name)} if 0.001 is 0.1%, or to fee= to count no fees"
            raise cells.raw.refusal(f"the column {name!r} may be the fee; {fix}")


def in_currency_of_price(
    fees: dict[str, Floats], price: Floats, instruments: Words, currencies: dict[str, str]
) -> tuple[Floats, dict[str, Floats]]:
    """A fee in the base asset is converted at its fill's price. Others are given apart."""
    monies = [coin for coin in fees if re.fullmatch(_MONEY, coin)]
    # Where nothing tells the currency of the prices, fees in a single one do.
    likely = monies[0] if len(monies) == 1 else ""
    total, apart = np.zeros(len(price)), {}
    for coin, amounts in fees.items():
        kinds = [_kind_of_coin(coin, n, currencies.get(n, likely)) for n in instruments.distinct]
        kind = instruments.mapped(kinds)
        total += amounts * np.select([kind == "quote", kind == "base"], [1, price])
        if (others := np.where(kind == "other", amounts, 0)).any():
            apart[coin] = others
    return total, apart


def _kind_of_coin(coin: str, name: str, quote: str) -> str:
    pair = name.upper().partition(":")[0]
    if coin in ("", quote) or (pair.endswith(coin) and pair != coin):
        return "quote"
    return "base" if re.fullmatch(rf"{re.escape(coin)}([\W_].*|[A-Z]{{3,5}})?", pair) else "other"


def _listed_fees(cells: Cells) -> dict[str, Floats] | None:
    """ccxt's `fee` repeats an item of its `fees`, so it counts only where those are lacking."""
    roles = [role for role in ("fee_list", "fee") if cells.role(role)]
    texts = [cells.column(role).values for role in roles]
    texts = [
        text for text in texts if arrays.is_text(text) and arrays.may_contain(text, b"{", b"[")
    ]
    if not texts:
        return None
    fees: dict[str, Floats] = defaultdict(lambda: np.zeros(len(cells)))
    plain, coins = costs(cells, "signed_fee"), cells.words("fee_currency")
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
