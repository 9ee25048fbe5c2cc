"""Rule 2: a fill within the cut bar does not depend on what comes after it.

One at the open depends on nothing else in the bar. Any other that is made before the close may
depend on the high and the low, as a limit order or a stop does, but not on the close. And a wider
range only ever reaches more such orders. No order gets the best price of every bar.
"""

from collections.abc import Iterator
from itertools import chain, product

from pytest_wickra.checks.lookahead.history import Decision, History
from pytest_wickra.checks.lookahead.past import change_of, differs
from pytest_wickra.checks.lookahead.reruns import Reruns
from pytest_wickra.checks.lookahead.scenarios import DOWN, QUIET, SLIGHTLY_UP, UP


def fills_that_peek(reruns: Reruns) -> Iterator[str]:
    real = reruns.real
    if not reruns.cut.keeps_open or not real.history.lists_fills:
        return
    at = real.data.show_bar(reruns.cut.bar)
    for decision, how in _decided_after_the_open(reruns):
        yield f"{decision} at {at}, filled at the open, {how}"
    for decision, how in chain(_decided_by_the_close(reruns), _lost_in_a_wider_bar(reruns)):
        yield f"{decision} at {at}, filled before the close, {how}"
    for decision in _at_the_best_price(reruns):
        yield f"{decision} at {at} gets the best price of that bar, whatever its range"


def _decided_after_the_open(reruns: Reruns) -> Iterator[tuple[Decision, str]]:
    real, bar = reruns.real, reruns.cut.bar
    runs = {
        "on the real data": real.history,
        "if that bar closes up": reruns[UP],
        "if that bar closes down": reruns[DOWN],
        "if that bar closes slightly up": reruns[SLIGHTLY_UP],
        "if that bar stays at its open": reruns[QUIET],
    }
    for (made, one), (missed, other) in product(runs.items(), repeat=2):
        # A real bar may never pass its open, and so leave an order that rests there unfilled.
        if one is other or (other is real.history and not real.has_market_orders):
            continue
        for decision in one.fills_at(bar):
            if not real.timing.is_at_open(decision, one):
                continue
            if decision not in other.fills:
                if change_of(decision, one, other, real.data):
                    yield decision, f"is made {made}, and not {missed}"
            elif how := _resized(decision, one, other, reruns):
                yield decision, f"{how} {missed}"


def _decided_by_the_close(reruns: Reruns) -> Iterator[tuple[Decision, str]]:
    real, bar = reruns.real, reruns.cut.bar
    if real.has_market_orders:
        return  # The scenarios differ in their highs and lows too.
    for one, other, way in ((reruns[UP], reruns[DOWN], "up"), (reruns[DOWN], reruns[UP], "down")):
        fills = one.fills_at(bar)
        for decision in fills:
            timing = real.timing
            # In a bar without a high and a low, only the close can have reached a resting order.
            if not timing.is_long_before_close(decision, one) or not timing.has_range(decision):
                continue
            if decision in other.fills:
                if how := _resized(decision, one, other, reruns):
                    yield decision, f"{how} if that bar does not close {way}"
            elif not _may_follow_a_guess(decision, one, reruns) and change_of(
                decision, one, other, real.data
            ):
                yield decision, f"is made only if that bar closes {way}"


def _lost_in_a_wider_bar(reruns: Reruns) -> Iterator[tuple[Decision, str]]:
    real, bar, timing = reruns.real, reruns.cut.bar, reruns.real.timing
    fills, wide = real.history.fills_at(bar), (reruns[UP], reruns[DOWN])
    if real.has_market_orders or any(run.fills_at(bar).keys() - fills.keys() for run in wide):
        return  # Another order may have come first.
    for decision in fills:
        if not timing.is_near_open(decision, real.history):
            continue
        if all(change_of(decision, real.history, run, real.data) == "is gone" for run in wide):
            yield decision, "is gone if that bar has a wider range, whether it closes up or down"


def _at_the_best_price(reruns: Reruns) -> Iterator[Decision]:
    real = reruns.real
    runs = real.history, reruns[UP], reruns[DOWN]
    for decision in real.history.fills_at(reruns.cut.bar):
        # An instrument that keeps its real bar shows nothing, so the price has to have moved.
        if all(real.timing.is_at_best_price(decision, run) for run in runs) and any(
            change_of(decision, real.history, run, real.data) for run in runs
        ):
            yield decision


def _resized(decision: Decision, one: History, other: History, reruns: Reruns) -> str | None:
    """At another price it is another order, or has slipped by another amount."""
    was, now = (run.fills[decision] for run in (one, other))
    if differs(was.price, now.price) or was.has_several_prices or now.has_several_prices:
        return None
    return change_of(decision, one, other, reruns.real.data)


def _may_follow_a_guess(decision: Decision, run: History, reruns: Reruns) -> bool:
    """Engines guess from the close whether the high or the low came first.

    That decides whether an order which rested is followed by its stop or target in the same bar.
    """
    return decision.event != "entry" and any(
        other != decision
        and other.instrument == decision.instrument
        and other.event != "exit"
        and not reruns.real.timing.is_at_open(other, run)
        for other in run.fills_at(decision.bar)
    )
