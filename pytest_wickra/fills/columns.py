"""Which column of a table of fills or trades is which: by the user, a known export or its name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pytest_wickra.data.names import is_unnamed, squashed
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times.stamps import is_clock, is_stamp
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.report import names

# Each role, with the names under which a column has it. An earlier name wins.
_NAMES = {
    "time": ("filledat", "filltime", "executiontime", "tradetime", *names.FILL_TIME),
    "instrument": (*names.INSTRUMENT, "pair", "market"),
    "side": names.FILL_SIDE,
    "quantity": ("filled", "filledqty", "fillqty", "fillquantity", *names.SIZE, "amount"),
    "price": ("fillprice", "filledavgprice", "avgprice", "averageprice", *names.FILL_PRICE),
    "fee": names.FEE,
    "fee_currency": ("feecurrency", "feecoin", "feeasset", "commissionasset"),
    "order": ("orderid", "order"),
    "currency": ("currency",),
    "multiplier": ("multiplier",),
    "status": names.STATUS,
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
_FEES = "fee", "negative_fee", "signed_fee", "fee_rate", "fee_list"
_IN_BRACKETS = re.compile(r"\(.*\)|\[.*]")


@dataclass(frozen=True)
class Export:
    """A table is this export if it has all of `columns`."""

    columns: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    # Of times that state none.
    zone: str | None = None
    # Whether a coin is glued to each amount, as in `0.5ETH`.
    has_glued_coins: bool = False


_EXPORTS = {
    "freqtrade": Export(
        {"instrument": "pair", "entry_time": "open_date", "entry_price": "open_rate"}
        | {"signed_quantity": "amount"},
        {"exit_time": "close_date", "exit_price": "close_rate", "is_short": "is_short"}
        | {"entry_fee_rate": "fee_open", "exit_fee_rate": "fee_close"},
        zone="UTC",
    ),
    "ccxt": Export(
        {"time": "timestamp", "instrument": "symbol", "side": "side", "quantity": "amount"}
        | {"price": "price"},
        {"order": "order", "value": "cost", "signed_fee": "fee.cost", "fee_list": "fees"}
        | {"fee_currency": "fee.currency", "fee": "fee"},
    ),
    # It has no ids, and the parts of an order share their second.
    "Binance's statement": Export(
        {"time": "Date", "instrument": "Pair", "side": "Side", "quantity": "Executed"}
        | {"price": "Price", "signed_fee": "Fee", "order": "Date"},
        has_glued_coins=True,
    ),
    "Binance's older history": Export(
        {"time": "Date", "instrument": "Market", "side": "Type", "quantity": "Amount"}
        | {"price": "Price", "signed_fee": "Fee", "fee_currency": "Fee Coin", "order": "Date"}
    ),
    "Alpaca": Export(
        {"time": "transaction_time", "instrument": "symbol", "side": "side", "quantity": "qty"}
        | {"price": "price"},
        {"order": "order_id"},
    ),
    "Interactive Brokers": Export(
        {"time": "Date/Time", "instrument": "Symbol", "signed_quantity": "Quantity"}
        | {"price": "T. Price", "negative_fee": "Comm/Fee"},
        {"value": "Proceeds", "currency": "Currency", "fee_currency": "Fee Currency"},
    ),
}


@dataclass(frozen=True)
class Columns:
    # By role. Only the fee may be in several, which add up.
    at: dict[str, list[int]]
    export: Export = field(default_factory=lambda: Export({}))

    @property
    def are_round_trips(self) -> bool:
        return {"entry_time", "entry_price"} <= self.at.keys()

    @property
    def lacking(self) -> list[str]:
        """The roles without which the rows are neither fills nor trades."""
        has = {role.removeprefix("signed_") for role in self.at}
        wanted = () if self.are_round_trips else ("time", "price")
        return [role for role in (*wanted, "quantity") if role not in has]


def find_columns(raw: RawTable, stated: Mapping[str, str | int]) -> Columns:
    keys = [_key(name) for name in raw.names or ()]
    given = {_role(role): _stated(raw, role, name) for role, name in stated.items()}
    fitting = (e for e in _EXPORTS.values() if set(map(_key, e.columns.values())) <= set(keys))
    export = next(fitting, Export({}))
    known = export.columns | export.optional
    found = {role: [keys.index(_key(name))] for role, name in known.items() if _key(name) in keys}
    if not export.columns:
        found = _by_name(raw, keys, has_fee=not given.keys().isdisjoint(_FEES))
    # What the user states replaces all that it could be mistaken for.
    taken = {at for each in given.values() for at in each}
    for rivals in (_FEES, ("quantity", "signed_quantity"), ("side", "is_long", "is_short")):
        if not given.keys().isdisjoint(rivals):
            found = {role: at for role, at in found.items() if role not in rivals}
    found = {role: at for role, at in found.items() if taken.isdisjoint(at) or role == "order"}
    if "time" in given:
        found = {r: at for r, at in found.items() if not r.startswith(("entry_", "exit_"))}
    at = found | given
    if "date" in at and "time" not in at:
        at["time"] = at.pop("date")
    return Columns(at, export)


def _key(name: str) -> str:
    """`Date(UTC)` is `date`."""
    return squashed(_IN_BRACKETS.sub("", name))


def _role(word: str) -> str:
    """A role may be called by any of its columns' names: `qty=Shares`, `symbol=Ticker`."""
    roles = [*_NAMES, *_STATED]
    by_name = (role for role, known in _NAMES.items() if squashed(word) in known)
    if role := word if word in roles else next(by_name, None):
        return role
    hint = did_you_mean(word, roles) or f": {', '.join(roles)}"
    raise DatasetError(f"the option columns has {word!r}, which is none of the roles{hint}")


def _stated(raw: RawTable, role: str, name: str | int) -> list[int]:
    is_sum = type(name) is str and _role(role) in _FEES and name not in (raw.names or ())
    return [raw.find(role, each) for each in (str(name).split("+") if is_sum else [name])]


def _by_name(raw: RawTable, keys: list[str], has_fee: bool) -> dict[str, list[int]]:
    found = {}
    for role, known in _NAMES.items():
        if columns := [keys.index(name) for name in known if name in keys]:
            found[role] = columns[:1]
        if role == "fee" and len(columns) > 1 and not has_fee:
            one, other = (str(raw.names and raw.names[at]) for at in columns[:2])
            fix = f"set the option columns to fee={one}, or to fee={one}+{other} if they add up"
            raise raw.refusal(f"the fee may be in the column {one!r} or {other!r}; {fix}")
    samples = [raw.sample(at) for at in range(len(keys))]
    if "time" in found and "date" in keys and is_clock(samples[found["time"][0]]):
        found["date"] = [keys.index("date")]
    # The index of a pandas frame has no name.
    is_dated = bool(keys) and is_stamp(samples[0]) and not is_number(samples[0])
    if "time" not in found and is_dated and is_unnamed(keys[0]):
        found["time"] = [0]
    sides = [at for at, cell in enumerate(samples) if cell.lower() in names.SIDE_WORDS]
    sides = [at for at in sides if "exit" not in keys[at] and [at] not in found.values()]
    if "side" not in found and len(sides) == 1:
        found["side"] = sides
    return found
