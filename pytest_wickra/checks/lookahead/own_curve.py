"""Whether a curve is a strategy's own. The market's never peeks, so a pass on it says nothing.

Over any period and in any unit, the market's curve does not sit out large moves, or gain less when
the market rises by more. A strategy's curve has to do one or the other.
"""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

import numpy as np

from pytest_wickra.checks.lookahead.data import Data, Series
from pytest_wickra.checks.lookahead.gains import is_like_returns, is_market
from pytest_wickra.checks.lookahead.history import EQUITY, History, parts_of
from pytest_wickra.checks.lookahead.reruns import Baseline
from pytest_wickra.errors import CannotCheck, EngineError
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats

# In a run each, prices rise by a further tenth on so many bars. Many rises turn a rare decision,
# but would hide every loss of a monthly curve.
_RISES, _RISE = (32, 24, 16, 12, 8, 6, 4, 2), 1.1
# A gain that falls by less than this share of the usual gain may only have been rounded.
_ROUNDING = 0.1
# A curve sits out if it misses more than so many of the larger moves, and this share of them.
# The market's own may miss fewer, if it is stated a bar late and some closes are unchanged.
_FEW, _SELDOM = 2, 0.05


def require_own_curve(real: Baseline) -> None:
    """Raises CannotCheck if all that is read may be the market's."""
    read, parts = real.history, parts_of(real.subject.view.report)
    if read.fills or read.positions or not read.curves:
        return
    # `nav` is read as the equity too, but may be a fund's price.
    if EQUITY in read.curves and names.find_key(parts, names.EQUITY):
        return
    moving = [name for name in read.curves if read.gains(name)[1].any()]
    if any(map(names.is_of_strategy, moving or read.curves)):
        return
    # Returns that are the only part of the result vouch for no other.
    is_all = len(parts) == 1 and names.is_returns(*parts)
    own = moving if is_all else _deciding(moving, real)
    # A spread gains less when one of its legs rises, and yet decides nothing.
    if all(is_market(read.curves[name], real.data) for name in own):
        raise CannotCheck(
            "no curve that is read was seen to decide anything, so each may be the market's; name "
            "the strategy's curve `equity` or `strategy_returns`, or, if its gains use shift(-1), "
            "return what it holds as `position`"
        )


def _deciding(curves: list[str], real: Baseline) -> Iterator[str]:
    """Reruns only for as long as more are asked for."""
    read, data = real.history, real.data
    yield from (name for name in curves if _sits_out(name, read, data))
    for count in _RISES:
        with suppress(EngineError):
            raised = real.rerun(data.as_changes(_with_rises(data, count)), len(data))
            yield from (name for name in curves if _gains_less(name, read, raised))


def _sits_out(name: str, real: History, data: Data) -> bool:
    """Whether it stands still while every price moves, by too much to be rounded away."""
    if not data.tradable:
        return False
    bars, gains = real.gains(name)
    least = data.sizes_of_moves(bars).min(axis=0)
    gains, least = gains[least > 0], least[least > 0]
    on_larger_moves = gains[least.argsort()[len(least) // 2 :]]
    return bool((on_larger_moves == 0).sum() > max(_FEW, _SELDOM * len(on_larger_moves)))


def _gains_less(name: str, real: History, raised: History) -> bool:
    if name not in raised.curves:
        return False
    bars, old = real.gains(name)
    new = raised.gains_between(name, bars)
    is_less = new < old - _ROUNDING * np.abs(old).mean()
    if name in real.totals or not is_like_returns(old):
        is_less &= old >= 0  # A loss in money grows with the price, even the market's.
    return bool(is_less.any())


def _with_rises(data: Data, count: int) -> Iterator[tuple[Series, Floats]]:
    """Each instrument and each signal rises on bars of its own, so that their ranks change."""

    def bars_for(name: str) -> list[int]:
        random = Random(f"{name} {count}")
        return sorted({int(random.random() * len(data)) for _ in range(count)})

    for prices in data.prices:
        for role, series in prices.series.items():
            # It rises within the bar, so the open and the low follow in the next one.
            bars = series.bars - (role in ("open", "low"))
            rises = np.searchsorted(bars_for(prices.instrument), bars, side="right")
            yield series, series.values * _RISE**rises
    for series in data.signals:
        is_known = np.isfinite(series.values)
        is_raised = np.isin(series.bars, bars_for(f"{series.column} {series.meaning.instrument}"))
        highest = series.values[is_known].max(initial=-np.inf)
        yield series, np.where(is_raised & is_known, highest, series.values)
