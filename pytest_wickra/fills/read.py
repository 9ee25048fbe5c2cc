"""From a table of fills or of round trips to a `FillList`. What is ambiguous is refused."""

import re
from collections.abc import Mapping
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Mask, first
from pytest_wickra.fills import EVERY_INSTRUMENT, NO_ORDER, FillList, fees, no_fills, sums
from pytest_wickra.fills.cells import Cells, Words
from pytest_wickra.fills.columns import setting
from pytest_wickra.report.conventions import Floats

_BUYS = r"b|bot|bought|\+?1(\.0)?|buy([ _]?to.*|[ _]\w+)?|cover"
_BUYS += "|(entry|open)[ _]long|(exit|close)[ _]short"
_SELLS = r"s|sld|sold|-1(\.0)?|sell([ _]?(to.*|short)|[ _]\w+)?"
_SELLS += "|(entry|open)[ _]short|(exit|close)[ _]long"
_TRUE, _FALSE = r"true|1(\.0)?|yes", r"false|0(\.0)?|no|"
_WORDS_OF_ROLE = {"side": (_BUYS, _SELLS), "is_short": (_FALSE, _TRUE), "is_long": (_TRUE, _FALSE)}
_FILLED = "(fully.?)?filled|closed|done|executed|completed?|traded|success(ful)?|ok|"
_NOT_FILLED = "cancell?ed|rejected|invalid|expired|failed|new|open|working|.*(submit|pending).*"
# Inverse contracts, as ccxt names them.
_SETTLED_IN_BASE = re.compile(r"(\w+)/\w+:\1(-.*)?")
# A trade's gross profit less its pnl is its fee only if that is a small share of its value.
_LARGEST_FEE = 0.05
_OF_LOTS = "--multiplier gives the size of a lot or a contract"


def read_fills(table: Cells, multipliers: Mapping[str, float]) -> FillList:
    """`multipliers` are those that the user states."""
    is_fill = _are_fills(table)
    cells = table.only(is_fill)
    if not len(cells):
        return no_fills()
    fills = (_round_trips if cells.columns.are_round_trips else _fills)(cells, multipliers)
    if inverse := next(filter(_SETTLED_IN_BASE.fullmatch, fills.names), None):
        raise cells.raw.refusal(f"{inverse} is an inverse contract, whose profit is not computed")
    if not is_fill.all():
        fills = fills.noting(f"has rows that are no fills: {table.raw.places.of_all(~is_fill)}")
    return replace(fills, row=np.flatnonzero(is_fill)[fills.row])


def _are_fills(cells: Cells) -> Mask:
    """Not deposits or dividends, which have no price, nor orders that did not fill."""
    role = cells.role("signed_quantity") or "quantity"
    is_trade = cells.columns.are_round_trips
    is_priced = ~cells.is_missing("entry_price" if is_trade else "price")
    has_size = cells.amounts(role, may_lack=True) != 0
    is_fill: Mask = has_size | (is_priced & cells.is_missing(role))
    if is_trade:
        return is_fill
    is_fill &= is_priced | ~cells.is_missing("time")
    # A Flex query may list each order, and its lots, beside its executions.
    if (is_execution := cells.words("detail").matching("execution")).any():
        is_fill &= is_execution
    # TradingView lists the exit of an open trade.
    if arrays.is_text(times := cells.column("time").values) and arrays.may_contain(times, b"Open"):
        is_fill &= ~arrays.matching(times, "Open")
    if "fill" in cells.name(role).lower():
        return is_fill
    status = cells.words("status")
    is_fill &= ~status.matching(_NOT_FILLED)
    if (unclear := is_fill & ~status.matching(_FILLED)).any():
        fix = "set the option columns to quantity=NAME,status= with the column of what has filled"
        cause = f"does not say that all of {cells.name(role)!r} has filled; {fix}"
        raise cells.column("status").refusal(first(unclear), cause)
    return is_fill


def _fills(cells: Cells, multipliers: Mapping[str, float]) -> FillList:
    qty = _signed_quantities(cells, cells.is_of_report)
    fills = _without_fees(cells, "time", qty, cells.amounts("price"), multipliers)
    fills = replace(fills, order=cells.order_ids())
    return _with_fees(fills, cells, fees.stated_fees(cells, _values(fills)))


