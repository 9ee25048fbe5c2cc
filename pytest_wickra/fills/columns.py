"""Which column of a table of fills or trades is which: by the user, a known export or its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from unicodedata import normalize

from pytest_wickra.data.names import is_unnamed, squashed
from pytest_wickra.data.notes import listed
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times.stamps import is_clock, is_stamp
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.report import names

_TIMES_OF_A_FILL = "filledat", "filltime", "executiontime", "tradetime", "transactiontime"
# Each role, with the names under which a column has it. An earlier name wins.
_NAMES = {
    "time": (*_TIMES_OF_A_FILL, *names.FILL_TIME),
    "instrument": (*names.INSTRUMENT, "symbols", "pair", "market", "product", "contract", "coin"),
    "side": names.FILL_SIDE,
    "quantity": ("filled", "filledqty", "fillqty", "fillquantity", *names.SIZE, "amount"),
    "price": ("fillprice", "filledavgprice", "avgprice", "averageprice", "tradeprice", "price"),
    "fee": (*names.FEE, "commissions", "comm", "feecost", "feeamount", "tradingfee"),
    "fee_currency": ("feecurrency", "feecoin", "feeasset", "commissionasset"),
    "order": ("orderid", "order"),
    "currency": ("currency",),
    "multiplier": ("multiplier",),
    "status": names.STATUS,
    "detail": ("levelofdetail",),
    "entry_time": ("entrytime", "entrytimestamp", "entrydate", "opentime", "opendate"),
    "exit_time": ("exittime", "exittimestamp", "exitdate", "closetime", "closedate"),
    "entry_price": ("entryprice", "avgentryprice"),
    "exit_price": ("exitprice", "avgexitprice"),
    "entry_fee": names.ENTRY_FEE,
    "exit_fee": names.EXIT_FEE,
    "is_long": names.IS_LONG,
    "is_short": names.IS_SHORT,
    "pnl": ("pnl",),
}
# No column has these by its name alone. `value` is the quantity times the price and the multiplier.
_STATED = (
    *("date", "signed_quantity", "negative_fee", "signed_fee", "fee_rate"),
    *("entry_fee_rate", "exit_fee_rate", "value", "equity"),
)
_FEES = tuple(role for role in (*_NAMES, *_STATED, "fee_list") if re.search("fee(?!_cur)", role))
# Each tells one thing in several ways, of which a table has one.
_RIVALS = _FEES, ("quantity", "signed_quantity"), ("side", "is_long", "is_short")
# A remark that leaves a name its meaning: `Date(UTC)` and `Price (USD)`, but not `Size (USD)`.
_REMARK = re.compile(
    r"(?i)(date|time|stamp|price) ?[(\[].*|(size) ?\(qty\)"
    r"|(fees?|commission|pnl) ?\((usd[tc]?|eur|gbp|[$€£])\)"
)
_SIDE_WORD = re.compile("(?i)buy|sell|((entry|exit) )?(long|short)")

_Roles = dict[str, list[int]]


@dataclass(frozen=True)
class Export:
    """A table is this export if it has all of `columns`."""

    columns: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    # Of times that state none.
    zone: str | None = None
    # Whether a coin is glued to each amount, as in `0.5ETH`.
    has_glued_coins: bool = False


_OF_CCXT = {"time": "timestamp", "instrument": "symbol", "side": "side"}
_MORE_OF_CCXT = {"signed_fee": "fee.cost", "fee_list": "fees", "fee": "fee", "value": "cost"}
_EXPORTS = {
    "freqtrade": Export(
        {"instrument": "pair", "entry_time": "open_date", "entry_price": "open_rate"}
        | {"signed_quantity": "amount"},
        {"exit_time": "close_date", "exit_price": "close_rate", "is_short": "is_short"}
        | {"entry_fee_rate": "fee_open", "exit_fee_rate": "fee_close"},
        zone="UTC",
    ),
    "ccxt's orders": Export(_OF_CCXT | {"quantity": "filled", "price": "average"}, _MORE_OF_CCXT),
    "ccxt's trades": Export(_OF_CCXT | {"quantity": "amount", "price": "price"}, _MORE_OF_CCXT),
    # It has no ids, and the parts of an order share their second.
    "Binance's statement": Export(
        {"time": "Date", "instrument": "Pair", "side": "Side", "quantity": "Executed"}
        | {"price": "Price", "signed_fee": "Fee", "order": "Date"},
        {"currency": "Amount"},
        has_glued_coins=True,
    ),
    "Binance's older history": Export(
        {"time": "Date", "instrument": "Market", "side": "Type", "quantity": "Amount"}
        | {"price": "Price", "signed_fee": "Fee", "fee_currency": "Fee Coin", "order": "Date"}
    ),
    "Interactive Brokers": Export(
        {"time": "Date/Time", "instrument": "Symbol", "signed_quantity": "Quantity"}
        | {"price": "T. Price", "negative_fee": "Comm/Fee"},
        {"value": "Proceeds", "currency": "Currency", "fee_currency": "Fee Currency"},
    ),
    "Interactive Brokers' Flex query": Export(
        {"price": "TradePrice", "negative_fee": "IBCommission"},
        {
            "order": "IBOrderID",
            "currency": "CurrencyPrimary",
            "fee_currency": "IBCommissionCurrency",
        },
    ),
}


@dataclass(frozen=True)
class Columns:
    # By role. Only the fee may be in several, which add up.
    # An empty list where the user says that no column has it.
    at: _Roles
    export: Export

    def has(self, role: str) -> bool:
        return bool(self.at.get(role))

    @property
    def are_round_trips(self) -> bool:
        return self.has("entry_time") and self.has("entry_price")

    @property
    def lacking(self) -> list[str]:
        """The roles without which the rows are neither fills nor trades."""
        wanted = ("quantity",) if self.are_round_trips else ("time", "price", "quantity")
        return [role for role in wanted if not self.has(role) and not self.has(f"signed_{role}")]


def find_columns(raw: RawTable, stated: Mapping[str, str | int]) -> Columns:
    """What the user states counts over what an export is known to have, and that over names."""
    keys = [_key(name) for name in raw.names or ()]
    fitting = (e for e in _EXPORTS.values() if set(map(_key, e.columns.values())) <= set(keys))
    export = next(fitting, Export({}))
    known = {role: _key(name) for role, name in (export.columns | export.optional).items()}
    known_at = {role: [keys.index(key)] for role, key in known.items() if key in keys}
    given = {_role(role): _stated(raw, role, name) for role, name in stated.items()}
    found = _overlaid(_by_name(raw, keys), known_at)
    if "time" in given:
        found = {r: at for r, at in found.items() if not r.startswith(("entry_", "exit_"))}
    at = _overlaid(found, given)
    if len(at.get("fee", ())) > 1 and "fee" not in given:
        fees = [str(raw.names and raw.names[each]) for each in at["fee"]]
        fix = f"set the option columns to {setting('fee', fees[0])}"
        fix += f", or to {setting('fee', '+'.join(fees))} if they add up"
        raise raw.refusal(f"the fee may be in any of the columns {listed(fees)}; {fix}")
    if "date" in at and "time" not in at:
        at["time"] = at.pop("date")
    return Columns(at, export)


def setting(key: str, name: str) -> str:
    """As it is typed in a shell."""
    return f'"{key}={name}"' if re.search(r"[^\w+/.:-]", key + name) else f"{key}={name}"


def _overlaid(lower: _Roles, upper: _Roles) -> _Roles:
    """A role replaces its rivals, and whatever else its column was taken for."""
    replaced = {role for rivals in _RIVALS if upper.keys() & set(rivals) for role in rivals}
    taken = {at for own in upper.values() for at in own}
    kept = {
        role: at
        for role, at in lower.items()
        if role not in replaced and (taken.isdisjoint(at) or role == "order")
    }
    return kept | upper


def _key(name: str) -> str:
    plain = _REMARK.sub(lambda found: found[found.lastindex or 0], normalize("NFKC", name))
    return squashed(plain.replace("%", "pct"))


def _role(word: str) -> str:
    """A role may be called by any of its columns' names: `qty=Shares`, `symbol=Ticker`."""
    roles = [*_NAMES, *_STATED]
    by_name = (role for role, known in _NAMES.items() if squashed(word) in known)
    if role := word if word in roles else next(by_name, None):
        return role
    hint = did_you_mean(word, roles) or f": {', '.join(roles)}"
    raise DatasetError(f"the option columns has {word!r}, which is none of the roles{hint}")


