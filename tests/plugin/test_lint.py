import pytest

from pytest_wickra.wickra.mistakes import strategy_mistakes

CLOSE = {"price": "close"}


def on(operand, kind, *params, **keys):
    return {
        "indicators": {"it": {"type": kind, "params": list(params), **keys}},
        "entry": {"gt": [CLOSE, operand]},
        "exit": {"lt": [CLOSE, "it"]},
    }


MISTAKES = [
    (
        {"risk": {"stop_los_pct": 2}},
        "risk.stop_los_pct is an unknown*did you mean 'stop_loss_pct'*",
    ),
    ({"stop_loss_pct": 2}, "stop_loss_pct is an unknown*did you mean 'risk.stop_loss_pct'*"),
    ({"shortentry": {"gt": [1, 0]}}, "shortentry is an unknown*did you mean 'short_entry'*"),
    ({"execution": {"latency": 1}}, "execution.latency is an*did you mean 'latency_bars'*"),
    ({"costs": {"taker": 1}}, "costs.taker is an unknown*did you mean 'taker_bps'*"),
    (
        {"costs": {"slippage": {"type": "fixed_bps", "bps": 1, "coef": 1}}},
        "costs.slippage.coef is an unknown*the keys here are type, bps",
    ),
    ({"sizing": {"type": "fixed_qty", "qty": 1, "fraction": 1}}, "sizing.fraction is an unknown*"),
    (on("it", "Sma", 5, fed="kline"), "indicators.it.fed is an unknown*did you mean 'feed'*"),
    (
        on("it.uper", "Bollinger", 20, 2),
        "entry.gt?1?: Bollinger has no output 'uper' (did you mean 'upper'?); it has lower, *",
    ),
    (on({"prev": ["it.sgnal", 1]}, "Macd", 1200, 2600, 900), "entry.gt?1?.prev?0?: *'signal'*"),
    (on("it.value", "Sma", 5), "entry.gt?1?: Sma has no output 'value' (did you mean plain 'it'?)"),
    (on("it", "Sma", 5, 20), "indicators.it.params: Sma takes 1, so the engine ignores 20"),
    (on("it", "Microprice"), "indicators.it: Microprice needs the orderbook feed*"),
    (on("it", "Trin"), "indicators.it: Trin needs the cross_section feed*"),
    (on("it", "Beta", 5000), "indicators.it: Beta needs the reference feed*"),
]


def write_cases(project, changes):
    cases = (project.case(f"c{n}", strategy=project.strategy(**c)) for n, c in enumerate(changes))
    project.write_suite(*cases)


def test_bless_refuses_each_mistake_by_its_path(project):
    write_cases(project, [changes for changes, _ in MISTAKES])
    before = project.files()
    result = project.bless()
    result.assert_outcomes(failed=len(MISTAKES))
    result.stdout.fnmatch_lines([f"  {expected}" for _, expected in MISTAKES])
    assert project.files() == before


@pytest.mark.parametrize("engine", ["wickra", "wickra-stream"])
def test_costs_that_need_a_feed_are_refused(project, engine):
    write_cases(
        project, [{"costs": {"funding": True}}, {"costs": {"slippage": {"type": "spread"}}}]
    )
    project.bless(f"--wickra-engine={engine}").stdout.fnmatch_lines(
        ["not frozen: *costs.funding needs a *feed*", "not frozen: *costs.slippage spread needs *"]
    )


def test_where_the_engine_refuses_the_misspelling_is_named(project):
    hints = {
        "entry.cross_abov is an unknown key (did you mean 'cross_above'?)": {
            "entry": {"cross_abov": ["fast", "slow"]}
        },
        "exit.lt?0?.price: no price 'clos' (did you mean 'close'?)": {
            "exit": {"lt": [{"price": "clos"}, 1]}
        },
        "exit.lt?0?: no indicator 'fsat' is declared (did you mean 'fast'?)": {
            "exit": {"lt": ["fsat", 1]}
        },
        "indicators.it.type: no type 'SMA' (did you mean 'Sma'?)": on("it", "SMA", 5),
        "sizing.fracton is an unknown key*(did you mean 'fraction'?)": {
            "sizing": {"type": "fixed_fraction", "fracton": 1}
        },
    }
    write_cases(project, hints.values())
    result = project.bless()
    result.assert_outcomes(failed=len(hints))
    result.stdout.fnmatch_lines(list(hints))


def test_on_a_frozen_case_a_mistake_is_a_warning(project):
    project.freeze()
    project.edit(lambda case: case["strategy"].update(risk={"stop_los_pct": 2}))
    result = project.run()
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(["*WickraWarning: one: risk.stop_los_pct is an unknown key*"])


def test_bless_warns_of_an_unused_indicator(project):
    indicators = project.strategy()["indicators"] | {"spare": {"type": "Sma", "params": [5]}}
    write_cases(project, [{"indicators": indicators}])
    result = project.bless()
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(["*indicators.spare is used by no rule*"])


def test_bless_refuses_a_session_indicator_on_seconds(project):
    write_cases(project, [on("it", "SessionVwap", 0)])
    project.bless().stdout.fnmatch_lines(["not frozen: *SessionVwap reads times as milliseconds*"])


def test_times_in_milliseconds_raise_no_doubt(project):
    project.write_candles("waves.csv", project.waves(200), start=1_700_000_000_000)
    write_cases(project, [on("it", "SessionVwap", 0)])
    project.bless().assert_outcomes(passed=1, warnings=0)


@pytest.mark.parametrize(
    "changes",
    [
        on("it.upper", "Bollinger", 288_000, 2.5),
        on("it.support", "TdLines", 4, 9),
        on("it.swing", "ZigZag", 0.9),
        on("it.level_618", "FibChannel"),
        on("it.us", "SessionRange", -300),
        on("it", "HurstExponent", 2000, 80),
        on("it", "Sma", 5, feed="kline"),
        {"spec_version": 1, "ref_symbol": None, "warmup": 3, "costs": {"funding": False}},
    ],
)
def test_what_is_valid_is_not_refused(project, changes):
    assert strategy_mistakes(project.strategy(**changes)) == []


def test_the_strategy_of_another_engine_is_its_own_affair(project):
    project.write("mine.py", "def engine(strategy, candles, capital):\n    return {'pnl': 1}\n")
    write_cases(project, [{"risk": {"stop_los_pct": 2}}])
    project.bless("--wickra-engine=mine:engine").assert_outcomes(passed=1, warnings=0)
