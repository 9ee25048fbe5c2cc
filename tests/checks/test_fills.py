import pytest

from pytest_wickra import Candles, checks

SLIPPAGES = [{"type": "fixed_bps", "bps": 200}, {"type": "volume_impact", "coef": 0.3}]


def test_the_real_engine_liquidates_at_a_price_that_never_traded(crossover):
    closes = [100, 100, 100, 50, 50]
    strategy = crossover | {
        "indicators": {},
        "entry": {"gt": [1, 0]},
        "exit": {"gt": [0, 1]},
        "sizing": {"type": "fixed_fraction", "fraction": 10},
        "costs": {},
        "risk": {"max_leverage": 10, "liquidation": True},
    }
    result = checks.fills(strategy, Candles(range(5), closes, closes, closes, closes, [0] * 5))
    assert result.message == (
        "the exit of trades[0] (liquidation) is at 90, but bar 3 (time 3) traded only at 50"
    )


@pytest.mark.parametrize("slippage", SLIPPAGES)
def test_slippage_is_allowed_only_as_far_as_stated(walk, crossover, tampered, slippage):
    slipping = crossover | {"costs": {"slippage": slippage}}
    engine = tampered(strategy_instead=slipping)
    assert checks.fills(slipping, walk())
    assert checks.fills(crossover, walk(), engine=engine).status == "failed"
    less = {key: value if key == "type" else value / 2 for key, value in slippage.items()}
    result = checks.fills(crossover | {"costs": {"slippage": less}}, walk(), engine=engine)
    assert "and the stated slippage is " in result.message
    assert result.message.endswith("more impossible fills")


def test_slippage_does_not_excuse_a_better_price(walk, crossover, tampered):
    candles = walk()

    def buy_below_the_low(report):
        trade = report["trades"][1]
        trade["entry_price"] = candles.low[candles.time == trade["entry_time"]][0] * 0.9999

    strategy = crossover | {"costs": {"slippage": SLIPPAGES[0]}}
    result = checks.fills(strategy, candles, engine=tampered(buy_below_the_low))
    assert result.message.startswith("the entry of trades[1] is at ")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"exit_time": 1_700_000_000}, "trades[0] exits before it enters"),
        ({"exit_time": 1_900_000_000}, "is at a time outside the candles"),
    ],
)
def test_an_impossible_trade_is_named(walk, crossover, tampered, change, expected):
    engine = tampered(lambda report: report["trades"][0].update(change))
    assert expected in checks.fills(crossover, walk(), engine=engine).message


def test_a_strategy_of_any_form_can_state_its_slippage(walk, backtesting_py):
    def in_and_out(rules):
        rules.position.close() if rules.position else rules.buy(size=1)

    assert checks.fills({}, walk(), engine=backtesting_py(in_and_out, finalize_trades=True))
    engine = backtesting_py(in_and_out, spread=0.001, finalize_trades=True)
    assert "state it in the strategy" in checks.fills({}, walk(), engine=engine).message
    stated = {"costs": {"slippage": {"type": "fixed_bps", "bps": 10}}}
    assert checks.fills(stated, walk(), engine=engine)


@pytest.mark.parametrize("report", [{}, {"trades": 3}, {"trades": [{"entry_time": 1_700_000_000}]}])
def test_a_report_without_fills_is_skipped(walk, report):
    assert checks.fills({}, walk(), engine=lambda *_: report).status == "skipped"


@pytest.mark.parametrize("end", ["entry", "exit"])
def test_a_fill_right_after_the_last_bar_does_not_pass(walk, end):
    candles = walk()
    trade = {"entry_bar": 5, "entry_price": candles.open[5], "exit_bar": None, "exit_price": None}
    trade |= {f"{end}_bar": len(candles), f"{end}_price": 1e6}
    result = checks.fills({}, candles, engine=lambda *_: {"trades": [trade]})
    assert result.message.startswith(f"the {end} of trades[0] is at a time outside the candles")


def test_an_exit_price_without_a_time_does_not_pass(walk):
    candles = walk()
    trade = {"entry_bar": 5, "entry_price": candles.open[5], "sold_on": 9, "exit_price": 1e6}
    result = checks.fills({}, candles, engine=lambda *_: {"trades": [trade]})
    assert result.status == "skipped"
    assert result.message == "the trades have an exit price, but no `exit_time` or `exit_bar`"


@pytest.mark.parametrize("fill", [{"when": 5, "price": 1e6}, {"bar": 5, "px": 1e6}])
def test_no_trades_do_not_pass_beside_fills_that_cannot_be_read(walk, fill):
    assert checks.fills({}, walk(), engine=lambda *_: {"trades": [], "fills": []})
    result = checks.fills({}, walk(), engine=lambda *_: {"trades": [], "fills": [fill]})
    assert result.status == "skipped"


