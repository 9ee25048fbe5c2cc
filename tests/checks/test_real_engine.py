"""No false alarm on random strategies. HYPOTHESIS_PROFILE=thorough tries 1,000 of them."""

import pytest
from hypothesis import given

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
    result = checks.lookahead(strategy, candles, cuts=5)
    assert result or result.message.startswith("no other future changes"), result.message
