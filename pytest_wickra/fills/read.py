"""From a table of fills or of round trips to a `FillList`. What is ambiguous is refused."""

import re
from dataclasses import replace

import numpy as np

from pytest_wickra.data.notes import Mask, first
from pytest_wickra.data.times import Integers
from pytest_wickra.fills import NO_ORDER, FillList, no_fills, sums
from pytest_wickra.fills.cells import Cells, Words
from pytest_wickra.fills.fees import base_and_quote, in_currency_of_price, stated_fees
from pytest_wickra.report.conventions import Floats

_BUYS = r"b|bot|bought|\+?1(\.0)?|buy([ _]?to.*|[ _]\w+)?|cover"
_BUYS += "|(entry|open)[ _]long|(exit|close)[ _]short"
_SELLS = r"s|sld|sold|-1(\.0)?|sell([ _]?(to.*|short)|[ _]\w+)?"
_SELLS += "|(entry|open)[ _]short|(exit|close)[ _]long"
_TRUE, _FALSE = r"true|1(\.0)?|yes", r"false|0(\.0)?|no|"
_NOT_FILLED = "cancell?ed|rejected|invalid|expired|submitted|new|open|pending.*"
# Inverse contracts, as ccxt names them.
_SETTLED_IN_BASE = re.compile(r"(\w+)/\w+:\1(-.*)?")
# A trade's gross profit less its pnl is its fee only if that is a small share of its value.
_LARGEST_FEE = 0.05


def read_fills(table: Cells, is_of_report: bool) -> FillList:
    """A report is held to its documented form, in which quantities and fees have signs."""
    is_fill = _are_fills(table)
    cells = table.only(is_fill)
    if not len(cells):
        return no_fills()
    instruments = cells.words("instrument")
    if inverse := next(filter(_SETTLED_IN_BASE.fullmatch, instruments.distinct), None):
        raise cells.raw.refusal(f"{inverse} is an inverse contract, whose profit is not computed")
    read = _round_trips if cells.columns.are_round_trips else _fills
    fills = read(cells, instruments, is_of_report)
    notes = list(fills.notes)
    if not is_fill.all():
        notes.append(f"has rows that are no fills: {table.raw.places.of_all(~is_fill)}")
    return replace(fills, row=np.flatnonzero(is_fill)[fills.row], notes=tuple(notes))


def _are_fills(cells: Cells) -> Mask:
    """Not deposits or dividends, which have no price, nor orders that did not fill."""
    role = cells.role("signed_quantity") or "quantity"
    is_trade = cells.columns.are_round_trips
    is_priced = ~cells.is_missing("entry_price" if is_trade else "price")
    has_size = cells.amounts(role, may_lack=True) != 0
    is_fill: Mask = np.where(is_priced, has_size | cells.is_missing(role), has_size)
    if is_trade or "fill" in cells.column(role).label.lower():
        return is_fill
    return is_fill & ~cells.words("status").matching(_NOT_FILLED)


def _fills(cells: Cells, instruments: Words, is_of_report: bool) -> FillList:
    qty, price = _signed_quantities(cells, is_of_report), cells.amounts("price")
    orders = cells.words("order")
    order = np.where(cells.is_missing("order"), NO_ORDER, orders.of_row)
    fills = _priced(cells, "time", instruments, qty, price, order)
    fees = stated_fees(cells, _values(fills), as_written=is_of_report)
    if fees is None:
        return replace(fills, notes=("states no fees, so they count as 0",))
    fee, apart = in_currency_of_price(fees, price, instruments, fills.currencies)
    return replace(fills, fee=fee, fees_apart=apart)


def _round_trips(cells: Cells, instruments: Words, is_of_report: bool) -> FillList:
    """Each entry, and then the exit of each trade that is not open."""
    is_closed = ~cells.is_missing("exit_time") & ~cells.words("status").matching("open")
    if is_closed.any() and not cells.role("exit_price"):
        raise cells.raw.refusal(
            "no column has the exit price; set the option columns to exit_price=NAME"
        )
    if not cells.role("exit_time") and cells.role("exit_price"):
        raise cells.raw.refusal(
            "no column has the exit time; set the option columns to exit_time=NAME"
        )
    closed, rows = cells.only(is_closed), np.flatnonzero(is_closed)
    entry_price = cells.amounts("entry_price")
    exit_price = closed.amounts("exit_price") if len(rows) else np.zeros(0)
    gain = np.zeros(len(cells))
    gain[rows] = exit_price - entry_price[rows]
    qty = _signed_quantities(cells, is_of_report or _pnl_shows_longs(cells, gain))
    entries = _priced(cells, "entry_time", instruments, qty, entry_price)
    exit_times = closed.times("exit_time") if len(rows) else None
    both = entries.take(np.concatenate([np.arange(len(cells)), rows]))
    fills = replace(
        both,
        time=np.concatenate([entries.time, exit_times.micros if exit_times else rows]),
        qty=np.concatenate([qty, -qty[rows]]),
        price=np.concatenate([entry_price, exit_price]),
    )
    if exit_times and exit_times.are_dates != entries.is_daily:
        fills = replace(
            fills, is_daily=False, zone=exit_times.zone if entries.is_daily else fills.zone
        )
    return _with_fees_of_trades(fills, cells, instruments, is_of_report)


