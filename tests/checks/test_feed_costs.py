"""`ledger` and `fills` on the costs that come from side feeds."""

import json

import pytest
from hypothesis import assume, given, settings

from pytest_wickra import Table, read_candles, read_table
from pytest_wickra.checks import fills, ledger
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Inputs
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.strategies import strategy_specs

COSTS = {"costs": {"taker_bps": 5, "funding": True, "slippage": {"type": "spread"}}}
IN_AND_OUT = COSTS | {
    "symbol": "X",
    "timeframe": "1h",
    "indicators": {},
    "entry": {"gt": [1, 0]},
    "exit": {"bars_since_entry": {"ge": 5}},
    "sizing": {"type": "fixed_qty", "qty": 10},
}


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    path = tmp_path_factory.mktemp("market") / "m.sim.json"
    fields = {"symbol": "X", "seed": 1, "bar_seconds": 3600, "duration_seconds": 360_000}
    fields |= {"book_depth": 1, "initial_spread_bps": 50}
    fields |= {"perpetual": {"funding_interval_seconds": 7200}}
    path.write_text(json.dumps(fields), encoding="utf-8")
    return read_candles(path), {name: read_table(f"{path}#{name}") for name in ("books", "derivs")}


@settings(max_examples=25)
@given(spec=strategy_specs())
def test_funding_and_spread_are_accounted_for(spec, market):
    candles, data = market
    report = EnginePool().get(EngineSpec()).run(Inputs(spec | COSTS, candles, 10_000.0, data))
    assume(report.values["trades"])
    for check in (ledger, fills):
        result = check(spec | COSTS, candles, data=data)
        assert result.status == "passed", result.message


def test_without_trades_the_ledger_holds_and_there_is_no_fill_to_judge(market):
    candles, data = market
    idle = IN_AND_OUT | {"entry": {"gt": [0, 1]}}
    assert ledger(idle, candles, data=data).status == "passed"
    result = fills(idle, candles, data=data)
    assert (result.status, "lists no trades" in result.message) == ("skipped", True)


@pytest.mark.parametrize(
    ("check", "name", "column", "factor"),
    [
        (ledger, "derivs", "settled_rate", 0),
        (ledger, "derivs", "settled_rate", 1.01),
        (fills, "books", "bid_price_1", 0.99),
    ],
)
def test_a_wrong_charge_fails(check, name, column, factor, market):
    candles, data = market
    table, real = data[name], EnginePool().get(EngineSpec())
    wrong = Table(
        table.time, {each: table[each] for each in table} | {column: table[column] * factor}
    )

    def engine(strategy, candles, capital, data):
        return real.run(Inputs(strategy, candles, capital, {**data, **used})).values

    used = {}
    assert check(IN_AND_OUT, candles, data=data, engine=engine)
    used = {name: wrong}
    assert check(IN_AND_OUT, candles, data=data, engine=engine).status == "failed"
