import subprocess
import sys

import numpy as np
import pytest

from pytest_wickra import Candles, WickraError, checks
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Inputs
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.period_limits import MAX_PERIOD

CLOSE = {"price": "close"}
CANDLES = Candles(range(5), *[[1.0, 2.0, 3.0, 2.0, 1.0]] * 5)


def strategy(**changes):
    return {
        "symbol": "TEST",
        "timeframe": "1m",
        "indicators": {},
        "entry": {"gt": [CLOSE, 1]},
        "exit": {"lt": [CLOSE, 2]},
        "sizing": {"type": "fixed_qty", "qty": 1},
    } | changes


def using(kind, *params):
    return {"indicators": {"it": {"type": kind, "params": list(params)}}}


def run(changes, spec="wickra"):
    engine = EnginePool().get(EngineSpec(spec))
    return engine.run(Inputs(strategy(**changes), CANDLES, 100.0)).values


@pytest.mark.parametrize("spec", ["wickra", "wickra-stream"])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (using("Kama", 10**6 + 1, 2, 30), "indicators.it.params[0] is 1,000,001, past the limit"),
        (using("Stochastic", 14, 2e6), "indicators.it.params[1] is 2,000,000"),
        (using("Sma", 10**400), "indicators.it.params[0] is over 1e18"),
        (using("VolumeProfile", 14, 20_000), "past the limit of 10,000"),
        (using("GrangerCausality", 5_000, 1_000), "past the limit of 100"),
        ({"indicators": {"it": ["Kama", [2e6, 2, 30]]}}, "indicators.it.params[0]"),
        (
            {"indicators": {f"n{n}": {"type": "Sma", "params": [10**6]} for n in range(6)}},
            "add up to 6,000,000",
        ),
        ({"entry": {"gt": [{"prev": [CLOSE, 2_000_000]}, 1]}}, "entry.gt[0].prev comes to 2,000"),
        ({"short_exit": {"not": {"falling": [CLOSE, 2_000_000]}}}, "short_exit.not.falling"),
        (
            {"exit": {"any": [{"rising": [{"add": [1, {"prev": [CLOSE, 600_000]}]}, 600_000]}]}},
            "exit.any[0].rising[0].add[1].prev comes to 1,200,000",
        ),
        ({"sizing": {"type": "vol_target", "target_vol": 1, "lookback": 2 * 10**6}}, "lookback"),
        ({"sizing": ["vol_target", 0.1, 2 * 10**6]}, "sizing.lookback is 2,000,000"),
    ],
)
def test_what_is_past_a_limit_is_refused_by_its_path(changes, expected, spec):
    with pytest.raises(WickraError, match="past the limit") as refusal:
        run(changes, spec)
    assert expected in str(refusal.value)


@pytest.mark.parametrize(
    "changes",
    [
        using("Sma", 200 * 24 * 60),
        using("Stochastic", MAX_PERIOD, MAX_PERIOD),
        using("HistoricalVolatility", 2, 365 * 86_400),
        using("StepTrailingStop", 5e9),
        {"entry": {"gt": [{"prev": [CLOSE, MAX_PERIOD]}, {"prev": [CLOSE, MAX_PERIOD]}]}},
        {"entry": {"gt": [{"price": "volume"}, 10**12]}, "warmup": 10**9},
    ],
)
def test_large_numbers_that_are_safe_run(changes):
    assert len(run(changes)["equity"]) == len(CANDLES)


@pytest.mark.parametrize(
    "changes",
    [
        {"indicators": [1]},
        {"indicators": {"it": None}},
        {"indicators": {"it": {"type": ["Sma"], "params": [1]}}},
        using("Sma", "long"),
        using("Sma", -(10**400)),
        {"entry": {"rising": [CLOSE]}},
        {"entry": {"rising": [CLOSE, "far"]}},
        {"entry": {"gt": [{"prev": 10**9}, 1]}},
        {"exit": "never"},
        {"sizing": None},
    ],
)
def test_a_malformed_strategy_gets_the_engines_own_error(changes):
    with pytest.raises(WickraError, match="wickra-backtest refused the case"):
        run(changes)


def test_a_numpy_integer_does_not_slip_past():
    with pytest.raises(WickraError, match="past the limit"):
        checks.ledger(strategy(entry={"rising": [CLOSE, np.int64(2 * 10**6)]}), CANDLES)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_case_that_would_abort_the_process_fails_alone(project):
    huge = project.strategy(entry={"gt": [{"prev": [CLOSE, 4 * 10**9]}, 1]})
    project.write_suite(project.case("huge", strategy=huge), project.case("fine"))
    limited = (
        "import resource, sys, pytest\n"
        "resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))\n"
        "sys.exit(pytest.main(['--wickra-bless']))"
    )
    result = subprocess.run([sys.executable, "-c", limited], capture_output=True, check=False)
    assert result.returncode == 1
    assert b"1 failed, 1 passed" in result.stdout