def _with_fees_of_trades(
    fills: FillList, cells: Cells, instruments: Words, is_of_report: bool
) -> FillList:
    value, is_exit = _values(fills), np.arange(len(fills)) >= len(cells)
    for ending, unit in (("fee_rate", value), ("fee", 1)):
        if cells.role(f"entry_{ending}") and cells.role(f"exit_{ending}"):
            ends = (cells.amounts(f"{end}_{ending}", may_lack=True) for end in ("exit", "entry"))
            return replace(fills, fee=np.where(is_exit, *(end[fills.row] for end in ends)) * unit)
    traded = sums(fills.row, value)
    fees = stated_fees(cells, traded, as_written=is_of_report)
    if fees is None and cells.role("pnl"):
        gross = -sums(fills.row, np.sign(fills.qty * fills.price) * value)
        is_closed = np.bincount(fills.row) == 2
        costs = np.where(is_closed, gross - cells.amounts("pnl", may_lack=True), 0)
        costs[np.abs(costs) <= 1e-8 * traded] = 0  # What rounding the prices has left.
        if ((costs >= 0) & (costs <= _LARGEST_FEE * traded)).all():
            fees = {"": costs}
            fills = replace(fills, notes=("states no fees, so they are taken from each pnl",))
    if fees is None:
        return replace(fills, notes=("states no fees, so they count as 0",))
    share = np.divide(value, traded[fills.row], out=np.zeros(len(fills)), where=value > 0)
    shared = {coin: amounts[fills.row] * share for coin, amounts in fees.items()}
    of_fills = Words(instruments.distinct, fills.instrument)
    fee, apart = in_currency_of_price(shared, fills.price, of_fills, fills.currencies)
    return replace(fills, fee=fee, fees_apart=apart, fees_are="by trade")


def _priced(
    cells: Cells,
    time_role: str,
    instruments: Words,
    qty: Floats,
    price: Floats,
    order: Integers | None = None,
) -> FillList:
    """Without their fees."""
    times, count = cells.times(time_role), len(cells)
    stated = cells.words("currency")
    codes, firsts = np.unique(instruments.of_row, return_index=True)
    currencies = {
        name: base_and_quote(name)[1] or stated.distinct[stated.of_row[row]].upper()
        for name, row in zip(np.array(instruments.distinct)[codes].tolist(), firsts, strict=True)
    }
    return FillList(
        time=times.micros,
        instrument=instruments.of_row,
        qty=qty,
        price=price,
        fee=np.zeros(count),
        order=np.full(count, NO_ORDER) if order is None else order,
        row=np.arange(count),
        names=instruments.distinct,
        zone=times.zone,
        is_daily=times.are_dates,
        currencies={name: currency for name, currency in currencies.items() if currency},
        multipliers=_multipliers(cells, instruments, np.abs(qty * price)),
    )


def _multipliers(cells: Cells, instruments: Words, product: Floats) -> dict[str, float]:
    """Stated, or shown by the value of the fills. That is rounded, so three digits count."""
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
    return {name: float(f"{ratio:.3g}") for name, ratio in ratios.items() if abs(ratio - 1) > 0.05}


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
    name = cells.column(role).label.strip("'")
    if (sign := _signs(cells, is_known_signed, is_signed)) is None:
        if is_signed:
            return qty
        fix = f"set the option columns to side=NAME, or to signed_quantity={name} if all are buys"
        raise cells.raw.refusal(f"no column has the side, and no quantity is negative; {fix}")
    if (contradicts := (qty < 0) & (sign > 0)).any():
        cause = "is negative, but the side says that it is bought; correct one of them"
        raise cells.column(role).refusal(first(contradicts), cause)
    return np.abs(qty) * sign


def _signs(cells: Cells, is_of_report: bool, is_signed: bool) -> Floats | None:
    """None if only the quantities can tell."""
    if not (role := cells.role("side", "is_short", "is_long")):
        return None
    words = cells.words(role)
    buys, sells = {"is_short": (_FALSE, _TRUE), "is_long": (_TRUE, _FALSE)}.get(
        role, (_BUYS, _SELLS)
    )
    is_long, is_short = words.matching("long"), words.matching("short")
    is_buy, is_sale = words.matching(buys), words.matching(sells)
    # In a list of fills, these may be the side of the position that a fill closes.
    if (is_long | is_short).all() or is_long.any():
        if not cells.columns.are_round_trips and is_signed and not is_of_report:
            return None
        if not cells.columns.are_round_trips and not is_of_report:
            cause = "may be the side of the position, not of the fill; set the option columns to "
            cause += "side=NAME, of a column that says buy or sell, or to signed_quantity=NAME"
            raise cells.column(role).refusal(first(is_long | is_short), cause)
    if (unknown := ~(is_buy | is_sale | is_long | is_short)).any():
        fix = cells.raw.places.how_to_skip(np.flatnonzero(unknown)[:20].tolist())
        cause = f"is neither buy nor sell; set the option columns to side=NAME, or {fix}"
        raise cells.column(role).refusal(first(unknown), cause)
    return np.where(is_buy | is_long, 1.0, -1.0)
