import numpy as np
import pytest

from pytest_wickra import checks

METRICS = "pnl return_pct sharpe sortino calmar max_drawdown win_rate profit_factor num_trades"


def nudge(*steps):
    def change(report):
        for step in steps[:-1]:
            report = report[step]
        report[steps[-1]] *= 1.00001

    return change


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        *((nudge("metrics", name), f"metrics.{name} is ") for name in METRICS.split()),
        (nudge("fees_paid"), "fees_paid is "),
        (nudge("initial_capital"), "initial_capital is 10000.1, but comes to 10000"),
        (nudge("equity", 100, "equity"), "the equity at bar 100 (2023-11-19"),
        (nudge("equity", -1, "equity"), "the equity at bar 249 "),
        (nudge("trades", 2, "pnl"), "trades[2].pnl is "),
        (nudge("trades", 2, "return_pct"), "trades[2].return_pct is "),
        (nudge("trades", 2, "qty"), "trades[2].pnl is "),
        (lambda report: report["trades"].pop(), "the equity at bar "),
        (lambda report: report["equity"].pop(7), "the equity at bar 7 "),
        (lambda report: report["metrics"].update(sharpe=None), "metrics.sharpe is null"),
        (lambda report: report["trades"][0].update(entry_time=5), "outside the candles"),
    ],
)
def test_a_wrong_figure_is_named(walk, crossover, tampered, change, expected):
    result = checks.ledger(crossover, walk(), engine=tampered(change))
    assert result.status == "failed"
    assert expected in result.message


def test_an_engine_that_drops_the_fee_is_caught(walk, crossover, tampered):
    result = checks.ledger(
        crossover, walk(), engine=tampered(strategy_instead=crossover | {"costs": {}})
    )
    assert "fees_paid is 0, but comes to " in result.message


@pytest.mark.parametrize("level", [1e-9, 100, 1e12])
@pytest.mark.parametrize("bars", [1, 2, 250])
def test_the_real_engine_passes_at_any_scale(walk, crossover, level, bars):
    assert checks.ledger(crossover, walk(bars=bars, level=level), capital=123.0)


def test_a_wrapper_with_a_strategy_of_its_own_form_is_checked(walk, crossover, tampered):
    at_close = crossover | {"execution": {"fill_timing": "close"}}
    assert checks.ledger({"name": "x"}, walk(), engine=tampered(strategy_instead=at_close))
    wrong = tampered(nudge("metrics", "sharpe"), at_close)
    assert checks.ledger({"name": "x"}, walk(), engine=wrong).status == "failed"


def reverse(rules):
    if rules.signal[-1] * rules.signal[-2] < 0:
        rules.position.close()
        (rules.buy if rules.signal[-1] > 0 else rules.sell)(size=10)


def changed(engine, change):
    def changed_engine(*arguments):
        report = engine(*arguments)
        change(report)
        return report

    return changed_engine


@pytest.mark.parametrize(
    "options",
    [
        {"finalize_trades": True, "commission": 0.002},
        {"finalize_trades": True, "commission": (1, 0.001), "spread": 0.001},
        {"finalize_trades": True, "trade_on_close": True, "commission": 0.001},
        {"commission": 0.002},
    ],
)
def test_backtesting_py_passes(walk, backtesting_py, options):
    result = checks.ledger({}, walk(), engine=backtesting_py(reverse, **options))
    assert result, result.message


def test_several_unlisted_positions_are_not_taken_for_an_error(walk, backtesting_py):
    def keep_buying(rules):
        if len(rules.data) % 50 == 0:
            rules.buy(size=1)

    assert checks.ledger({}, walk(), engine=backtesting_py(keep_buying)).status == "skipped"
    assert checks.ledger({}, walk(), engine=backtesting_py(keep_buying, finalize_trades=True))


def add_to_equity(start, amount):
    def change(report):
        report["equity"] = report["equity"] + amount * (np.arange(250) >= start)[:, None]

    return change


def set_metric(name, value):
    return lambda report: report.update(metrics={name: value})


def forget_commissions(report):
    report["trades"] = report["trades"].assign(PnL=lambda rows: rows.PnL + rows.Commission)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (add_to_equity(100, 25), "the equity at bar 100 "),
        (forget_commissions, "trades[0].pnl is "),
        (set_metric("# Trades", 3), "metrics.# Trades is 3, but comes to "),
        (set_metric("Max. Drawdown [%]", -0.01), "metrics.Max. Drawdown [%] is -0.01"),
    ],
)
def test_a_fault_in_backtesting_py_is_caught(walk, backtesting_py, change, expected):
    engine = changed(backtesting_py(reverse, commission=0.002), change)
    assert expected in checks.ledger({}, walk(), engine=engine).message