@pytest.mark.parametrize("price", [float("nan"), 100.0])
def test_a_trade_whose_exit_is_nan_is_still_open(walk, price):
    candles = walk()
    trade = {"entry_bar": 5, "entry_price": candles.open[5]}
    trade |= {"exit_bar": float("nan"), "exit_price": price}
    result = checks.fills({}, candles, engine=lambda *_: {"trades": [trade]})
    assert result, result.message


@pytest.fixture
def beside(walk):
    """`beside(key, **lists)` checks a report of these lists, and a valid one under `key`."""
    candles = walk()
    valid = {
        "trades": [{"entry_bar": 5, "entry_price": candles.open[5]}],
        "fills": [{"bar": 5, "price": candles.open[5]}],
    }

    def check(key, **lists):
        return checks.fills({}, candles, engine=lambda *_: {key: valid[key], **lists})

    return check


@pytest.mark.parametrize(
    ("valid", "key", "rows", "reason"),
    [
        ("trades", "fills", [{"when": 5, "price": 1e6}], "`fills` is not a list of rows that each"),
        ("trades", "fills", [{"bar": 5, "price": 1e6}, {"price": 1e6}], "`fills` is not a list"),
        ("trades", "fills", [{"bar": 9999, "price": 1e6}], "a time or a bar of the data"),
        ("trades", "fills", [[5, 1e6]], "`fills` is not a list"),
        ("trades", "Fills", {"bar": [5], "price": [1e6]}, "`Fills` is not a list"),
        ("trades", "fills", [{"bar": 5, "px": 1e6}], "fills[0] has no price"),
        ("trades", "transactions", [{"bar": 5, "px": 1e6}], "transactions[0] has no price"),
        ("trades", "transactions", [{"bar": 5, "at": 1e6, "qty": 1}], "[0] has no price"),
        ("trades", "transactions", [{"bar": 5, "type": "buy", "rate": 1e6}], "has no price"),
        ("trades", "transactions", [{"bar": 5, "fill": {"price": 1e6}}], "has no price"),
        ("trades", "fills", {"bar": 5, "price": 1e6}, "`fills` is not a list"),
        ("trades", "fills", {"03/13/2025": 1e6}, "`fills` is not a list"),
        ("trades", "fills", '[{"bar": 5, "price": 1e6}]', "`fills` is not a list"),
        ("fills", "transactions", [{"when": 5, "price": 1e6}], "`transactions` is not a list"),
        ("fills", "trades", [{"opened": 5, "entry_price": 1e6}], "a time or a bar of entry"),
        ("fills", "trades", [{"entry_bar": 5, "px": 1e6}], "the entry of trades[0] has no price"),
    ],
)
def test_a_list_that_cannot_be_read_does_not_pass_beside_one_that_can(
    beside, valid, key, rows, reason
):
    result = beside(valid, **{key: rows})
    assert result.status == "skipped"
    assert reason in result.message


@pytest.mark.parametrize("nothing", [[], {}, None, 2, "next-bar open", {"total": 1, "won": 1}])
def test_an_empty_list_or_a_count_has_no_fill_to_check(beside, nothing):
    assert beside("trades", fills=nothing)
    assert beside("fills", trades=nothing)


@pytest.mark.parametrize(
    "lists",
    [
        {"transactions": [{"bar": 5, "price": 1e6}]},
        {"trades": [{"entry_bar": 5, "exit_bar": 6, "exit_price": 1e6}]},
        {"trades": [{"entry_bar": 5, "entry_price": 1e6}], "transactions": [[5, 1]]},
        {
            "trades": [{"entry_bar": 5, "entry_price": 1e6}],
            "transactions": [{"bar": 5, "price": 1, "symbol": name} for name in "AB"],
        },
    ],
)
def test_an_impossible_fill_fails_whatever_is_beside_it(beside, lists):
    result = beside("fills", **lists)
    assert result.status == "failed"
    assert " is at 1000000, but bar " in result.message


@pytest.mark.parametrize("trades", [{}, {"trades": []}])
@pytest.mark.parametrize("when", [{}, {"bar": 5, "price": None}])
def test_transactions_of_cash_are_no_fills(beside, trades, when):
    assert beside("trades", **trades, transactions=[{**when, "type": "fee", "amount": 5}])


def test_fills_that_are_only_counted_do_not_pass_for_an_idle_strategy(beside):
    assert beside("trades", trades=[], fills=2).status == "skipped"


def test_a_count_does_not_hide_trades_under_another_spelling(beside):
    result = beside("fills", trades=1, Trades=[{"entry_bar": 5, "entry_price": 1e6}])
    assert result.status == "failed"


def test_a_run_says_which_list_it_could_not_check(project):
    project.use_engine(
        "trade = {'entry_bar': 5, 'entry_price': candles.open[5]}\n"
        "return {'trades': [trade], 'fills': [{'when': 5, 'price': 1e6}]}"
    )
    project.freeze()
    result = project.run("--wickra-check=fills", "-rs")
    result.stdout.fnmatch_lines(["fills: 1 skipped", "SKIPPED *`fills` is not a list of rows*"])