def _stated(raw: RawTable, role: str, name: str | int) -> list[int]:
    if name == 0:
        raise DatasetError("the option columns counts positions from 1")
    is_sum = type(name) is str and _role(role) in _FEES and name not in (raw.names or ())
    return [raw.find(role, each) for each in (str(name).split("+") if is_sum else [name]) if each]


def _by_name(raw: RawTable, keys: list[str]) -> _Roles:
    found = {}
    for role, known in _NAMES.items():
        if columns := [keys.index(name) for name in known if name in keys]:
            found[role] = columns if role == "fee" else columns[:1]
    samples = [raw.sample(at) for at in range(len(keys))]
    if "time" in found and "date" in keys and is_clock(samples[found["time"][0]]):
        found["date"] = [keys.index("date")]
    # The index of a pandas frame has no name.
    is_dated = bool(keys) and is_stamp(samples[0]) and not is_number(samples[0])
    if "time" not in found and is_dated and is_unnamed(keys[0]):
        found["time"] = [0]
    sides = [at for at, cell in enumerate(samples) if _SIDE_WORD.fullmatch(cell)]
    sides = [at for at in sides if "exit" not in keys[at] and [at] not in found.values()]
    # Beside TradingView's `Type` stands `Signal`, which is only the name of the order.
    sides = [at for at in sides if keys[at] == "type"] or sides
    if "side" not in found and len(sides) == 1:
        found["side"] = sides
    return found
