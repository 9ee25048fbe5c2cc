import pytest
import wickra_backtest
from hypothesis import given

from pytest_wickra import canonicalize, run_suite
from pytest_wickra.canonical import encode
from pytest_wickra.engines import EngineSpec, builtin, open_engine
from pytest_wickra.strategies import candle_series, strategy_specs


@pytest.mark.parametrize("most_bars_as_lists", [0, 10**6])
@pytest.mark.parametrize("name", ["wickra", "wickra-stream"])
@given(strategy_specs(), candle_series())
def test_every_path_gives_what_the_public_call_gives(name, most_bars_as_lists, strategy, candles):
    time, *prices = candles.columns()
    public = wickra_backtest.run(*prices, time, spec=strategy, capital=2500.0)
    with pytest.MonkeyPatch.context() as patch, open_engine(EngineSpec(name)) as engine:
        patch.setattr(builtin, "_MOST_BARS_KEPT_AS_LISTS", most_bars_as_lists)
        assert encode(engine.run(strategy, candles, 2500.0)) == canonicalize(public)


@pytest.mark.parametrize("private_call", [None, lambda *args: {"now": "a dict"}, lambda: ""])
def test_a_release_without_the_private_call_still_works(project, monkeypatch, private_call):
    project.freeze()
    monkeypatch.delattr(wickra_backtest._wickra_backtest, "run")
    if private_call:
        monkeypatch.setattr(wickra_backtest._wickra_backtest, "run", private_call, raising=False)
    assert run_suite(project.suite).passed == 1
