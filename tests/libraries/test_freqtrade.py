import socket

import pytest

from tests.libraries.contract import Contract

SETTINGS = "    minimal_roi = {}"
ADJUSTS = """
    position_adjustment_enable = True

    def adjust_trade_position(self, trade, current_time, **_):
        return {1: 500, 2: -700, 3: 300}.get((current_time - trade.open_date_utc).days)
"""
FUNDING = """
            marks = bars.assign(**dict.fromkeys(["open", "high", "low", "close"], bars["open"]))
            files.ohlcv_store(f"{name}/USDT:USDT", "1h", marks, CandleType.MARK)
            rates = bars.assign(open=0.0004, funding_rate=0.0004)
            files.ohlcv_store(f"{name}/USDT:USDT", "1h", rates, CandleType.FUNDING_RATE)
"""
SWAP = {"swap": True, "linear": True, "contract": True, "contractSize": 1, "taker": 0.001}
TIERS = """
    tier = {"minNotional": 0, "maxNotional": 1e9, "maintenanceMarginRate": 0.01}
    tier |= {"maxLeverage": 10, "maintAmt": 0}
    exchange._leverage_tiers = {pair: [tier] for pair in exchange._markets}
    return exchange
"""


class TestContract(Contract):
    peek = "trend=fast - slow", "trend=(fast - slow).shift(-2)"
    first_trade = "  trade 2 (long BOLT/USDT, 2024-01-31 to 2024-03-12): fee 4.09715 → 8.1943, *"
    stored_form = "1d6991f65659548a"
    cuts = 3


def test_the_starter_contacts_no_exchange(starter, monkeypatch):
    asked = []

    def refuse(*arguments, **_):
        asked.append(arguments)
        raise OSError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    assert starter.report()["trades"]
    assert not asked


def assert_agrees_with_freqtrade(starter):
    report = starter.report()
    assert report["equity"][-1]["equity"] == pytest.approx(report["metrics"]["final_balance"])
    starter.assert_books_are_right()
    return report


@pytest.mark.parametrize(
    "edit",
    [
        ("stoploss = -0.1", "stoploss = -0.01; trailing_stop = True"),
        ("minimal_roi = {}", "minimal_roi = {'0': 0.01}; startup_candle_count = 40"),
        ('"stake_amount": 2000', '"stake_amount": "unlimited", "timerange": "20240301-20240601"'),
    ],
)
def test_other_ways_to_run_it(starter, edit):
    starter.edit(*edit)
    report = assert_agrees_with_freqtrade(starter)
    assert len(report["trades"]) == report["metrics"]["total_trades"] == len(report["fills"]) / 2


def test_an_adjusted_position_is_a_trade_for_each_part(starter):
    starter.edit(SETTINGS, SETTINGS + ADJUSTS)
    report = assert_agrees_with_freqtrade(starter)
    assert len(report["trades"]) > 2 * report["metrics"]["total_trades"]


@pytest.mark.parametrize("adjusts", ["", ADJUSTS], ids=["whole", "adjusted"])
def test_leveraged_shorts_of_futures_with_funding(starter, adjusts):
    leverage = "\n    can_short = True\n    def leverage(self, **_): return 3.0\n"
    starter.edit(SETTINGS, SETTINGS + leverage + adjusts)
    starter.edit("_long", "_short")
    starter.edit('/USDT"', '/USDT:USDT"')
    starter.edit("CandleType.SPOT)", "CandleType.FUTURES)" + FUNDING)
    starter.edit('"dry_run": True', '"dry_run": True, "trading_mode": "futures"')
    starter.edit('"export"', '"margin_mode": "isolated", "export"')
    starter.edit('pair.split("/")', 'pair.removesuffix(":USDT").split("/")')
    starter.edit('"spot", "spot": True', f'"swap", "spot": False, **{SWAP}')
    starter.edit("    return exchange", TIERS)
    trades = assert_agrees_with_freqtrade(starter)["trades"]
    assert {(trade["side"], trade["leverage"]) for trade in trades} == {("short", 3)}
    assert sum(trade["funding"] for trade in trades) > 0


@pytest.mark.parametrize("edit", [("-0.3", "-0.5"), ('"above"', '"another"'), ("{}", "{'0': 9}")])
def test_stops_and_tags_are_pinned(starter, edit):
    starter.edit("stoploss = -0.1", "stoploss = -0.3")
    starter.assert_is_pinned(*edit)


def test_several_strategies_are_a_run_each(starter):
    starter.edit("def engine", "class Tight(Crossover):\n    stoploss = -0.01\ndef engine")
    starter.edit('"strategy": Crossover.__name__', '"strategy_list": ["Crossover", "Tight"]')
    # With a list, freqtrade fills in the defaults of each strategy's config, and not of its own.
    starter.edit(
        "from pathlib", "from freqtrade.configuration import config_validation\nfrom pathlib"
    )
    defaults = "config['timeframe'] = '1d'; config_validation.validate_config_schema(config, True)"
    starter.edit("backtest = B", f"{defaults}; backtest = B")
    report = starter.report()
    assert (
        {fill["run"] for fill in report["fills"]} == {*report["metrics"]} == {"Crossover", "Tight"}
    )
    assert report["starting_cash"] == 20_000
    starter.assert_books_are_right()


def test_the_message_says_when_to_return_it(starter):
    starter.edit("backtest.start()", "pass")
    starter.project.bless().stdout.fnmatch_lines(["*return it after start()*"])
