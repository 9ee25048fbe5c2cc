import json

import pytest
import wickra_backtest
from hypothesis import given
from hypothesis import strategies as st

from pytest_wickra import canonicalize, run_suite
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Inputs
from pytest_wickra.report.canonical import encode
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.strategies import candle_series, strategy_specs
from pytest_wickra.wickra import engine
from pytest_wickra.wickra.report_text import TextReport


@pytest.mark.parametrize("most_bars_as_lists", [0, 10**6])
@pytest.mark.parametrize("name", ["wickra", "wickra-stream"])
@given(strategy_specs(), candle_series())
def test_every_path_gives_what_the_public_call_gives(name, most_bars_as_lists, strategy, candles):
    time, *prices = candles.columns()
    public = wickra_backtest.run(*prices, time, spec=strategy, capital=2500.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "_MOST_BARS_KEPT_AS_LISTS", most_bars_as_lists)
        report = EnginePool().get(EngineSpec(name)).run(Inputs(strategy, candles, 2500.0))
    assert encode(report.values) == report.canonical == canonicalize(public)


floats = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e8, 1e8)
trades = st.fixed_dictionaries(
    dict.fromkeys(("qty", "pnl", "return_pct", "entry_price", "exit_price"), floats)
    | {"entry_time": st.integers(), "exit_time": st.integers(), "reason": st.text()}
)
reports = st.fixed_dictionaries(
    {
        "symbol": st.text(),
        "timeframe": st.just("".join(map(chr, range(128))) + '1.0,"\u2028'),
        "schema_version": st.just(1),
        "metrics": st.dictionaries(st.text(), floats | st.integers() | st.none()),
        "trades": st.lists(trades, max_size=3),
        "equity": st.lists(st.fixed_dictionaries({"time": st.integers(), "equity": floats})),
        "fees_paid": floats,
        "initial_capital": floats,
    }
)


@given(reports, st.sampled_from([{}, {}, {"a_new_field": 0.1 + 0.2}, {"fees_paid": None}]))
def test_the_short_way_from_text_gives_the_canonical_form(report, other_shape):
    report |= other_shape
    assert TextReport(json.dumps(report)).canonical == canonicalize(report)


@pytest.mark.parametrize("private_call", [None, lambda *args: {"now": "a dict"}, lambda: ""])
def test_a_release_without_the_private_call_still_works(project, monkeypatch, private_call):
    project.freeze()
    monkeypatch.delattr(wickra_backtest._wickra_backtest, "run")
    if private_call:
        monkeypatch.setattr(wickra_backtest._wickra_backtest, "run", private_call, raising=False)
    assert run_suite(project.suite).passed == 1
