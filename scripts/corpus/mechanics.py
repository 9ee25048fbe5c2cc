"""A case for each sizing, order, cost and exit of the engine, and for each piece of its rules.

Each comes with the nearest strategy that lacks it, and a test shows that the two differ.
"""

from collections.abc import Iterator
from typing import NamedTuple

from scripts.corpus import series
from scripts.corpus.draft import (
    CLOSE,
    NEVER,
    OPEN,
    Draft,
    Json,
    Operand,
    held_for,
    indicator,
    prev,
    strategy,
)


class Mechanic(NamedTuple):
    id: str
    # Completes "Pins ...".
    phrase: str
    strategy: Json
    without: Json


_UP: Json = {"gt": [CLOSE, prev(CLOSE)]}
_DOWN: Json = {"lt": [CLOSE, prev(CLOSE)]}
_WHITE: Json = {"gt": [CLOSE, OPEN]}
_SMA = {"sma": indicator("Sma", 4)}
_BANDS = {"bands": indicator("Bollinger", 8, 1)}

_LONG = strategy(entry=_UP, exit=held_for(6), costs={"taker_bps": 5})
_SHORT = _LONG | {"entry": NEVER, "short_entry": _DOWN}
_SIDES = (("long", _LONG, 1), ("short", _SHORT, -1))


def _added(name: str, phrase: str, base: Json, **parts: object) -> Mechanic:
    """The mechanic is what `parts` add to `base`, or replace in it."""
    return Mechanic(name, phrase, base | parts, base)


def _setting(name: str, phrase: str, base: Json, section: str, **keys: object) -> Mechanic:
    return _added(name, phrase, base, **{section: base.get(section, {}) | keys})


def _rule(name: str, phrase: str, entry: Json, instead: Json, **parts: object) -> Mechanic:
    base = _LONG | {"exit": held_for(1)} | parts
    return _added(name, phrase, base | {"entry": instead}, entry=entry)


def _sizings() -> Iterator[Mechanic]:
    stopped = _LONG | {"risk": {"stop_loss_pct": 3}}
    for kind, phrase, base, keys in (
        ("fixed_fraction", "a stake of 40% of the cash", _LONG, {"fraction": 0.4}),
        ("fixed_qty", "a stake of 25 units", _LONG, {"qty": 25}),
        ("fixed_cash", "a stake of 3,000 in cash", _LONG, {"cash": 3000}),
        ("vol_target", "a stake by volatility", _LONG, {"target_vol": 0.005, "lookback": 8}),
        ("risk_per_trade", "a stake that loses 1% at its stop", stopped, {"risk_pct": 1}),
    ):
        yield _added(f"sizing-{kind}", phrase, base, sizing={"type": kind, **keys})
    greedy = _LONG | {"sizing": {"type": "fixed_fraction", "fraction": 3}}
    yield _setting("max_leverage", "a stake capped at 2x", greedy, "risk", max_leverage=2)
    yield _setting("max_position_pct", "a stake capped at 30%", _LONG, "risk", max_position_pct=30)


def _orders() -> Iterator[Mechanic]:
    for side, base, sign in _SIDES:
        limit = {"order_type": "limit", "limit_offset_pct": -0.5 * sign}
        stop = {"order_type": "stop", "stop_offset_pct": 0.5 * sign}
        yield _added(f"order-limit-{side}", f"a {side} limit entry", base, execution=limit)
        yield _added(f"order-stop-{side}", f"a {side} stop entry", base, execution=stop)
        yield _setting(
            f"order-stop_limit-{side}",
            f"a {side} stop entry whose limit refuses a gap",
            base | {"execution": stop},
            "execution",
            order_type="stop_limit",
            limit_offset_pct=0.6 * sign,
        )
    resting = _LONG | {"execution": {"order_type": "limit", "limit_offset_pct": -0.5}}
    at_close = _LONG | {"execution": {"fill_timing": "close"}}
    # An exit that stays true would restart its delay on every bar, and never fill.
    exits_once = _LONG | {"exit": {"bars_since_entry": {"eq": 4}}}
    yield _setting("order-market", "a market entry", resting, "execution", order_type="market")
    yield _setting("fill-close", "fills at the close", _LONG, "execution", fill_timing="close")
    yield _setting(
        "fill-next_open", "fills at the next open", at_close, "execution", fill_timing="next_open"
    )
    yield _setting("latency_bars", "orders two bars late", exits_once, "execution", latency_bars=2)
    yield _setting(
        "partial_fills",
        "entries cut to half of the bar's volume",
        _LONG,
        "execution",
        partial_fills=True,
        max_participation=0.5,
    )
    yield _setting("maker_bps", "the maker's fee on limit entries", resting, "costs", maker_bps=2)


def _costs() -> Iterator[Mechanic]:
    yield _setting("taker_bps", "the taker's fee", _LONG | {"costs": {}}, "costs", taker_bps=8)
    for side, base, _ in _SIDES:
        for phrase, slippage in (
            ("fixed slippage", {"type": "fixed_bps", "bps": 10}),
            ("slippage by share of volume", {"type": "volume_impact", "coef": 0.002}),
        ):
            name = f"slippage-{slippage['type']}-{side}"
            yield _setting(name, f"{phrase} on {side} trades", base, "costs", slippage=slippage)


