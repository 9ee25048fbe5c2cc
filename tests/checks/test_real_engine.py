"""No false alarm on random strategies. HYPOTHESIS_PROFILE=thorough tries 1,000 of them."""

import pytest
import wickra_backtest
from hypothesis import assume, given

from pytest_wickra import checks
from pytest_wickra.strategies import candle_series, strategy_specs
from pytest_wickra.wickra.mistakes import refusal_hints, strategy_mistakes

pytestmark = pytest.mark.slow


@given(strategy_specs(), candle_series(min_size=40))
def test_the_checks_raise_no_alarm(strategy, candles):
    assert strategy_mistakes(strategy) == refusal_hints(strategy, ()) == []
    for check in (checks.repeat, checks.stream, checks.ledger):
        result = check(strategy, candles)
        assert result, result.message


@given(strategy_specs(), candle_series(min_size=40))
def test_lookahead_passes_a_strategy_that_trades(strategy, candles):
    time, *prices = candles.columns()
    trades = wickra_backtest.run(*prices, time, spec=strategy)["trades"]
    # No cut follows a later entry.
    assume(trades and trades[0]["entry_time"] < time[-3])
    result = checks.lookahead(strategy, candles, cuts=5)
    assert result.status == "passed", result.message


def test_lookahead_skips_a_strategy_that_never_trades(walk, crossover):
    result = checks.lookahead(crossover | {"entry": {"gt": [0, 1]}}, walk())
    assert result.status == "skipped"
    assert result.message.startswith("no other future changes")