def _round_trips(cells: Cells, multipliers: Mapping[str, float]) -> FillList:
    """Each entry, and then the exit of each trade that is not open."""
    for role, other in (("exit_time", "exit_price"), ("exit_price", "exit_time")):
        if not cells.role(role) and not cells.is_missing(other).all():
            fix = f"set the option columns to {role}=NAME"
            raise cells.raw.refusal(f"no column has the {role.replace('_', ' ')}; {fix}")
    is_closed = ~cells.is_missing("exit_time") & ~cells.words("status").matching("open")
    closed, rows = cells.only(is_closed), np.flatnonzero(is_closed)
    entry_price, gain = cells.amounts("entry_price"), np.zeros(len(cells))
    exit_price = closed.amounts("exit_price") if len(rows) else np.zeros(0)
    gain[rows] = exit_price - entry_price[rows]
    qty = _signed_quantities(cells, cells.is_of_report or _pnl_shows_longs(cells, gain))
    fills = _without_fees(cells, "entry_time", qty, entry_price, multipliers)
    if len(rows):
        exits = closed.times("exit_time")
        fills = replace(
            fills.take(np.r_[fills.row, rows]),
            time=np.r_[fills.time, exits.micros],
            qty=np.r_[qty, -qty[rows]],
            price=np.r_[entry_price, exit_price],
            zone=exits.zone if fills.is_daily else fills.zone,
            is_daily=fills.is_daily and exits.are_dates,
        )
    return _with_fees_of_trades(fills, cells)


def _with_fees_of_trades(fills: FillList, cells: Cells) -> FillList:
    """Those of the entry and the exit; or else one for both, shared by their values."""
    value, is_exit = _values(fills), np.arange(len(fills)) >= len(cells)
    traded = sums(fills.row, value)
    whole = fees.stated_fees(cells, traded)
    for ending, unit in (("fee_rate", value), ("fee", 1)):
        ends = f"exit_{ending}", f"entry_{ending}"
        if all(map(cells.role, ends)) or (cells.role(*ends) and whole is None):
            fee = np.where(is_exit, *(fees.costs(cells, end)[fills.row] for end in ends))
            return replace(fills, fee=fee * unit)
    if whole is None and cells.role("pnl") and "fee" not in cells.columns.at:
        gross = -sums(fills.row, np.sign(fills.qty * fills.price) * value)
        is_closed = np.bincount(fills.row) == 2
        costs = np.where(is_closed, gross - cells.amounts("pnl", may_lack=True), 0)
        costs[np.abs(costs) <= 1e-8 * traded] = 0  # What rounding the prices has left.
        if ((costs >= 0) & (costs <= _LARGEST_FEE * traded)).all():
            whole, fills = (
                {"": costs},
                fills.noting("states no fees, so they are taken from each pnl"),
            )
        else:
            fills = fills.noting(
                f"has a pnl that its prices and quantities do not give; {_OF_LOTS}"
            )
    share = np.divide(value, traded[fills.row], out=np.zeros(len(fills)), where=value > 0)
    shared = whole and {coin: amounts[fills.row] * share for coin, amounts in whole.items()}
    return _with_fees(replace(fills, has_fees_by_trade=True), cells, shared)


def _with_fees(fills: FillList, cells: Cells, by_coin: dict[str, Floats] | None) -> FillList:
    if by_coin is None:
        fees.refuse_unread_fees(cells)
        return fills.noting("states no fees, so they count as 0")
    instruments = Words(fills.names, fills.instrument)
    fee, apart = fees.in_currency_of_price(by_coin, fills.price, instruments, fills.currencies)
    return replace(fills, fee=fee, fees_apart=apart)


def _without_fees(
    cells: Cells, time_role: str, qty: Floats, price: Floats, multipliers: Mapping[str, float]
) -> FillList:
    times, (instruments, notes) = cells.times(time_role), _instruments(cells)
    stated, currencies = cells.coins("currency"), {}
    for at, row in zip(*np.unique(instruments.of_row, return_index=True), strict=True):
        name = instruments.distinct[at]
        if currency := fees.quote_of(name) or stated.distinct[stated.of_row[row]].upper():
            currencies[name] = currency
    sizes = _multipliers(cells, instruments, np.abs(qty * price))
    for name in instruments.distinct:
        if size := multipliers.get(name, multipliers.get(EVERY_INSTRUMENT)):
            sizes[name] = size
    quantity = cells.name(cells.role("signed_quantity") or "quantity")
    if quantity.lower() in ("lots", "volume", "contracts") and not sizes and not multipliers:
        notes.append(f"has {quantity!r}, which the gap counts as units; {_OF_LOTS}")
    return FillList(
        time=times.micros,
        instrument=instruments.of_row,
        qty=qty,
        price=price,
        fee=np.zeros(len(cells)),
        order=np.full(len(cells), NO_ORDER),
        row=np.arange(len(cells)),
        names=instruments.distinct,
        zone=times.zone,
        is_daily=times.are_dates,
        currencies=currencies,
        multipliers=sizes,
        notes=tuple(notes),
    )


