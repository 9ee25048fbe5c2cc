"""The gap in profit between two lists of fills, B less A, in parts that sum to it."""

from collections import Counter

import numpy as np
from msgspec import Struct

from pytest_wickra.data.times import Integers
from pytest_wickra.fills import FillList, sums
from pytest_wickra.fills.match import Matching
from pytest_wickra.report.canonical import RESOLUTION
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.diff.change import MOST_LISTED
from pytest_wickra.support.dates import show_nanoseconds


class Counts(Struct, frozen=True):
    matched: int
    only_a: int
    only_b: int


class Gap(Struct, frozen=True):
    total: float
    price: float
    size: float
    fees: float
    unmatched: float

    @classmethod
    def of(cls, parts: Floats) -> "Gap":
        price, size, fees, unmatched = (parts + 0.0).tolist()  # Adding 0 turns -0 into 0.
        return cls(price + size + fees + unmatched, price, size, fees, unmatched)


class InstrumentDiff(Struct, frozen=True):
    name: str
    currency: str
    fills: Counts
    # By value, and positive where B's prices are worse. None, like the delay, if none matched.
    slippage_bps: float | None
    # The median.
    delay_seconds: float | None
    gap: Gap


class Unmatched(Struct, frozen=True):
    time: str
    instrument: str
    qty: float
    price: float


class FillDiff(Struct, frozen=True):
    same: bool
    fills: Counts
    # Of the instruments that are priced in `currency`, which most are. The others are apart.
    gap: Gap
    currency: str
    gaps_apart: dict[str, Gap]
    # By currency, A's and B's fees that could not be converted.
    fees_apart: dict[str, tuple[float, float]]
    slippage_bps: float | None
    delay_seconds: float | None
    # The largest gap first.
    instruments: list[InstrumentDiff]
    # The first of those that only A has, and only B.
    missed: list[Unmatched]
    extra: list[Unmatched]


def split_gap(a: FillList, b: FillList, pairs: Matching) -> FillDiff:
    """What is still held is valued at the instrument's last price in either list."""
    last, unit, count = _last_prices(a, b), _multipliers(a, b), len(a.names)
    one, two, at = pairs.a, pairs.b, pairs.a.instrument

    def summed(fills: FillList, values: Floats) -> Floats:
        return sums(fills.instrument, values, count)

    def profit(fills: FillList) -> Floats:
        gain = fills.qty * (last[fills.instrument] - fills.price)
        return summed(fills, gain) * unit - summed(fills, fills.fee)

    price = summed(one, -one.qty * (two.price - one.price)) * unit
    size = summed(one, (two.qty - one.qty) * (last[at] - two.price)) * unit
    fees = summed(one, one.fee - two.fee)
    parts = np.column_stack([price, size, fees, profit(pairs.only_b) - profit(pairs.only_a)])
    traded = summed(one, np.abs(one.qty * one.price)) * unit
    lists = one, pairs.only_a, pairs.only_b
    counts = np.column_stack([np.bincount(each.instrument, minlength=count) for each in lists])
    delays = np.split(pairs.delay[np.argsort(at, kind="stable")], counts[:-1, 0].cumsum())
    currency, currencies = _currencies(a, b)
    instruments = [
        InstrumentDiff(
            name=a.names[each],
            currency=currencies[each],
            fills=Counts(*counts[each].tolist()),
            slippage_bps=_bps(-price[each], traded[each]),
            delay_seconds=_median(delays[each]),
            gap=Gap.of(parts[each]),
        )
        for each in np.flatnonzero(counts.any(axis=1)).tolist()
    ]
    priced_in = np.array(currencies, str)
    gaps = {each: Gap.of(parts[priced_in == each].sum(axis=0)) for each in {currency, *currencies}}
    coins = sorted(a.fees_apart | b.fees_apart)
    apart = {coin: (_total(a, coin), _total(b, coin)) for coin in coins}
    is_main = priced_in == currency
    return FillDiff(
        same=_are_same(pairs) and not conflicts(a, b),
        fills=Counts(len(one), len(pairs.only_a), len(pairs.only_b)),
        gap=gaps.pop(currency),
        currency=currency,
        gaps_apart=dict(sorted(gaps.items())),
        fees_apart=apart,
        slippage_bps=_bps(-price[is_main].sum(), traded[is_main].sum()),
        delay_seconds=_median(pairs.delay),
        instruments=sorted(instruments, key=lambda each: -abs(each.gap.total)),
        missed=_listed(pairs.only_a),
        extra=_listed(pairs.only_b),
    )