def one_trade(equity_of):
    def engine(strategy, candles, capital):
        bought, sold = candles.open[10], candles.open[20]
        held = np.where(np.arange(len(candles)) < 20, candles.close, sold) - bought
        trade = {"entry_bar": 10, "exit_bar": 20, "side": "short", "size": 3}
        trade |= {"entry_price": bought, "exit_price": sold, "pnl": round(3 * (bought - sold), 2)}
        equity = capital - 3 * held * (np.arange(len(candles)) >= 10)
        return {"trades": [trade], "equity": equity_of(equity)}

    return engine


def test_sums_in_cents_pass(walk):
    assert checks.ledger({}, walk(), engine=one_trade(lambda equity: equity.round(2)))


def test_money_from_nowhere_is_not_taken_for_an_open_position(walk):
    engine = one_trade(lambda equity: equity + (np.arange(250) >= 200))
    assert "the equity at bar 200 " in checks.ledger({}, walk(), engine=engine).message


def test_a_last_bar_that_cannot_be_judged_does_not_pass(walk):
    engine = one_trade(lambda equity: equity + (np.arange(250) == 249))
    result = checks.ledger({}, walk(), engine=engine)
    assert result.status == "skipped"
    assert "close the trades that are open at the end, or list them" in result.message


@pytest.mark.parametrize(("key", "reason"), [("trades", "no trades"), ("equity", "no equity")])
def test_a_report_that_lacks_a_part_is_skipped(walk, crossover, tampered, key, reason):
    result = checks.ledger(crossover, walk(), engine=tampered(lambda report: report.pop(key)))
    assert result.status == "skipped"
    assert reason in result.message


@pytest.mark.parametrize("bars", [10, 11, 20])
def test_a_curve_that_ends_before_the_last_trade_does_not_pass(walk, bars):
    engine = one_trade(lambda equity: np.where(np.arange(250) < bars, equity, np.nan))
    result = checks.ledger({}, walk(), engine=engine)
    assert result.status == "skipped"
    assert result.message == "the equity curve ends before the last trade"


@pytest.mark.parametrize("name", ["final_equity", "initial_capital", "num_trades"])
@pytest.mark.parametrize("gap", [0, 100])
def test_the_figures_of_a_curve_with_a_gap_are_compared(walk, name, gap):
    engine = one_trade(lambda equity: np.where(np.arange(250) == gap, np.nan, equity))
    result = checks.ledger({}, walk(), engine=changed(engine, set_metric(name, 5)))
    assert result.message.startswith(f"metrics.{name} is 5, but comes to ")


@pytest.mark.parametrize("name", ["Max. Drawdown [%]", "Equity Peak [$]", "final_equity"])
def test_figures_that_a_gap_may_hide_are_not_compared(walk, name):
    engine = one_trade(lambda equity: np.append(equity[:-1], np.nan))
    assert checks.ledger({}, walk(), engine=changed(engine, set_metric(name, 5)))


def test_whole_numbers_beside_a_text_are_compared(walk):
    engine = one_trade(lambda equity: ["n/a", 5, *equity[2:]])
    assert "the equity at bar 1 " in checks.ledger({}, walk(), engine=engine).message


@pytest.mark.parametrize("key", ["size", "entry_price", "exit_price", "pnl", "fee"])
@pytest.mark.parametrize("number", [np.inf, -np.inf])
def test_an_infinity_in_a_trade_excuses_no_equity(walk, key, number):
    engine = one_trade(lambda equity: equity + 500 * (np.arange(250) >= 20))
    engine = changed(engine, lambda report: report["trades"][0].update({key: number}))
    assert not checks.ledger({}, walk(), engine=engine)


@pytest.mark.parametrize("key", ["qty", "price", "fee"])
def test_an_infinity_in_a_fill_excuses_no_equity(walk, key):
    fill = {"bar": 10, "qty": 3, "price": 100, "fee": 0, key: np.inf}
    report = {"fills": [fill], "equity": [10_000] * 250}
    assert not checks.ledger({}, walk(), engine=lambda *_: report)