def _instruments(cells: Cells) -> tuple[Words, list[str]]:
    """`oak` and `OAK.` are slips for an `OAK` in the same table. With a note on the first."""
    typed, first_of_key = cells.words("instrument"), dict[str, int]()
    keys = (normalize("NFKC", name).casefold().rstrip(".") for name in typed.distinct)
    same = [first_of_key.setdefault(key, at) for at, key in enumerate(keys)]
    pairs = ((name, typed.distinct[at]) for name, at in zip(typed.distinct, same, strict=True))
    slips = [f"has {name!r}, which is taken for its {own!r}" for name, own in pairs if name != own]
    return Words(typed.distinct, typed.mapped(same)), slips[:1]


def _multipliers(cells: Cells, instruments: Words, product: Floats) -> dict[str, float]:
    """Stated, or shown by the value of the fills."""
    if cells.role("multiplier"):
        value = cells.amounts("multiplier", may_lack=True) * product
    elif cells.role("value"):
        value = np.abs(cells.amounts("value", may_lack=True))
    else:
        return {}
    values, products = (sums(instruments.of_row, each * (value > 0)) for each in (value, product))
    ratios = {
        instruments.distinct[at]: values[at] / products[at] for at in np.flatnonzero(products)
    }
    # A value is rounded, and may include the fee.
    return {name: float(f"{r:.3g}") if abs(r - 1) > 0.05 else 1.0 for name, r in ratios.items()}


def _values(fills: FillList) -> Floats:
    multipliers = np.array([fills.multipliers.get(name, 1) for name in fills.names])
    values: Floats = np.abs(fills.qty * fills.price) * multipliers[fills.instrument]
    return values


def _pnl_shows_longs(cells: Cells, gain: Floats) -> bool:
    """Whether each trade's pnl is nearer to that of a purchase than to that of a short sale."""
    if not cells.role("pnl") or not cells.role("quantity"):
        return False
    pnl, gross = cells.amounts("pnl", may_lack=True), cells.amounts("quantity") * gain
    # A fee can turn a small gain into a loss, but not a loss into a gain.
    return bool(pnl.any() and ((pnl * gross >= 0) | ((pnl < 0) & (gross - pnl < -0.5 * pnl))).all())


def _signed_quantities(cells: Cells, is_known_signed: bool) -> Floats:
    role = cells.role("signed_quantity") or "quantity"
    qty = cells.amounts(role)
    is_signed = is_known_signed or role == "signed_quantity" or bool((qty < 0).any())
    if (sign := _signs(cells, is_signed)) is None:
        if is_signed:
            return qty
        signed = setting("signed_quantity", cells.name(role))
        fix = f"set the option columns to side=NAME, or to {signed} if all are buys"
        raise cells.raw.refusal(f"no column has the side, and no quantity is negative; {fix}")
    if (contradicts := (qty < 0) & (sign > 0)).any():
        cause = "is negative, but the side says that it is bought; correct one of them"
        raise cells.column(role).refusal(first(contradicts), cause)
    return np.abs(qty) * sign


def _signs(cells: Cells, is_signed: bool) -> Floats | None:
    """None if only the quantities can tell."""
    if not (role := cells.role("side", "is_short", "is_long")):
        return None
    words = cells.words(role)
    buys, sells = _WORDS_OF_ROLE[role]
    is_long, is_short = words.matching("long"), words.matching("short")
    is_buy, is_sale = words.matching(buys), words.matching(sells)
    # In a list of fills, these may be the side of the position that a fill closes.
    is_unclear = is_long.any() or is_short.all()
    if is_unclear and not cells.columns.are_round_trips and not cells.is_of_report:
        if is_signed:
            return None
        cause = "may be the side of the position, not of the fill; set the option columns to "
        cause += "side=NAME, of a column that says buy or sell, or to signed_quantity=NAME"
        raise cells.column(role).refusal(first(is_long | is_short), cause)
    if (unknown := ~(is_buy | is_sale | is_long | is_short)).any():
        fix = cells.raw.places.how_to_skip(unknown)
        cause = f"is neither buy nor sell; set the option columns to side=NAME, or {fix}"
        raise cells.column(role).refusal(first(unknown), cause)
    return np.where(is_buy | is_long, 1.0, -1.0)