def profit_curves(a: FillList, b: FillList) -> tuple[Integers, Floats, Floats]:
    """The times of all fills, and each side's profit then, at the latest price in either list."""
    time, instrument = np.r_[a.time, b.time], np.r_[a.instrument, b.instrument]
    price = np.r_[a.price, b.price]
    order = np.lexsort((time, instrument))
    at = instrument[order]
    starts = np.searchsorted(at, at)
    currency, currencies = _currencies(a, b)
    counts = (np.array(currencies, str) == currency)[at]
    moves = np.diff(price[order], prepend=0) * _multipliers(a, b)[at]
    times, moment = np.unique(time[order], return_inverse=True)

    def curve(qty: Floats, fee: Floats) -> Floats:
        bought = qty[order].cumsum() - qty[order]
        return sums(moment, ((bought - bought[starts]) * moves - fee[order]) * counts).cumsum()

    none_a, none_b = np.zeros(len(a)), np.zeros(len(b))
    of_a = curve(np.r_[a.qty, none_b], np.r_[a.fee, none_b])
    return times, of_a, curve(np.r_[none_a, b.qty], np.r_[none_a, b.fee])


def _last_prices(a: FillList, b: FillList) -> Floats:
    """At one time, the later row counts, and B's counts over A's."""
    instrument, price = np.r_[a.instrument, b.instrument], np.r_[a.price, b.price]
    newest_first = np.argsort(np.r_[a.time, b.time], kind="stable")[::-1]
    traded, newest = np.unique(instrument[newest_first], return_index=True)
    last = np.zeros(len(a.names))
    last[traded] = price[newest_first[newest]]
    return last


def _multipliers(a: FillList, b: FillList) -> Floats:
    """As a rule only one side states the size of a contract."""
    known = a.multipliers | b.multipliers
    return np.array([known.get(name, 1.0) for name in a.names])


def _currencies(a: FillList, b: FillList) -> tuple[str, list[str]]:
    """That of most fills, and that of each instrument, which is the former where none is known."""
    known, counts = a.currencies | b.currencies, Counter[str]()
    fills = np.bincount(np.r_[a.instrument, b.instrument], minlength=len(a.names)).tolist()
    for name, count in zip(a.names, fills, strict=True):
        if name in known:
            counts[known[name]] += count
    main = max(sorted(counts), key=counts.__getitem__, default="")
    return main, [known.get(name, main) for name in a.names]


def conflicts(a: FillList, b: FillList) -> list[str]:
    """Where both sides state the currency or the multiplier of an instrument, and not the same."""
    notes = []
    for name in a.names:
        of = f" of {name}" if name else ""
        one, two = a.currencies.get(name, ""), b.currencies.get(name, "")
        # `ETHBUSD` and `ARBUSD` do not show where their currency starts.
        if not one.endswith(two) and not two.endswith(one):
            notes.append(
                f"The currency{of} is {one} in A and {two} in B; the gap takes both as B's."
            )
        in_a, in_b = a.multipliers.get(name), b.multipliers.get(name)
        if in_a and in_b and in_a != in_b:
            notes.append(
                f"The multiplier{of} is {in_a:g} in A and {in_b:g} in B; the gap uses B's."
            )
    return notes


def _are_same(pairs: Matching) -> bool:
    one, two = pairs.a, pairs.b
    if len(pairs.only_a) or len(pairs.only_b):
        return False
    none = np.zeros(len(one))
    fees = [(one.fee, two.fee)]
    for coin in one.fees_apart | two.fees_apart:
        fees.append((one.fees_apart.get(coin, none), two.fees_apart.get(coin, none)))
    if one.has_fees_by_trade != two.has_fees_by_trade:
        fees = [(sums(one.instrument, x), sums(one.instrument, y)) for x, y in fees]
    return all(_agree(*each) for each in ((one.qty, two.qty), (one.price, two.price), *fees))


def _agree(one: Floats, two: Floats) -> bool:
    """An average is not the same to its last bit, and a report may be frozen to 8 decimals."""
    rounding = np.minimum(RESOLUTION, 1e-6 * np.abs(one))
    return bool(np.all(np.abs(one - two) <= rounding + 1e-12 * np.abs(one)))


def _total(fills: FillList, coin: str) -> float:
    return float(np.sum(fills.fees_apart.get(coin, 0)))


def _bps(cost: float, traded: float) -> float | None:
    return float(cost / traded * 10_000) + 0.0 if traded else None


def _median(delays: Floats) -> float | None:
    return None if np.isnan(delays).all() else float(np.nanmedian(delays))


def _listed(fills: FillList) -> list[Unmatched]:
    first = fills.take(np.argsort(fills.time, kind="stable")[:MOST_LISTED])
    zone = "UTC" if fills.zone else ""
    columns = (each.tolist() for each in (first.time, first.instrument, first.qty, first.price))
    return [
        Unmatched(show_nanoseconds(time * 1000, zone), fills.names[at], qty, price)
        for time, at, qty, price in zip(*columns, strict=True)
    ]