def _exits() -> Iterator[Mechanic]:
    for side, base, _ in _SIDES:
        for key, phrase in (
            ("stop_loss_pct", "stop loss"),
            ("take_profit_pct", "profit target"),
            ("trailing_stop_pct", "trailing stop"),
        ):
            yield _setting(f"{key}-{side}", f"a 2% {phrase}, {side}", base, "risk", **{key: 2})
        all_in = {"sizing": {"type": "fixed_fraction", "fraction": 40}}
        geared = base | all_in | {"risk": {"max_leverage": 40}}
        phrase = f"the liquidation of a {side} at 40x"
        yield _setting(f"liquidation-{side}", phrase, geared, "risk", liquidation=True)
    yield _setting(
        "stop-before-target",
        "that the stop wins in a bar that reaches both stop and target",
        _LONG | {"risk": {"take_profit_pct": 0.4}},
        "risk",
        stop_loss_pct=0.4,
    )


def _sides() -> Iterator[Mechanic]:
    both = _LONG | {"short_entry": _DOWN}
    averaged = _LONG | {"indicators": _SMA, "entry": {"gt": [CLOSE, "sma"]}}
    yield _added("short_entry", "shorts that share the long exit", _LONG, short_entry=_DOWN)
    yield _added("short_exit", "shorts with an exit of their own", both, short_exit=_UP)
    yield _added(
        "long-before-short",
        "that long wins when both entries hold",
        _SHORT | {"short_entry": _WHITE},
        entry=_UP,
    )
    yield _added("warmup", "a warm-up longer than the indicator's", averaged, warmup=30)


def _conditions() -> Iterator[Mechanic]:
    pair = [CLOSE, prev(CLOSE)]
    for name, instead in (("gt", "ge"), ("ge", "gt"), ("lt", "le"), ("le", "lt")):
        yield _rule(name, f"`{name}` on closes that tie", {name: pair}, {instead: pair})
    yield _rule("eq", "`eq` on closes that tie", {"eq": pair}, {"ge": pair})
    yield _rule("ne", "`ne` on closes that tie", {"ne": pair}, {"gt": pair})
    line = [CLOSE, "sma"]
    for name, instead in (("cross_above", "gt"), ("cross_below", "lt")):
        phrase = f"that `{name}` holds on one bar only"
        yield _rule(name, phrase, {name: line}, {instead: line}, indicators=_SMA)
    move = {"sub": pair}
    inside = {"all": [{"gt": [move, 0]}, {"lt": [move, 1]}]}
    yield _rule("between", "that `between` includes its ends", {"between": [move, 0, 1]}, inside)
    for name in ("rising", "falling"):
        yield _rule(name, f"`{name}` over three bars", {name: [CLOSE, 3]}, {name: [CLOSE, 1]})
    for name in ("all", "any"):
        yield _rule(name, f"`{name}` of two conditions", {name: [_UP, _WHITE]}, _UP)
    yield _rule("not", "that `not` of a missing value holds", {"not": _UP}, {"le": pair})
    yield _added("in_position", "an exit at the first chance", _LONG, exit={"in_position": True})
    for name, instead in (("gt", "ge"), ("ge", "gt"), ("lt", "le"), ("le", "lt"), ("eq", "ge")):
        exits = [{"all": [{"bars_since_entry": {test: 2}}, _DOWN]} for test in (name, instead)]
        # The deadline frees a position whose window has passed.
        chosen, other = ({"any": [each, held_for(8)]} for each in exits)
        phrase = f"an exit on a fall while the bars since entry are `{name}` 2"
        yield _added(f"bars_since_entry-{name}", phrase, _LONG | {"exit": other}, exit=chosen)


def _operands() -> Iterator[Mechanic]:
    def above(left: Operand, right: Operand) -> Json:
        return {"gt": [left, right]}

    for price in ("open", "high", "low", "close", "volume", "hlc3", "ohlc4"):
        instead = "hlc3" if price in ("close", "ohlc4") else "close"
        rule, other = ({"rising": [{"price": each}, 1]} for each in (price, instead))
        yield _rule(f"price-{price}", f"entries on a rising {price}", rule, other)
    last = prev(CLOSE)
    for name, amount in (("add", 1), ("sub", 1), ("mul", 1.01), ("div", 1.01)):
        level = {name: [last, amount]}
        yield _rule(name, f"a level made with `{name}`", above(CLOSE, level), _UP)
    body = {"sub": [CLOSE, OPEN]}
    yield _rule(
        "div-by-zero",
        "that a division by zero makes its comparison false",
        {"ge": [{"div": [1, body]}, 0]},
        {"ge": [body, 0]},
    )
    yield _rule("constant", "a fixed price level", above(CLOSE, 115), above(CLOSE, 115.5))
    yield _rule("prev", "a look three bars back", above(CLOSE, prev(CLOSE, 3)), _UP)
    yield _rule("prev-nested", "a look back from a look back", above(CLOSE, prev(last, 3)), _UP)
    yield _rule("indicator", "an indicator's value", above(CLOSE, "sma"), _UP, indicators=_SMA)
    for name, phrase, output in (
        ("indicator-field", "a named output", "bands.lower"),
        ("indicator-first-field", "that a bare name means the first output", "bands"),
    ):
        middle = above(CLOSE, "bands.middle")
        yield _rule(name, phrase, above(CLOSE, output), middle, indicators=_BANDS)


MECHANICS = tuple(
    mechanic
    for group in (_sizings, _orders, _costs, _exits, _sides, _conditions, _operands)
    for mechanic in group()
)


def drafts() -> Iterator[Draft]:
    for mechanic in MECHANICS:
        yield Draft(mechanic.id, f"Pins {mechanic.phrase}.", series.STEPS, mechanic.strategy)
